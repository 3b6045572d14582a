"""Excel workbooks.

No library will do. The quick ones hide a cell's number format, without which 5% cannot be told from 0.05, and hold
nine times the table in memory. Those that stream are twenty times slower.
"""
