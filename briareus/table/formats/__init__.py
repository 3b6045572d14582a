"""One reader for each format. `files.py` chooses among them."""
