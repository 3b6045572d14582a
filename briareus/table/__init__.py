"""From a file's bytes or a data frame to typed columns. `reading.py` runs these steps:

1. `formats/` reads any source into a `Grid` of cells that have no types yet.
2. `layout/` finds, for a text file or a sheet, which of its rows are the table.
3. `inference/` gives each column a type and a role, and makes a `Table` of floats.

`cells/` says what one cell means, for those steps and for the single records of `records.py`.
"""
