"""Common slips of the hand, and how well each would explain a number."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from typing_extensions import TypeAliasType

from briareus.arrays import Floats, Ints
from briareus.checks.expectation import Expectation
from briareus.checks.forest import weigh
from briareus.checks.judge import Judge
from briareus.checks.rulers import CELL, CHANCE, read
from briareus.kernels import kernel

Slip = TypeAliasType(
    "Slip", Literal["decimal_point", "wrong_sign", "swapped_digits", "zero", "swapped_columns", "unreadable"]
)
SLIPS: tuple[Slip | None, ...] = (None, *get_args(Slip.__value__))

_FACTORS = np.array([0.1, 10, 0.01, 100, 0.001, 1000, -1])
_DIGIT_PAIRS = 5
# How slips are taken to come about.
_PRIORS = np.array([0.3, 0.3, 0.06, 0.06, 0.04, 0.04, 0.1, *[0.02] * _DIGIT_PAIRS])
_KINDS = np.array([1] * 6 + [2] + [3] * _DIGIT_PAIRS)
# A meant value that is finer than its column's rounding is this much less likely.
OFF_GRID = 0.1
# Of a wrong cell being a zero that stands in for a missing value; less in a table with few slips.
ZERO_ODDS = 0.03
# A density under this share of a uniform one's.
SPARSE = 0.2


class Explained(NamedTuple):
    odds: Floats
    """Of each cell being a slip, against its being wrong in another way."""
    slip: Ints
    """The place in SLIPS of the slip that is likelier than all other causes together."""
    meant: Floats
    """The value before that slip; NaN if there is none."""


def explain(judge: Judge, forecasts: Floats, columns: Ints, readings: Floats, expected: Expectation) -> Explained:
    """Each cell has a forecast, a column, a reading and an expected range."""
    forest, rulers, slip_odds = judge.forest, judge.rulers, judge.slip_odds
    able = judge.can_slip[columns] & (readings[CELL] != forest.spikes[columns])
    # Most ways lead to values that the row rules out, and are not worth weighing.
    reach = expected.high - expected.low + rulers.step[columns]
    cell, way, meant, prior = _meant(
        readings[CELL] * able, rulers.step[columns], expected.low - reach, expected.high + reach
    )
    meant_readings = read(rulers, columns[cell], meant)
    against = weigh(forest, forecasts.take(cell, axis=2), columns[cell], meant_readings)
    odds = np.zeros((len(columns), len(_PRIORS)))
    odds[cell, way] = slip_odds * prior * meant_readings[CHANCE] / readings[CHANCE, cell] * np.exp(-against)
    values = np.full(odds.shape, np.nan)
    values[cell, way] = np.where(against < 2, meant, np.nan)
    total, best = odds.sum(axis=1), odds.argmax(axis=1)
    every = np.arange(len(best))
    found = np.where(2 * odds[every, best] > 1 + total, values[every, best], np.nan)
    span = (rulers.high - rulers.low)[columns]
    width = np.maximum(rulers.step[columns], span / 1000)
    # Only where values are sparse: many a column runs down to zero by nature.
    lone_zero = able & (readings[CELL] == 0) & (readings[CHANCE] * span < SPARSE)
    stand_in = lone_zero * min(slip_odds, 1) * ZERO_ODDS / (width * readings[CHANCE])
    slips = np.where(stand_in > 3, SLIPS.index("zero"), np.where(np.isnan(found), 0, _KINDS[best]))
    return Explained(total + stand_in, slips, found)


@kernel
def _meant(cells: Floats, steps: Floats, lows: Floats, highs: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    """Each way that a cell could be a slip for a value in its range: the cell, the way, that value, and the prior."""
    size, count = len(cells) * len(_PRIORS), 0
    cell, way, meant, prior = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size), np.empty(size)
    for i in range(len(cells)):
        # The unit of the last digit: 0.001 for a step of 0.005.
        x, step = cells[i], 10.0 ** np.floor(np.log10(steps[i]) + 1e-9)
        units = abs(x) / step if step else np.inf
        place = 10.0 ** np.floor(np.log10(units + 0.5)) if units < 1e15 else 0.0
        for k in range(len(_PRIORS) if x else 0):
            if k < len(_FACTORS):
                value, stretch = x * _FACTORS[k], abs(_FACTORS[k])
                if units < 1e12:
                    on_grid = abs(units * stretch - np.rint(units * stretch)) < 1e-4
                    stretch = max(stretch, 1.0) if on_grid else stretch * OFF_GRID
            else:
                place /= 10
                if place < 1:
                    break
                pair = np.floor((units + 0.5) / place) % 100
                change = 9 * (pair % 10 - pair // 10) * place * step
                if change == 0:
                    continue
                value, stretch = x + np.sign(x) * change, 1.0
            cell[count], way[count], meant[count], prior[count] = i, k, value, _PRIORS[k] * stretch
            count += lows[i] <= value <= highs[i]
    return cell[:count], way[:count], meant[:count], prior[:count]
