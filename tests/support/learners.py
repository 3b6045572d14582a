"""Learners on bare arrays."""

import numpy as np

from briareus.learners.base import Wording
from briareus.learners.catalogue import LEARNERS
from briareus.learners.inputs import Axis, Inputs
from briareus.models.options import ModelOptions
from briareus.scaling.transform import IDENTITY
from briareus.table.columns import Column


class Frame:
    """Input columns by name. Those in `labels` hold codes, and their levels are a, b, c…"""

    def __init__(self, labels=(), **cells):
        self.cells = {name: np.array(values, float) for name, values in cells.items()}
        self.columns = {
            name: Column(
                name=name,
                type="nominal" if name in labels else "continuous",
                role="input",
                reason="",
                levels=[chr(97 + i) for i in range(int(np.nanmax(values)) + 1)] if name in labels else [],
            )
            for name, values in self.cells.items()
        }
        self.axes = [Axis.of(self.columns[name], IDENTITY, values) for name, values in self.cells.items()]
        self.wording = Wording("y", {name: name for name in cells}, self.columns)

    @classmethod
    def of(cls, x):
        return cls(**{f"x{i}": values for i, values in enumerate(x)})

    def inputs(self, rows=None, **cells):
        """These rows, or others with the same columns."""
        cells = {name: np.array(values, float) for name, values in cells.items()} or self.cells
        return Inputs.of(self.axes, self.columns, cells, rows or len(next(iter(cells.values()))))

    def fit(self, learner, y, **options):
        return LEARNERS[learner].fit(self.inputs(len(y)), np.array(y, float), ModelOptions(learner=learner, **options))


def friedman(rows, seed=0, noise=1.0, columns=7):
    """Inputs of which the first five matter, the output, and the output without its noise."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(columns, rows))
    truth = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return Frame.of(x), truth + noise * rng.normal(size=rows), truth


def rmse(predicted, actual):
    return np.sqrt(np.mean((predicted - actual) ** 2))
