"""Improve a set of inputs by adding, dropping and swapping columns, judged by quick models.

The cost of a set is its outputs' summed error, plus a price for each numeric input. Columns are given by place.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from briareus.arrays import Floats
from briareus.selection.quick_models import QuickModels
from briareus.selection.result import Step
from briareus.table.columns import Column

# Against the price of an input, a column that the user marked as an output counts as this many others.
PINNED_WEIGHT = 10
# Every move lowers the cost, except dropping an input that has become useless. That could go round in
# circles, so a column is brought in only so often.
MAX_ENTRIES = 2
# Finding one input's best replacement tries every pair of columns, so wide tables take the first good swap.
PAIRS_PER_MOVE = 20_000


class _Move(NamedTuple):
    cost: float
    dropped: int | None
    added: int | None


class Refiner:
    def __init__(self, columns: Sequence[Column], models: QuickModels, price: float, most: int) -> None:
        self._columns, self._models, self._most = columns, models, most
        self._free = np.array([column.role == "auto" for column in columns])
        self._prices = np.array([0 if column.nominal else price for column in columns])
        pinned = PINNED_WEIGHT if price else 1
        self._weights = np.array([pinned if c.role == "output" else not c.nominal for c in columns], float)
        self._entries: Counter[int | None] = Counter()
        self._turn = 0

    def refine(self, inputs: list[int]) -> tuple[list[int], list[Step]]:
        """The cheapest set met in which every input helps, and the steps that led to it."""
        steps: list[Step] = []
        met = []
        while True:
            move = self._useless_input(inputs)
            if move is None:
                cost = self._cost(inputs)
                met.append((cost, inputs, len(steps)))
                move = self._improvement(inputs, cost - 1e-6)
            if move is None:
                _, inputs, length = min(met, key=lambda state: state[0])
                return inputs, steps[:length]
            inputs = _without(inputs, move.dropped) + ([] if move.added is None else [move.added])
            self._entries[move.added] += 1
            steps.append(self._step(inputs, move))

    def _useless_input(self, inputs: list[int]) -> _Move | None:
        """Of the inputs that help no output, the one least missed."""
        fit, outputs, useless = self._models.fit(inputs), self._outputs(inputs) > 0, []
        for dropped in self._droppable(inputs):
            rest = _without(inputs, dropped)
            if not self._models.helps(self._models.fit(rest), fit)[outputs].any():
                useless.append(_Move(self._cost(rest), dropped, None))
        return min(useless, default=None)

    def _improvement(self, inputs: list[int], to_beat: float) -> _Move | None:
        """An addition if one pays; else the best drop or swap among a few inputs, which take turns."""
        if len(inputs) < self._most and (move := self._best_addition(inputs, None)).cost < to_beat:
            return move
        waiting = sorted(self._droppable(inputs), key=lambda place: (place < self._turn, place))
        at_once = max(1, PAIRS_PER_MOVE // len(self._columns) ** 2)
        for first in range(0, len(waiting), at_once):
            moves: list[_Move] = []
            for dropped in waiting[first : first + at_once]:
                rest, self._turn = _without(inputs, dropped), dropped + 1
                moves += _Move(self._cost(rest), dropped, None), self._best_addition(rest, dropped)
            if (move := min(moves, key=lambda move: move.cost)).cost < to_beat:
                return move
        return None

    def _best_addition(self, inputs: list[int], dropped: int | None) -> _Move:
        before, after = self._models.fit(inputs), self._models.fits_with_each(inputs)
        outputs = self._outputs(inputs) * (1 - np.eye(len(self._columns)))
        allowed = self._free & (self._models.helps(before, after) & (outputs > 0)).any(axis=1)
        allowed[inputs + [i for i, n in self._entries.items() if i is not None and n >= MAX_ENTRIES]] = False
        costs = (self._models.errors(after) * outputs).sum(axis=1) + self._prices + self._prices[inputs].sum()
        costs[~allowed] = np.inf
        # Rounding dust must not choose between copies of a column.
        best = int(costs.round(9).argmin())
        return _Move(costs[best], dropped, best)

    def _cost(self, inputs: list[int]) -> float:
        return float(self._errors(inputs) @ self._outputs(inputs) + self._prices[inputs].sum())

    def _errors(self, inputs: list[int]) -> Floats:
        return self._models.errors(self._models.fit(inputs))

    def _outputs(self, inputs: list[int]) -> Floats:
        """Each column's weight as an output; 0 if it is none."""
        weights = self._weights.copy()
        weights[inputs] = 0
        return weights

    def _droppable(self, inputs: list[int]) -> list[int]:
        return [place for place in inputs if self._free[place]]

    def _step(self, inputs: list[int], move: _Move) -> Step:
        errors = self._errors(inputs)[self._outputs(inputs) > 0]
        names = [self._columns[i].name for i in (move.added, move.dropped) if i is not None]
        return Step(
            action="drop" if move.added is None else "add" if move.dropped is None else "swap",
            column=names[0],
            replaced=names[1] if len(names) > 1 else None,
            error=errors.mean() if len(errors) else None,
        )


def _without(inputs: list[int], dropped: int | None) -> list[int]:
    return [place for place in inputs if place != dropped]
