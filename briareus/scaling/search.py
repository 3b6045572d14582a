"""The scale stage: try every power with every family, and keep the best few versions of a column."""

from typing import NamedTuple

import numpy as np

from briareus.arrays import Floats
from briareus.documents import Document
from briareus.scaling.families import FAMILIES
from briareus.scaling.goodness import Candidate, PoweredSketch
from briareus.scaling.options import ScalingOptions
from briareus.scaling.sketch import Sketch
from briareus.scaling.transform import IDENTITY, Scaling
from briareus.table.columns import Column

# Well-fitting CDFs are nearly the same curve, so a few are as good as all, and later stages try each.
KEPT_FITS = 2
# Integers with more distinct values than this are too finely rounded for discretising to move a fit.
COARSE = 50
# The share of a CDF that is given to plain rank, which keeps it rising where the distribution has no mass.
RANK_SHARE = 0.02

_KNOT_SHARES = np.concatenate([[0, 0.001, 0.003, 0.01], np.linspace(0.025, 0.975, 39), [0.99, 0.997, 0.999, 1]])


class ColumnScalings(Document):
    column: str
    candidates: list[Candidate] = []
    """Every surviving fit, best first. None at all means that no family fits."""
    versions: list[Scaling] = [IDENTITY]
    """What later stages choose among: the best fits, then the logarithm, then the identity."""

    @property
    def logarithm(self) -> Scaling:
        """The plain logarithm where it is on offer, else the identity."""
        return next((v for v in self.versions if v.power == 0 and not v.family), IDENTITY)


class _Fit(NamedTuple):
    candidate: Candidate
    powered: PoweredSketch
    parameters: Floats


def find_scalings(column: Column, cells: Floats, options: ScalingOptions) -> ColumnScalings:
    ordered = np.sort(cells[~np.isnan(cells)])
    distinct = np.unique(ordered)
    if column.nominal or not options.enabled or len(distinct) < 3:
        return ColumnScalings(column=column.name)
    sketch = Sketch.of(ordered, column.step, discrete=column.type == "integer")
    # Most pairs of power and family are hopeless, and show it as NaN on the way to being rejected.
    with np.errstate(all="ignore"):
        fits = _surviving_fits(sketch, distinct, options)
        if sketch.discrete and len(distinct) <= COARSE:
            fits[:KEPT_FITS] = map(_refined, fits[:KEPT_FITS])
    versions = [_as_scaling(fit, ordered) for fit in fits[:KEPT_FITS]]
    # A CDF bends the products and sums that these two keep exact.
    if 0 in options.powers and column.type != "datetime":
        versions.append(box_cox(0, distinct))
    return ColumnScalings(
        column=column.name, candidates=[fit.candidate for fit in fits], versions=[*versions, IDENTITY]
    )


def box_cox(power: float, distinct: Floats) -> Scaling:
    """The power for a column with these sorted values, shifted if some are not positive."""
    if power == 1:
        return IDENTITY
    # The thesis shifts the minimum to 1e-10, which the logarithm throws far from all other values.
    # We shift it to the column's own resolution.
    resolution = distinct[max(1, len(distinct) // 100)] - distinct[0]
    shift = 0.0 if distinct[0] > 0 else resolution - distinct[0]
    return Scaling(power=power, shift=shift, floor=(distinct[0] if distinct[0] > 0 else resolution) / 4)


def _surviving_fits(sketch: Sketch, distinct: Floats, options: ScalingOptions) -> list[_Fit]:
    levels = len(np.unique(sketch.values))
    fits = []
    for power in dict.fromkeys(options.powers if levels > 1 else ()):
        powered = PoweredSketch(sketch, box_cox(power, distinct))
        for name in dict.fromkeys(options.families if powered.points.std() > 0 else ()):
            parameters = FAMILIES[name].fit(powered.points)
            # With about as many parameters as distinct values, anything fits.
            if parameters is None or len(parameters) + 2 >= levels or not np.isfinite(parameters).all():
                continue
            if candidate := powered.judge(name, parameters):
                fits.append(_Fit(candidate, powered, parameters))
    return sorted(fits, key=lambda fit: fit.candidate.a2)


def _refined(fit: _Fit) -> _Fit:
    parameters = fit.powered.refined(fit.candidate.family, fit.parameters)
    candidate = fit.powered.judge(fit.candidate.family, parameters)
    return _Fit(candidate, fit.powered, parameters) if candidate else fit


def _as_scaling(fit: _Fit, ordered: Floats) -> Scaling:
    """Tabulate the fitted CDF at the column's quantiles: one fast form for all families, and one SQL can hold."""
    power = fit.powered.box_cox
    knots = np.unique(power.powered(ordered[np.rint(_KNOT_SHARES * (len(ordered) - 1)).astype(int)]))
    fitted = np.maximum.accumulate(FAMILIES[fit.candidate.family].cdf(knots, fit.parameters))
    shares = (1 - RANK_SHARE) * fitted + RANK_SHARE * np.linspace(0, 1, len(knots))
    table = {"family": fit.candidate.family, "knots": knots.tolist(), "shares": shares.tolist()}
    return power.model_copy(update=table)
