"""CSV, TSV and their kin.

Python's `csv` defines what a file means: it reads the head, and any file with loose quotes (`carefully.py`).
Polars reads all others, many times faster and to the same cells (`quickly.py`).
"""
