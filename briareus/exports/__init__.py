"""Results in the forms that leave Briareus: CSV, a workbook, the report, SQL and the model file."""
