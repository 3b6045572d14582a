"""Which rows of a text file or a sheet are the table: first its header, then what to trim from the rest."""
