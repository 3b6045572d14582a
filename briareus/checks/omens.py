"""Omens: a label, or a value in a column that seldom has one.

Errors strike anywhere, so the exceptions that an omen foretells are a case of their own, and not errors.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from briareus.arrays import Bools, Floats
from briareus.checks.relation import Omen
from briareus.checks.sample import CheckSample

# An omen foretells a rule's exceptions if so many of its rows are among them, and chance would seldom do as much.
MOST, CHANCE = 0.7, 1e-3


@dataclass(frozen=True)
class Omens:
    omens: list[Omen]
    shown: NDArray[np.int32]
    """(columns with omens, rows): each cell's place in `omens`, counted from 1, or 0."""

    @classmethod
    def of(cls, sample: CheckSample) -> Self:
        omens: list[Omen] = []
        shown = [np.zeros(len(sample.source[sample.columns[0].name]), np.int32)]
        for column, ruler in zip(sample.columns, sample.rulers, strict=True):
            cells = sample.source[column.name]
            if column.nominal:
                shown.append(np.nan_to_num(cells + len(omens) + 1).astype(np.int32))
                omens += [Omen(column=column.name, label=label) for label in column.levels]
            elif (empty := np.isnan(cells).mean() > 0.5) or (ruler.spike_share > 0.5 and column.type != "datetime"):
                omens.append(Omen(column=column.name, usual=None if empty else ruler.spike))
                shown.append(omens[-1].shows(cells, column) * np.int32(len(omens)))
        return cls(omens, np.array(shown))

    @cached_property
    def sparse(self) -> set[str]:
        """The columns that are mostly empty, or mostly one number."""
        return {omen.column for omen in self.omens if omen.label is None}

    def behind(self, broken: Floats, own: Collection[str]) -> Iterator[tuple[Omen, bool]]:
        """The omens outside a rule's `own` columns whose rows mostly break it, and whether that is beyond chance.

        `broken` is as `Relation.broken` gives it, for the sample's first rows or all. The strongest omen comes first.
        """
        if not (exceptions := broken == 1).any():
            return
        hits, rows = self._counts(exceptions), self._counts(~np.isnan(broken))
        places = np.flatnonzero((hits > 0) & (hits >= MOST * rows))
        chances = len(self.omens) * bdtrc(hits[places] - 1, rows[places], np.nanmean(broken))
        for place, chance in sorted(zip(places.tolist(), chances.tolist(), strict=True), key=lambda pair: pair[1]):
            if self.omens[place].column not in own:
                yield self.omens[place].model_copy(update={"rows": int(rows[place])}), chance < CHANCE

    def _counts(self, rows: Bools) -> NDArray[np.int64]:
        return np.bincount(self.shown[:, : len(rows)][:, rows].ravel(), minlength=len(self.omens) + 1)[1:]
