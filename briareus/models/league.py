"""`auto`: which learners compete for an output, and which of them wins."""

from collections.abc import Sequence

from briareus.learners.catalogue import LEARNERS
from briareus.learners.options import ModelOptions
from briareus.models.choice import NEGLIGIBLE_ERROR, WORTH_COMPLICATING
from briareus.models.model import Trial
from briareus.table.columns import Column

# These try only the raw columns and the scalings of the leader so far.
COSTLY = ("thin_plate", "mars", "bmars", "rbf")
# A nominal output needs a fit for each label; with more than this many, the costly learners sit out.
FEW_LABELS = 8


def contenders(options: ModelOptions, output: Column) -> list[str]:
    """The simplest first."""
    if options.learner != "auto":
        return [options.learner]
    # The median of a yes-or-no column says little about its chance.
    barred = ["lav"] * output.nominal + list(COSTLY) * (len(output.levels) > FEW_LABELS)
    return [learner for learner in LEARNERS if learner not in barred]


def champion(leaders: Sequence[Trial]) -> int:
    """Of each learner's best trial, simplest first, the first that is as good as any."""
    least = min(map(_cost, leaders))
    return next(i for i, trial in enumerate(leaders) if _cost(trial) <= (1 + WORTH_COMPLICATING) * least)


def ranked(leaders: Sequence[Trial]) -> list[Trial]:
    return sorted(leaders, key=_cost)


def _cost(trial: Trial) -> float:
    return trial.held_out.mean_sq_quantile_error + NEGLIGIBLE_ERROR if trial.bits is None else trial.bits
