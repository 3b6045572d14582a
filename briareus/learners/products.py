"""A block's scalar products on their way from one worker to another."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from briareus.arrays import Floats, PackedFloats, PackedInts
from briareus.documents import Document


class Products(Document):
    """The upper triangle of a symmetric matrix, without its zeros: a thin plate's is nearly all zeros."""

    size: int
    places: PackedInts
    values: PackedFloats

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        places = np.flatnonzero(np.triu(matrix))
        return cls(size=len(matrix), places=places, values=matrix.ravel()[places])


def total(blocks: Sequence[Products]) -> Floats:
    """Added in the order given, so that the result does not depend on which worker finished first."""
    upper = np.zeros((blocks[0].size, blocks[0].size))
    for block in blocks:
        upper.ravel()[block.places] += block.values
    return upper + np.triu(upper, 1).T
