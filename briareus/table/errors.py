"""Files that could be read in more than one way. Each is refused, since a guess would give wrong numbers."""

from briareus.errors import UnreadableFile


class AmbiguousNumbers(UnreadableFile):
    code = "ambiguous_numbers"

    def __init__(self, column: str, example: str) -> None:
        super().__init__(
            f"Nothing in the file settles whether the mark in {example!r} (column {column!r}) sets off decimals "
            'or thousands. Set reading.decimal to "." or ",", whichever is the file\'s decimal mark.'
        )


class AmbiguousDates(UnreadableFile):
    code = "ambiguous_dates"

    def __init__(self, column: str, example: str) -> None:
        super().__init__(
            f"Nothing in the file settles the order of day, month and year in {example!r} (column {column!r}). "
            'Set reading.date_order to "dmy", "mdy" or "ymd".'
        )


class ExtraFields(UnreadableFile):
    code = "extra_fields"

    def __init__(self, line: int, fields: int, width: int) -> None:
        super().__init__(
            f"Line {line} has {fields} fields where the table has {width}, so its cells cannot be put in their "
            "columns. Quote any cell that holds the separator, check reading.separator and reading.header_row, "
            'or set reading.extra_fields to "blank" to keep such lines as unchecked rows.'
        )
