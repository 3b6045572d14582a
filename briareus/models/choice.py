"""Which of an output's trials becomes its model."""

from collections.abc import Sequence

import numpy as np

from briareus.arrays import Floats
from briareus.models.model import Trial

# On a thousand held-out rows, mean squared quantile errors this close may well change places on another thousand.
NEAR_TIE = 0.15
# Being right to within half a percentile is as good as being exact.
NEGLIGIBLE_ERROR = 0.005**2
# Among near ties, twice the parameters must buy about 7% less error.
SIZE_POWER = 0.1
# Trials come simplest first, and a later one must be this much better to win.
WORTH_COMPLICATING = 0.02


def winner(trials: Sequence[Trial], actual: Floats) -> int:
    """The least held-out quantile error, or the fewest bits if they were counted.

    Ranks are blind in the tails, where a CDF can be far out in the user's units at no cost. So near ties
    are settled by the errors in ranks and in units together, and by size.
    """
    if trials[0].bits is not None:
        return int(np.argmin([trial.bits or 0 for trial in trials]))
    in_ranks = np.array([trial.held_out.mean_sq_quantile_error for trial in trials]) + NEGLIGIBLE_ERROR
    # The floor keeps rounding dust from choosing between exact formulas.
    in_units = np.array([trial.held_out.mean_squared_error or 0 for trial in trials]) + 1e-20 * actual.var() + 1e-300
    sizes = np.array([trial.parameters for trial in trials])
    scores = np.log(in_ranks) + np.log(in_units) / 2 + SIZE_POWER * np.log(sizes)
    scores[in_ranks > (1 + NEAR_TIE) * in_ranks.min()] = np.inf
    return int(np.argmax(scores <= scores.min() + WORTH_COMPLICATING))
