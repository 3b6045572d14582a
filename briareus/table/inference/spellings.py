"""A column of text by its distinct spellings, so that each is read only once."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from briareus.arrays import Bools, Floats, Ints
from briareus.table.cells.in_bulk import FEW

# A longer column is first judged by a sample of this many cells. That changes the time taken, never the result.
_SAMPLE = 20_000


class Spellings:
    """`texts` and their `counts`. In a long column whose cells nearly all differ, the few repeats stay apart."""

    def __init__(self, cells: pl.Series) -> None:
        self.cells = cells
        filled = cells.drop_nulls()
        self.texts = (filled if len(filled) <= _SAMPLE else filled.sample(_SAMPLE, seed=0)).unique()
        self._codes: Ints | None = None
        if len(filled) > _SAMPLE and len(self.texts) > 0.95 * _SAMPLE:
            self.texts, self.counts = filled, np.broadcast_to(1, len(filled))
            return
        self._codes = _places(filled, self.texts)
        if len(unseen := np.flatnonzero(self._codes < 0)):
            others = filled.gather(unseen)
            more = others.unique()
            self._codes[unseen] = _places(others, more) + len(self.texts)
            self.texts = pl.concat([self.texts, more])
        self.counts = np.bincount(self._codes, minlength=len(self.texts))

    def __len__(self) -> int:
        return len(self.counts)

    def count(self, which: Bools) -> int:
        """How many cells have these spellings."""
        return int(self.counts.sum(where=which))

    def distinct(self, which: Bools) -> int:
        if self._codes is not None:
            return int(np.count_nonzero(which))
        # Sorting hashes is ten times quicker than comparing texts, and 64 bits all but never collide.
        hashes = np.sort(self.texts.hash().to_numpy()[which])
        return len(hashes) - int(np.count_nonzero(hashes[1:] == hashes[:-1]))

    def sample(self, size: int) -> list[str]:
        """The spellings of `size` cells drawn at random."""
        places = np.random.default_rng(0).integers(len(self) if self._codes is None else len(self._codes), size=size)
        return self.texts.gather(np.unique(places if self._codes is None else self._codes[places])).to_list()

    def among(self, words: Collection[str]) -> Bools:
        """Which spellings are among the lower-case `words`, whatever their case and outer spaces."""
        if len(self) < FEW:
            return np.array([text.strip().lower() in words for text in self.texts.to_list()], dtype=bool)
        pattern = "|".join(map(pl.escape_regex, sorted(words)))
        return self.texts.str.contains(rf"(?i)^\s*(?:{pattern})\s*$").to_numpy(writable=True)

    def each(self, which: Bools) -> Iterator[tuple[int, str]]:
        places = np.flatnonzero(which)
        return zip(places.tolist(), self.texts.gather(places) if len(places) else [], strict=True)

    def example(self, which: Bools) -> str:
        """The same one in any order of the rows."""
        return str(self.texts.filter(which).min())[:40]

    def spread(self, values: Floats) -> Floats:
        """From a value for each spelling to one for each cell."""
        filled = values if self._codes is None else values[self._codes]
        if not self.cells.has_nulls():
            return filled
        cells = np.full(len(self.cells), np.nan)
        cells[self.cells.is_not_null().to_numpy()] = filled
        return cells


def _places(cells: pl.Series, texts: pl.Series) -> Ints:
    """The place of each cell among `texts`, or -1."""
    places = cells.cast(pl.Enum(texts), strict=False).to_physical().cast(pl.Int32)
    return (places.fill_null(-1) if places.has_nulls() else places).to_numpy(writable=True)
