"""The unflagged suspects of rows in which nothing else is amiss.

A large job has a hundred thousand, and few are ever read. So they stay as numbers, with the cells that their reasons
quote, and are worded when asked for.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from briareus.arrays import Floats, Ints
from briareus.checks.checker import Checker
from briareus.checks.reasons import Finding, worded
from briareus.checks.suspects import LISTED, Listed, as_suspects
from briareus.table.rows import Rows

MAX_GIVEN = 3
_KEPT = np.dtype([("suspect", LISTED), ("line", "<i4"), ("cell", "<f8"), ("given", "<f8", MAX_GIVEN)])


@dataclass(frozen=True)
class RunnersUp:
    entries: Listed
    """Here a suspect's row is counted from 0 in the whole table."""
    keys: pl.Series

    @classmethod
    def of(cls, checker: Checker, rows: Rows, listed: Listed) -> Self:
        entries = np.zeros(len(listed), _KEPT)
        entries["suspect"], entries["line"] = listed, rows.lines[listed["row"]]
        entries["suspect"]["row"] += rows.start
        for place in np.unique(listed["column"]).tolist():
            own = np.flatnonzero(listed["column"] == place)
            cells = (
                rows.cells[checker.columns[i].name][listed["row"][own]] for i in (place, *checker.checks[place].given)
            )
            entries["cell"][own] = next(cells)
            for number, given in enumerate(cells):
                entries["given"][own, number] = given
        keys = pl.repeat(None, len(listed), dtype=pl.String, eager=True)
        return cls(entries, keys if rows.keys is None else rows.keys.gather(listed["row"]))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        entries = np.concatenate([np.empty(0, _KEPT), *(part.entries for part in parts)])
        return cls(entries, pl.concat([pl.Series(dtype=pl.String), *(part.keys for part in parts)]))

    @property
    def suspects(self) -> Listed:
        return self.entries["suspect"]

    @property
    def distances(self) -> Floats:
        """Of each cell from what is expected; it means nothing for a label."""
        return np.asarray(np.abs(self.entries["cell"] - self.suspects["expected"]))

    def findings(self, checker: Checker, places: Ints) -> list[Finding]:
        entries, keys = self.entries[places], self.keys.gather(places)
        facts = zip(entries["line"].tolist(), keys, entries["cell"].tolist(), entries["given"].tolist(), strict=True)
        return [
            worded(checker, suspect, suspect.row + 1, line, key, cell, given)
            for suspect, (line, key, cell, given) in zip(as_suspects(entries["suspect"]), facts, strict=True)
        ]
