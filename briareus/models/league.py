"""`auto`: which learners compete for an output, and which of them wins."""

from collections.abc import Sequence

import numpy as np

from briareus.arrays import Floats
from briareus.learners.catalogue import LEARNERS
from briareus.models.choice import NEGLIGIBLE_ERROR, WORTH_COMPLICATING
from briareus.models.model import Trial
from briareus.models.options import ModelOptions
from briareus.table.columns import Column

# A nominal output needs a fit for each label; with more than this many, the costly learners sit out.
FEW_LABELS = 8


def contenders(options: ModelOptions, output: Column) -> list[str]:
    """The simplest first."""
    if options.learner != "auto":
        return [options.learner]
    # The median of a yes-or-no column says little about its chance.
    names = [name for name in LEARNERS if not (name == "lav" and output.nominal)]
    return [name for name in names if not (LEARNERS[name].costly and len(output.levels) > FEW_LABELS)]


def champion(leaders: Sequence[Trial], errors: Sequence[Floats]) -> int:
    """Of each learner's best trial, simplest first, the first that ties with the best.

    `errors` are each one's quantile errors on the same held-out rows. A gap within its own standard error is a tie.
    """
    costs = np.array([cost(trial) for trial in leaders])
    best, squares = int(costs.argmin()), np.square(errors)
    if leaders[best].bits is not None:
        return best
    chance = (squares - squares[best]).std(axis=1) / np.sqrt(squares.shape[1])
    return int(np.argmax(costs - costs[best] <= np.maximum(chance, WORTH_COMPLICATING * costs[best])))


def cost(trial: Trial) -> float:
    return trial.held_out.mean_sq_quantile_error + NEGLIGIBLE_ERROR if trial.bits is None else trial.bits
