"""From a grid's columns to typed ones.

Each column's distinct `spellings` get a `survey` as numbers or dates. The surveys together settle the file's
`conventions`. Then come each column's type (`types`, `levels`, `missing_codes`, `rounding`), and last the `roles`.
"""
