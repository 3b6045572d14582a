"""Which of an output's entrants becomes its model: the best scalings for each learner, then the best learner."""

from collections.abc import Sequence

import numpy as np

from briareus.learners.catalogue import LEARNERS
from briareus.learners.inputs import Axis
from briareus.models.model import Trial
from briareus.models.trials import Entrant, Output, Space

# On a thousand held-out rows, mean squared quantile errors this close may well change places on another thousand.
NEAR_TIE = 0.15
# Being right to within half a percentile is as good as being exact.
NEGLIGIBLE_ERROR = 0.005**2
# Among near ties, twice the parameters must buy about 7% less error.
SIZE_POWER = 0.1
# Entrants come simplest first, and a later one must be this much better to win.
WORTH_COMPLICATING = 0.02
# A nominal output needs a fit for each label; with more than this many, the costly learners sit out.
FEW_LABELS = 8


def contest(output: Output, pairings: Sequence[tuple[Space, Axis]]) -> tuple[list[Entrant], list[Entrant], Entrant]:
    """Every entrant, each learner's best, and the winner. The first of `pairings` is the columns as they are."""
    everyone: list[Entrant] = []
    leaders: list[Entrant] = []
    beaten: list[Entrant] = []
    for learner in _contenders(output):
        own, champion = pairings, _champion(leaders) if leaders else None
        if champion and LEARNERS[learner].costly:
            own = [pairing for pairing in pairings if pairing is pairings[0] or pairing[1] is champion.axis]
        entrants = [Entrant(output, learner, space, axis) for space, axis in own]
        qualified = _qualified(entrants, output)
        if finalists := [entrant for entrant in qualified if _runs_every_fold(entrant, champion)]:
            leaders.append(_best_scaled(finalists))
        else:
            beaten.append(_best_scaled(qualified))
        everyone += entrants
    league = sorted(leaders + beaten, key=lambda entrant: _cost(entrant.trial))
    return everyone, league, _champion(leaders)


def _contenders(output: Output) -> list[str]:
    """The simplest first."""
    if output.options.learner != "auto":
        return [output.options.learner]
    # The median of a yes-or-no column says little about its chance.
    names = [name for name in LEARNERS if not (name == "lav" and output.column.nominal)]
    return [name for name in names if not (LEARNERS[name].costly and len(output.column.levels) > FEW_LABELS)]


def _qualified(entrants: list[Entrant], output: Output) -> list[Entrant]:
    """The best in the qualifying round by each of three measures, which often agree."""
    if len(entrants) == 1 or output.qualifying == output.folds:
        return entrants
    for entrant in entrants:
        entrant.run(output.qualifying)
    by_mean = min(entrants, key=lambda entrant: _cost(entrant.trial))
    # On few rows, one wrong cell can put an exact rule behind on the mean, but not on the median.
    by_median = min(entrants, key=lambda entrant: entrant.trial.held_out.median_quantile_error)
    best = _best_scaled(entrants), by_mean, by_median
    return [entrant for entrant in entrants if entrant in best]


def _runs_every_fold(entrant: Entrant, champion: Entrant | None) -> bool:
    """It stops once it is behind a simpler learner by more than chance, since it would have to end well ahead."""
    folds = entrant.output.folds
    if champion and champion.trial.bits is None:
        for count in range(len(entrant.output.qualifying), len(folds)):
            entrant.run(folds[:count])
            gaps = entrant.errors**2 - champion.errors[: len(entrant.errors)] ** 2
            if gaps.mean() > gaps.std() / np.sqrt(len(gaps)):
                return False
    entrant.run(folds)
    entrant.trial = entrant.trial.model_copy(update={"finalist": True})
    return True


def _best_scaled(entrants: Sequence[Entrant]) -> Entrant:
    """The least held-out quantile error, or the fewest bits if they were counted.

    Ranks are blind in the tails, where a CDF can be far out in the user's units at no cost. So near ties
    are settled by the errors in ranks and in units together, and by size.
    """
    trials, output = [entrant.trial for entrant in entrants], entrants[0].output
    costs = np.array([_cost(trial) for trial in trials])
    if trials[0].bits is not None:
        return entrants[int(costs.argmin())]
    # The floor keeps rounding dust from choosing between exact formulas.
    in_units = np.array([trial.held_out.mean_squared_error or 0 for trial in trials]) + 1e-20 * output.variance + 1e-300
    scores = np.log(costs) + np.log(in_units) / 2 + SIZE_POWER * np.log([trial.parameters for trial in trials])
    scores[costs > (1 + NEAR_TIE) * costs.min()] = np.inf
    return entrants[int(np.argmax(scores <= scores.min() + WORTH_COMPLICATING))]


def _champion(leaders: Sequence[Entrant]) -> Entrant:
    """Of each learner's best, the first that ties with the best of all. A gap within its standard error is a tie."""
    costs = np.array([_cost(leader.trial) for leader in leaders])
    best = int(costs.argmin())
    if len(leaders) == 1 or leaders[best].trial.bits is not None:
        return leaders[best]
    squares = np.square([leader.errors for leader in leaders])
    chance = (squares - squares[best]).std(axis=1) / np.sqrt(squares.shape[1])
    return leaders[int(np.argmax(costs - costs[best] <= np.maximum(chance, WORTH_COMPLICATING * costs[best])))]


def _cost(trial: Trial) -> float:
    return trial.held_out.mean_sq_quantile_error + NEGLIGIBLE_ERROR if trial.bits is None else trial.bits
