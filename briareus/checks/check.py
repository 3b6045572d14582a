"""The stored form of one column's check: a few trees that each foresee the cell from the rest of its row."""

from typing import Self

import numpy as np

from briareus.arrays import Floats, Ints, PackedFloats, PackedInts
from briareus.documents import Document
from briareus.learners.tree.grower import LEAF, Nodes

MAX_REGRESSORS = 8


class Branches(Document):
    """A tree's splits, as parallel arrays over its nodes. Columns go by their place among the checked ones."""

    left: PackedInts
    """The left child, which the right one follows; −1 at a leaf."""
    column: PackedInts
    threshold: PackedFloats
    """NaN where the split is on labels."""
    sides: PackedInts
    """For each split on labels in turn, 0 or 1 for each of its column's levels."""

    @classmethod
    def of(cls, nodes: Nodes, columns: list[int], levels: Ints) -> Self:
        """`columns` names the grower's features, and `levels` counts each one's labels."""
        on_labels = np.append(levels, 0)[nodes.feature] > 0
        sides = [~nodes.goes_left[node, : levels[nodes.feature[node]]] for node in np.flatnonzero(on_labels)]
        return cls(
            left=nodes.left,
            column=np.array([*columns, LEAF])[nodes.feature],
            threshold=np.where(on_labels, np.nan, nodes.below / 2 + nodes.above / 2),
            sides=np.concatenate([np.empty(0, bool), *sides]),
        )


class NumberTree(Document):
    """Foresees a number as a Student's t on one scale, with a plane and a noise level at every node."""

    branches: Branches
    scale: int
    regressors: list[int]
    planes: PackedFloats
    """For each node in turn, the intercept and then a slope for each regressor."""
    noise: PackedFloats
    tail: float
    """Degrees of freedom."""
    weight: float = 1.0


class LabelTree(Document):
    """Foresees a label, or whether a number is its column's spike (1) or not (0)."""

    branches: Branches
    shares: PackedFloats
    """Of each label in the whole column."""
    backoff: PackedFloats
    """How much of each node's probability is spread by `shares`. Its votes hold the rest."""
    vote_counts: PackedInts
    """How many votes each node has."""
    vote_labels: PackedInts
    vote_shares: PackedFloats

    def chances(self) -> Floats:
        """(nodes, labels)."""
        chances = np.outer(self.backoff, self.shares)
        chances[np.repeat(np.arange(len(chances)), self.vote_counts), self.vote_labels] += self.vote_shares
        return chances


class Check(Document):
    numbers: list[NumberTree] = []
    labels: LabelTree | None = None
    anchored: bool = False
    """Whether it foresees a date as another date plus some time."""
    exempt: dict[int, list[int]] = {}
    """By nominal column, labels too rare for the trees to have learned. Their rows' cells are not judged."""
    given: list[int] = []
    """The columns that it leans on most, for explanations."""

    @property
    def uses(self) -> set[int]:
        trees: list[NumberTree | LabelTree] = [*self.numbers, *([self.labels] if self.labels else [])]
        split_on = {int(column) for tree in trees for column in tree.branches.column if column != LEAF}
        return split_on.union(*(tree.regressors for tree in self.numbers))
