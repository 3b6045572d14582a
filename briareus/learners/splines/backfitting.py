"""One partition's part in Hegland's parallel backfitting (section 5).

A partition is fitted with little smoothing, so with little bias. Its curves are handed on as normal equations in
which the components are unrelated. Adding those averages the curves, weighted by the rows at each node, and
solving them is the final smoothing.
"""

from collections.abc import Sequence

import numpy as np

from briareus.arrays import Floats
from briareus.learners.splines.components import spans_of
from briareus.learners.splines.contrasts import Contrasts
from briareus.learners.splines.grids import Grid

# The smoother's bandwidth, in knots, when there are many rows to each knot; it widens when there are few.
BANDWIDTH = 0.4
ROWS_IN_A_WINDOW = 10
MAX_SWEEPS = 500
# Sweeps end when none moves the fit by this share of the target's sum of squares.
SETTLED = 1e-12


def backfit(supports: Sequence[Sequence[Grid]], gram: Floats) -> Floats:
    """Gauss-Seidel over the components. The smoothers see rows only through `gram`, so these are read just once."""
    if not gram[0, 0]:
        return gram
    spans = spans_of(supports)
    smoothers = [_smoother(grids, gram[span, span]) for grids, span in zip(supports, spans, strict=True)]
    # With −1 for the target, gram @ fit is minus the residuals' scalar products.
    fit = np.zeros(len(gram))
    fit[0], fit[-1] = gram[0, -1] / gram[0, 0], -1
    for _ in range(MAX_SWEEPS):
        before = fit.copy()
        for span, smoother in zip(spans, smoothers, strict=True):
            fit[span] = 0
            values = smoother @ -(gram[span] @ fit)
            fit[span] = values - gram[0, span] @ values / gram[0, 0]
        if (fit - before) @ gram @ (fit - before) <= SETTLED * gram[-1, -1]:
            break
    apart = np.zeros_like(gram)
    apart[0], apart[:, 0], apart[-1, -1] = gram[0], gram[0], fit @ gram @ fit + fit[0] * gram[0, -1]
    for span in spans:
        apart[span, span] = gram[span, span]
        apart[span, -1] = apart[-1, span] = gram[span, span] @ (fit[span] + fit[0])
        apart[-1, -1] += fit[span] @ gram[span, span] @ fit[span]
    return apart


def _smoother(grids: Sequence[Grid], products: Floats) -> Floats:
    """The matrix from a target's sums under each hat to the smooth's values at the nodes."""
    mass = products.sum(axis=1)
    if len(grids) > 1 or grids[0].kind != "value":
        contrasts = Contrasts.of(grids, mass).values
        reduced = contrasts.T @ products @ contrasts
        return np.asarray(contrasts @ np.linalg.solve(reduced + 0.1 * np.eye(len(reduced)), contrasts.T))
    # A local line at each knot, through the centres of mass of the rows under the hats near it.
    knots, places = np.array(grids[0].knots), np.arange(len(mass))
    x = (knots - knots[0]) / (knots[-1] - knots[0])
    centres = products @ x / np.maximum(mass, 1e-12)
    bandwidth = max(BANDWIDTH, ROWS_IN_A_WINDOW * len(mass) / mass.sum() / 2)
    window = np.exp(-np.minimum(0.5 * ((places[:, None] - places) / bandwidth) ** 2, 200))
    window /= (window @ mass)[:, None]
    middle = window @ (mass * centres)
    offsets = centres - middle[:, None]
    variance = (window * offsets**2) @ mass + 1e-4 * (x - middle) ** 2 + 1e-300
    return np.asarray(window * (1 + offsets * ((x - middle) / variance)[:, None]))
