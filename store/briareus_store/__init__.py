"""What the service and its workers share: settings, tables, the step ledger and result queries."""
