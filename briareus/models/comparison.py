"""Two jobs' models side by side, as in the thesis's Table 6.1."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from briareus.documents import Document
from briareus.models.report import ModelReport

# The thesis calls errors within 5% of each other the same.
SAME = 0.05

Accuracy = Literal["better", "same", "worse"]
Size = Literal["fewer", "same", "more"]


class ColumnComparison(Document):
    """One output in both jobs."""

    column: str
    mean_sq_quantile_error: float
    baseline_mean_sq_quantile_error: float
    nodes: int
    baseline_nodes: int
    accuracy: Accuracy
    size: Size


class ComparisonTally(Document):
    """Of the models of one relative size, how many are more, as and less accurate."""

    size: Size
    better: int
    same: int
    worse: int


class Comparison(Document):
    """A job's models against a baseline's."""

    columns: list[ColumnComparison]
    """The outputs that both jobs model."""
    tally: list[ComparisonTally]
    unmatched: list[str]
    """Outputs of only one of the jobs. Pin the roles to compare them all."""


def compare(models: Sequence[ModelReport], baseline: Sequence[ModelReport]) -> Comparison:
    ours, theirs = ({model.column: model for model in side if model.rows} for side in (models, baseline))
    columns = [_compare_column(model, theirs[name]) for name, model in ours.items() if name in theirs]
    count = Counter((column.size, column.accuracy) for column in columns)
    sizes: tuple[Size, ...] = ("fewer", "same", "more")
    tally = [
        ComparisonTally(size=size, better=count[size, "better"], same=count[size, "same"], worse=count[size, "worse"])
        for size in sizes
    ]
    return Comparison(columns=columns, tally=tally, unmatched=sorted(ours.keys() ^ theirs.keys()))


def _compare_column(model: ModelReport, baseline: ModelReport) -> ColumnComparison:
    error, base = (side.sum_sq_quantile_error / side.rows for side in (model, baseline))
    return ColumnComparison(
        column=model.column,
        mean_sq_quantile_error=error,
        baseline_mean_sq_quantile_error=base,
        nodes=model.nodes,
        baseline_nodes=baseline.nodes,
        accuracy="same" if abs(error - base) <= SAME * base else "better" if error < base else "worse",
        size="same" if model.nodes == baseline.nodes else "fewer" if model.nodes < baseline.nodes else "more",
    )
