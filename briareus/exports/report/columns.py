"""What the report shows of each column: its distribution, before and after scaling."""

from collections.abc import Callable

import numpy as np

from briareus.arrays import Floats
from briareus.exports.report.plotted import Json, plotted
from briareus.exports.report.survey import Survey, clipped
from briareus.results import ScalingReport
from briareus.scaling.goodness import Candidate
from briareus.scaling.search import ColumnScalings
from briareus.scaling.transform import IDENTITY, Scaling
from briareus.table.columns import Column

MAX_BARS = 40
COMMONEST_LABELS = 12
FEW_VALUES = 200
# A histogram stops this many times the span of the middle 98% beyond it, so that one wild value cannot flatten it.
REACH = 0.5

Cdf = Callable[[Floats], Floats]


def shown_scaling(report: ScalingReport, own: ColumnScalings) -> Scaling:
    """The chosen one; for a column that is used as it is, its best fit, which at least shows its shape."""
    return own.versions[0] if report.chosen == IDENTITY and own.candidates else report.chosen


def column_view(column: Column, report: ScalingReport | None, scalings: list[Scaling], survey: Survey | None) -> Json:
    """`scalings` are those that it is drawn with, the shown one first."""
    scaling = scalings[0]
    view = column.model_dump(include={"name", "type", "role", "reason", "missing", "unreadable", "distinct", "unit"})
    view |= column.model_dump(include={"minimum", "maximum", "step"})
    if column.usable:
        view["levels"] = [clipped(level, 60) for level in column.levels]
    fit = _fit_behind(scaling, report.candidates) if report else None
    if report and scaling != IDENTITY:
        view["scaling"] = {"text": scaling.describe(column.name), "used": scaling == report.chosen}
    if fit:
        view["fit"] = {"family": fit.family.replace("_", " "), "power": fit.power}
    if not survey or not column.usable:
        return view

    drawn, counted = survey.drawn.cells[column.name], survey.counted.cells[column.name]
    counted = counted[~np.isnan(counted)]
    view["cells"] = plotted(drawn, extra_digits=1)
    if column.nominal:
        codes, counts = np.unique(counted, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:COMMONEST_LABELS]
        view["commonest"] = {"codes": codes[commonest].tolist(), "counts": counts[commonest].tolist()}
    elif len(counted):
        cdf = fit.cdf if fit else None
        view["before"] = _histogram(counted, column.step, cdf)
        if scaling != IDENTITY:
            after = (lambda scaled: cdf(scaling.inverse(scaled))) if cdf else None
            view["after"] = _histogram(scaling.forward(_unrounded(column, counted)), 0, after)
    distinct = {own.describe(column.name): own for own in scalings if own != IDENTITY}
    view["scaled"] = [[text, plotted(own.forward(drawn))] for text, own in distinct.items()]
    return view


def _unrounded(column: Column, cells: Floats) -> Floats:
    """Ties spread over their rounding interval. Scaled as they are, a few distinct values would form a comb."""
    step = column.step if column.distinct <= FEW_VALUES else 0
    return cells + step * np.random.default_rng(0).uniform(-0.5, 0.5, len(cells))


def _fit_behind(scaling: Scaling, candidates: list[Candidate]) -> Candidate | None:
    same = [fit for fit in candidates if (fit.family, fit.power) == (scaling.family, scaling.power)]
    return next(iter(same + candidates), None)


def _histogram(values: Floats, step: float, cdf: Cdf | None) -> Json:
    low, high = np.quantile(values, [0.01, 0.99])
    reach = REACH * (high - low) or np.inf
    low, high = max(values.min(), low - reach), min(values.max(), high + reach)
    bars = int(np.clip(np.sqrt(len(values)), 8, MAX_BARS))
    width = (high - low) / bars or max(abs(low), 1)
    if step and step > 1e-9 * width:
        # Each bar holds as many possible values as the next, or they would form a comb.
        width = step * np.ceil(width / step - 1e-9) if high > low else step
        low = step * (np.ceil(low / step - 1e-6) - 0.5)
        bars = int((high - low) / width) + 1
    edges = low + width * np.arange(bars + 1)
    counts = np.histogram(values, np.append(edges[:-1], max(edges[-1], high)))[0]
    view = {"start": low, "width": width, "counts": counts.tolist(), "beyond": len(values) - int(counts.sum())}
    if cdf:
        with np.errstate(all="ignore"):
            view["curve"] = plotted((len(values) * np.diff(cdf(edges))).round(2))
    return view
