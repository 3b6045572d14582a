"""A column of text by its distinct spellings, so that each is read only once."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np
import polars as pl

from briareus.arrays import Bools, Floats, Ints

# Below this many texts, Python is quicker than compiling a pattern in polars.
_FEW = 1000


class Spellings:
    def __init__(self, cells: pl.Series) -> None:
        counted = cells.drop_nulls().alias("text").value_counts()
        self.cells = cells
        self.texts = counted["text"]
        self.counts: Ints = counted["count"].to_numpy().astype(np.int64)

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def stripped(self) -> pl.Series:
        return self.texts.str.strip_chars()

    def count(self, which: Bools) -> int:
        """How many cells have these spellings."""
        return int(self.counts[which].sum())

    def among(self, words: Collection[str]) -> Bools:
        """Which spellings are among the lower-case `words`, whatever their case and outer spaces."""
        if len(self) < _FEW:
            return np.array([text.strip().lower() in words for text in self.texts.to_list()], dtype=bool)
        return self.stripped.str.to_lowercase().is_in(list(words)).to_numpy(writable=True)

    def like(self, pattern: str, which: Bools) -> Bools:
        """Those of `which` that may match `pattern` once normalised; a quick sieve before Python parses them."""
        if np.count_nonzero(which) < _FEW:
            return which
        texts = self.stripped.filter(which)
        if (texts.str.len_bytes() != texts.str.len_chars()).any():
            texts = texts.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])
        found = which.copy()
        found[which] = texts.str.contains(pattern).to_numpy()
        return found

    def each(self, which: Bools) -> Iterator[tuple[int, str]]:
        places = np.flatnonzero(which)
        return zip(places.tolist(), self.texts.gather(places), strict=True)

    def example(self, which: Bools) -> str:
        """The same one in any order of the rows."""
        return str(self.texts.filter(which).min())[:40]

    def spread(self, values: Floats) -> Floats:
        """From a value for each spelling to one for each cell."""
        if not len(self):
            return np.full(len(self.cells), np.nan)
        cells = self.cells.replace_strict(self.texts, pl.Series(values), return_dtype=pl.Float64)
        return cells.to_numpy(writable=True)
