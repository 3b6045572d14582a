"""One pass over a job's rows, which keeps the bounded part of them that the report draws."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.fitted import Applied
from briareus.table.rows import Cells, Rows

WORST_ROWS = 4


@dataclass(frozen=True)
class Allowance:
    """How much of each kind the report holds. A wide table gets less of each, so that the page's size is bounded."""

    counted_rows: int
    """For histograms."""
    drawn_rows: int
    findings: int
    stretches: int
    """Of rows, in a chart of the errors by row order."""
    rule_lines: int
    """For each model."""
    curves: int
    """The same."""

    @classmethod
    def of(cls, n_columns: int) -> Self:
        def share(total: int, most: int) -> int:
            return max(1, min(most, total // n_columns))

        return cls(
            counted_rows=share(2_000_000, 50_000),
            drawn_rows=share(80_000, 1500),
            findings=share(75_000, 1000),
            stretches=share(25_000, 400),
            rule_lines=share(16_000, 600),
            curves=share(1000, 6),
        )


@dataclass(frozen=True)
class Picked:
    """Some rows of the table, from anywhere in it."""

    numbers: Ints
    """Counting from 1."""
    labels: list[str]
    names: list[str]
    """Of the usable columns."""
    table: Floats
    """(columns, rows)."""

    @classmethod
    def of(cls, rows: Rows, places: Ints, table: Floats) -> Self:
        keys = [None] * len(places) if rows.keys is None else rows.keys.gather(places).to_list()
        labels = list(map(row_label, keys, rows.lines[places].tolist()))
        return cls(rows.start + places + 1, labels, list(rows.cells), table[:, places])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        labels = [label for part in parts for label in part.labels]
        numbers, table = np.concatenate([p.numbers for p in parts]), np.hstack([p.table for p in parts])
        return cls(numbers, labels, parts[0].names, table)

    @property
    def cells(self) -> Cells:
        return dict(zip(self.names, self.table, strict=True))

    def take(self, places: Ints) -> Self:
        labels = [self.labels[place] for place in places]
        return type(self)(self.numbers[places], labels, self.names, self.table.take(places, 1))


class Misses:
    """One model's errors: its worst rows, and how the errors run along the table."""

    def __init__(self, n_rows: int, stretches: int) -> None:
        self.stretch_rows = -(-n_rows // stretches)
        self.counts, self.sums, self.largest = np.zeros((3, -(-n_rows // self.stretch_rows)))
        self._parts: list[Picked] = []
        self.errors, self.predicted = np.empty((2, 0))

    @property
    def worst(self) -> Picked:
        """In the order of `errors` and `predicted`."""
        return self._parts[0]

    def add(self, rows: Rows, table: Floats, predicted: Floats, errors: Floats) -> None:
        seen = np.flatnonzero(~np.isnan(errors))
        stretch = (rows.start + seen) // self.stretch_rows
        self.counts += np.bincount(stretch, minlength=len(self.counts))
        self.sums += np.bincount(stretch, errors[seen], len(self.counts))
        np.maximum.at(self.largest, stretch, errors[seen])

        rivals = np.flatnonzero(errors > (self.errors[-1] if len(self.errors) == WORST_ROWS else 0))
        places = rivals[_worst_first(errors[rivals])]
        errors, predicted = np.append(self.errors, errors[places]), np.append(self.predicted, predicted[places])
        kept = _worst_first(errors)
        self._parts = [Picked.joined([*self._parts, Picked.of(rows, places, table)]).take(kept)]
        self.errors, self.predicted = errors[kept], predicted[kept]


@dataclass(frozen=True)
class Survey:
    counted: Picked
    """A random sample, or every row."""
    drawn: Picked
    """A smaller one, from among those."""
    suspect: Picked
    misses: dict[str, Misses]

    @classmethod
    def of(cls, blocks: Iterable[tuple[Rows, Applied]], n_rows: int, suspect: list[int], allowance: Allowance) -> Self:
        """`blocks` cover the table, which has rows. `suspect` holds the numbers of the rows to keep for certain."""
        random = np.random.default_rng(0)
        sample = random.choice(n_rows, min(n_rows, allowance.counted_rows), replace=False) + 1
        counted: list[Picked] = []
        suspects: list[Picked] = []
        misses: dict[str, Misses] = {}
        for rows, applied in blocks:
            table, numbers = np.array(list(rows.cells.values())), rows.start + np.arange(len(rows)) + 1
            for parts, wanted in (counted, sample), (suspects, np.array(suspect, int)):
                parts.append(Picked.of(rows, np.flatnonzero(np.isin(numbers, wanted)), table))
            for name, errors in applied.errors.items():
                own = misses.setdefault(name, Misses(n_rows, allowance.stretches))
                own.add(rows, table, applied.predicted[name], errors)
        every = Picked.joined(counted)
        drawn = every.take(np.flatnonzero(np.isin(every.numbers, sample[: allowance.drawn_rows])))
        return cls(every, drawn, Picked.joined(suspects), misses)


def row_label(key: str | None, line: int) -> str:
    return clipped(key, 40) if key else f"line {line:,}"


def clipped(text: str, most: int = 200) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _worst_first(errors: Floats) -> Ints:
    return np.argsort(-errors, kind="stable")[:WORST_ROWS]
