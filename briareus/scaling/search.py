"""The scale stage: try every power with every family, and keep the best few versions of a column."""

from typing import NamedTuple

import numpy as np

from briareus.arrays import Floats
from briareus.documents import Document
from briareus.scaling.families import FAMILIES, FamilyName
from briareus.scaling.goodness import Candidate, PoweredSketch
from briareus.scaling.options import ScalingOptions
from briareus.scaling.sketch import SIZE, Sketch
from briareus.scaling.transform import IDENTITY, Scaling
from briareus.table.columns import Column

# Well-fitting CDFs are nearly the same curve, so a few are as good as all. The hill climb tries each.
KEPT_FITS = 2
# A needless parameter lowers A² by up to about this, less as more rows smooth the sketch.
A2_PER_PARAMETER = 0.25
# However many rows there are, a parameter must gain this much to change a CDF visibly.
NEGLIGIBLE_A2 = 0.01
# Integers with more distinct values than this are too finely rounded for discretising to move a fit.
COARSE = 50
# The share of a CDF that is given to plain rank, which keeps it rising where the distribution has no mass.
RANK_SHARE = 0.02

# A gap between neighbouring values that is this many times the range of the middle 98%.
CHASM = 100
# Values that differ by less than this share of their size are as straight after any power, and lose digits.
NARROW = 1e-4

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
    # A date's zero is arbitrary, so its powers mean nothing.
    wanted = [1] if column.type == "datetime" else dict.fromkeys(options.powers)
    powers = [scaling for power in wanted if (scaling := box_cox(power, distinct))]
    # Most pairs of power and family are hopeless, and show it as NaN on the way to being rejected.
    with np.errstate(all="ignore"):
        fits = _surviving_fits(sketch, powers, options.families)
        fits.sort(key=lambda fit: _demerit(fit, len(ordered)))
        if sketch.discrete and len(distinct) <= COARSE:
            fits[:KEPT_FITS] = map(_refined, fits[:KEPT_FITS])
    versions = [_as_scaling(fit, ordered) for fit in fits[:KEPT_FITS]]
    # A CDF bends the products and sums that these two keep exact.
    versions += [scaling for scaling in powers if scaling.power == 0]
    return ColumnScalings(
        column=column.name, candidates=[fit.candidate for fit in fits], versions=[*versions, IDENTITY]
    )


def box_cox(power: float, distinct: Floats) -> Scaling | None:
    """The power for a column with these sorted values, shifted if some are not positive; None if they are NARROW."""
    if power == 1:
        return IDENTITY
    # The thesis shifts the minimum to 1e-10, which the logarithm throws far from all other values.
    # We shift it to the column's own resolution.
    resolution = distinct[max(1, len(distinct) // 100)] - distinct[0]
    shift = 0.0 if distinct[0] > 0 else resolution - distinct[0]
    trimmed = len(distinct) // 20
    if distinct[-1 - trimmed] - distinct[trimmed] < NARROW * (distinct[trimmed] + shift):
        return None
    return Scaling(power=power, shift=shift, floor=(distinct[0] if distinct[0] > 0 else resolution) / 4)


def _surviving_fits(sketch: Sketch, powers: list[Scaling], families: list[FamilyName]) -> list[_Fit]:
    levels = len(np.unique(sketch.values))
    fits = []
    for power in powers if levels > 1 else ():
        powered = PoweredSketch(sketch, power)
        for name in dict.fromkeys(families if powered.spread > 0 else ()):
            parameters = FAMILIES[name].fit(powered.points)
            # With about as many parameters as distinct values, anything fits.
            if parameters is None or len(parameters) + 2 >= levels or not np.isfinite(parameters).all():
                continue
            if candidate := powered.judge(name, parameters):
                fits.append(_Fit(candidate, powered, parameters))
    return fits


def _demerit(fit: _Fit, n_values: int) -> float:
    """A², plus what each parameter would gain by fitting noise, so that a normal column is called normal."""
    parameters = FAMILIES[fit.candidate.family].free_parameters(fit.parameters) + (fit.candidate.power != 1)
    return fit.candidate.a2 + parameters * (A2_PER_PARAMETER * min(1, SIZE / n_values) + NEGLIGIBLE_A2)


def _refined(fit: _Fit) -> _Fit:
    parameters = fit.powered.refined(fit.candidate.family, fit.parameters)
    candidate = fit.powered.judge(fit.candidate.family, parameters)
    return _Fit(candidate, fit.powered, parameters) if candidate else fit


def _as_scaling(fit: _Fit, ordered: Floats) -> Scaling:
    """Tabulate the fitted CDF at the column's quantiles: one fast form for all families, and one SQL can hold."""
    power = fit.powered.box_cox
    places = np.rint(_KNOT_SHARES * (len(ordered) - 1)).astype(int)
    # Without a knot at each brink, the values beside a wild one would share its slope, and tie.
    chasms = np.flatnonzero(np.diff(ordered) > CHASM * (ordered[places[-4]] - ordered[places[3]]))
    knots = np.unique(power.powered(ordered[np.concatenate([places, chasms, chasms + 1])]))
    fitted = np.maximum.accumulate(FAMILIES[fit.candidate.family].cdf(knots, fit.parameters))
    shares = (1 - RANK_SHARE) * fitted + RANK_SHARE * np.linspace(0, 1, len(knots))
    table = {"family": fit.candidate.family, "knots": knots.tolist(), "shares": shares.tolist()}
    return power.model_copy(update=table)
