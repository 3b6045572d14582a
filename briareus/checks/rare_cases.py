"""Rows that a rule accounts for, but that are too few for the trees to have learned. The trees would blame them."""

from collections.abc import Iterator

import numpy as np

from briareus.arrays import Bools, Floats
from briareus.checks.checker import Checker
from briareus.checks.relation import Relation
from briareus.table.rows import Cells

# A term is sparse if it is the same in this share of the rows. A label is rare below so many rows, or such a share.
SPARSE_SHARE, FEW_ROWS, RARE_SHARE = 0.85, 30, 0.04


def without_rare_cases(checker: Checker, cells: Cells, broken: list[Floats]) -> Cells:
    """The cells, with each rule's first column blank in its rare cases. `broken` has an array for each rule."""
    kept = dict(cells)
    for relation, flags in zip(checker.relations, broken, strict=True):
        for rows in _rare_cases(checker, relation, cells, flags == 0):
            if rows.any():
                kept[relation.columns[0]] = np.where(rows, np.nan, kept[relation.columns[0]])
    return kept


def _rare_cases(checker: Checker, relation: Relation, cells: Cells, obeying: Bools) -> Iterator[Bools]:
    target, *terms = relation.columns
    for omen in relation.unless:
        if omen.column != target and (omen.label is None or omen.rows < max(FEW_ROWS, RARE_SHARE * relation.rows)):
            yield omen.shows(cells[omen.column], checker.by_name[omen.column])
    for name in terms:
        if name in relation.added or name in relation.optional:
            yield obeying & (np.abs(cells[name]) > 0)
        elif (ruler := checker.rulers[checker.places[name]]).spike_share > SPARSE_SHARE:
            yield obeying & (cells[name] != ruler.spike)
    # A limit, or a product of zero, says nothing of the other cells.
    for value in relation.floor, relation.ceiling, 0 if relation.kind == "product" else None:
        if value is not None:
            yield obeying & (cells[target] == value)
