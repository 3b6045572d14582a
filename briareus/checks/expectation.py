"""What a cell should be, in its own units, from its trees' forecasts."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from briareus.arrays import Floats, Ints
from briareus.checks.forest import FAVOURITES, MAX_TREES, MEAN, NODE, TAIL, VARIANCE, Forest
from briareus.checks.rulers import Rulers, cells_at
from briareus.learners.tree.grower import LEAF

# The share of right cells that a range is to hold.
COVERAGE = 0.99

_TAILS = np.geomspace(2, 30, 40)
_DEVIATIONS = stdtrit(_TAILS, (1 + COVERAGE) / 2)
_SIDES = np.array([0, -1, 1])[:, None, None]


class Expectation(NamedTuple):
    """For a label, only `value` means anything."""

    value: Floats
    low: Floats
    high: Floats


def favourite_labels(forest: Forest, forecasts: Floats, columns: Ints) -> Ints:
    """(cells, FAVOURITES): the likeliest labels, for columns that have a label tree."""
    return forest.links[_label_nodes(forest, forecasts, columns), -FAVOURITES:]


def expect(forest: Forest, rulers: Rulers, forecasts: Floats, columns: Ints) -> Expectation:
    """The trees' medians and ranges, averaged by their weights."""
    reach = np.interp(forecasts[TAIL, :MAX_TREES], _TAILS, _DEVIATIONS) * np.sqrt(forecasts[VARIANCE, :MAX_TREES])
    readings = forecasts[MEAN, :MAX_TREES] + _SIDES * reach
    places = np.empty((2, *readings.shape), np.int64)
    places[0], places[1] = columns, forest.trees[columns, :MAX_TREES, 1].T
    cells = cells_at(rulers, places[0].ravel(), places[1].ravel(), readings.ravel())
    # Sharper than for evidence: in the cell's own units, a poor scale's range can be wide without limit.
    weights = forest.weights[:, :, 0] ** 4
    weights /= weights.sum(axis=1, keepdims=True) + 1e-300
    value, low, high = (cells.reshape(readings.shape) * weights[columns].T).sum(axis=1)

    has_labels = forest.trees[columns, MAX_TREES, 0] != LEAF
    if has_labels.any():
        spike, has_numbers = forest.spikes[columns], forest.trees[columns, 0, 0] != LEAF
        chance = np.where(has_numbers, forest.numbers[_label_nodes(forest, forecasts, columns), 2], 1)
        chance[np.isnan(spike)] = 0
        rare = (1 - COVERAGE) / 2
        low, high = (
            np.where(chance > 1 - rare, spike, np.where(chance > rare, widen(end, spike), end))
            for widen, end in ((np.fmin, low), (np.fmax, high))
        )
        value = np.where(chance > 0.5, spike, value)
        value = np.where(has_labels & np.isnan(spike), favourite_labels(forest, forecasts, columns)[:, 0], value)
    return Expectation(value, low, high)


def _label_nodes(forest: Forest, forecasts: Floats, columns: Ints) -> Ints:
    return np.asarray(forest.trees[columns, MAX_TREES, 0] + forecasts[NODE, MAX_TREES].astype(np.int64))
