"""The check stage's counts over all rows, tallied block by block and then added up."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from briareus.checks.findings import Checked
from briareus.checks.relation import Relation, RelationKind, Within
from briareus.documents import Document


class CheckTally(Document):
    checked_rows: int = 0
    partly_checked_rows: int = 0
    flagged_rows: int = 0
    flagged_cells: dict[str, int] = {}
    """By column."""
    relation_rows: list[int] = []
    relation_obeying: list[int] = []

    @classmethod
    def of(cls, checked: Checked) -> Self:
        judged, flagged = ~np.isnan(checked.scores), [finding for finding in checked.findings if finding.flagged]
        names, counts = np.unique([finding.column for finding in flagged], return_counts=True)
        return cls(
            checked_rows=np.count_nonzero(judged & checked.complete),
            partly_checked_rows=np.count_nonzero(judged & ~checked.complete),
            flagged_rows=len({finding.row for finding in flagged}),
            flagged_cells=dict(zip(names.tolist(), counts.tolist(), strict=True)),
            relation_rows=[np.count_nonzero(~np.isnan(broken)) for broken in checked.broken],
            relation_obeying=[np.count_nonzero(broken == 0) for broken in checked.broken],
        )

    @classmethod
    def total(cls, tallies: Sequence[Self]) -> Self:
        names = sorted({name for tally in tallies for name in tally.flagged_cells})
        return cls(
            checked_rows=sum(tally.checked_rows for tally in tallies),
            partly_checked_rows=sum(tally.partly_checked_rows for tally in tallies),
            flagged_rows=sum(tally.flagged_rows for tally in tallies),
            flagged_cells={name: sum(tally.flagged_cells.get(name, 0) for tally in tallies) for name in names},
            relation_rows=list(map(sum, zip(*(tally.relation_rows for tally in tallies), strict=True))),
            relation_obeying=list(map(sum, zip(*(tally.relation_obeying for tally in tallies), strict=True))),
        )


class RelationReport(Document):
    """A rule that nearly every row obeys."""

    kind: RelationKind
    columns: list[str]
    """The column that it gives comes first."""
    within: Within | None
    """The category that it holds in, if not in all rows."""
    exact: bool
    """Whether it holds to within the rounding of the cells. If not, it is written with ≈."""
    text: str
    rows: int
    """How many rows it applies to: those that have its cells and meet any condition in its text."""
    obeying: int
    share: float | None

    @classmethod
    def of(cls, relation: Relation, rows: int, obeying: int) -> Self:
        shared = {field: getattr(relation, field) for field in ("kind", "columns", "within", "exact")}
        return cls(
            **shared, text=relation.describe(), rows=rows, obeying=obeying, share=obeying / rows if rows else None
        )
