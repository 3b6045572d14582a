"""What a finished job reports."""

from typing import Self

from briareus.checks.report import RelationReport
from briareus.checks.verdict import Verdict
from briareus.documents import Document, Notice
from briareus.fitted import Fitted
from briareus.learners.subsets.search import SubsetSearch
from briareus.learners.subsets.study import Study
from briareus.models.report import ModelReport
from briareus.scaling.goodness import Candidate
from briareus.scaling.search import ColumnScalings
from briareus.scaling.transform import IDENTITY, Scaling
from briareus.selection.result import Selection
from briareus.table.columns import Column
from briareus.table.rows import Dialect


class Summary(Document):
    """What a job found, in brief."""

    rows: int
    inputs: list[str]
    outputs: list[str]
    flagged_rows: int | None
    """Null if checks were disabled."""
    flagged_cells: dict[str, int]
    """By column, for the columns that have any."""
    threshold: float | None
    """The score from which a cell is flagged."""
    checked_rows: int
    """Rows with every usable cell checked."""
    partly_checked_rows: int
    """Rows with some cell missing, unreadable or a new label."""
    unchecked_rows: int
    verdict: Verdict | None
    """Of a `reference` job."""
    verdict_reason: str | None
    dialect: Dialect


class ScalingReport(Document):
    """A numeric column's scaling."""

    column: str
    chosen: Scaling
    """An output's is its model's. For any other column it is the best fit, which each model may pass over
    for the logarithm or the identity."""
    text: str
    candidates: list[Candidate]
    """Every fit that survived, best first; empty if no family fits."""

    @classmethod
    def of(cls, own: ColumnScalings, fitted: Fitted) -> Self:
        best = own.versions[fitted.selection.versions.get(own.column, 0)]
        if not own.candidates and own.column not in fitted.selection.inputs:
            best = IDENTITY
        chosen = next((m.formula.output_axis.scaling for m in fitted.models if m.column == own.column), best)
        return cls(column=own.column, chosen=chosen, text=chosen.describe(own.column), candidates=own.candidates)


class Results(Document):
    summary: Summary
    notices: list[Notice]
    columns: list[Column]
    scalings: list[ScalingReport]
    selection: Selection
    models: list[ModelReport]
    relations: list[RelationReport]
    subsets: list[SubsetSearch] = []
    studies: list[Study] = []
