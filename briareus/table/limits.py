"""The largest tables that are taken. Each limit lies well above real use, and is there to refuse quickly."""

from pydantic import PositiveInt

from briareus.documents import OptionGroup
from briareus.errors import LimitExceeded

_HARMLESS_BYTES = 64 * 2**20
_COUNTED = {
    "upload_bytes": "bytes",
    "decompressed_bytes": "bytes once decompressed",
    "compression_ratio": "times its own size once decompressed",
    "rows": "rows",
    "columns": "columns",
    "cells": "cells",
    "cell_length": "characters in one cell",
}


class Limits(OptionGroup):
    upload_bytes: PositiveInt = 2 * 2**30
    decompressed_bytes: PositiveInt = 2 * 2**30
    compression_ratio: PositiveInt = 250
    """How many times larger a file may become once decompressed, if that is over 64 MiB."""
    rows: PositiveInt = 50_000_000
    columns: PositiveInt = 5_000
    cells: PositiveInt = 250_000_000
    """Rows times columns."""
    cell_length: PositiveInt = 1_000_000

    def require(self, limit: str, size: int) -> None:
        if size > getattr(self, limit):
            raise LimitExceeded(
                f"The table has more than {getattr(self, limit):,} {_COUNTED[limit]}. "
                f"Send a smaller one, or raise BRIAREUS_LIMITS__{limit.upper()}."
            )

    def require_expansion(self, packed: int, unpacked: int) -> None:
        self.require("decompressed_bytes", unpacked)
        if unpacked > _HARMLESS_BYTES:
            self.require("compression_ratio", unpacked // packed)

    def require_shape(self, rows: int, columns: int) -> None:
        self.require("columns", columns)
        self.require("rows", rows)
        self.require("cells", rows * columns)
