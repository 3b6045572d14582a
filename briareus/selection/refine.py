"""Improve a set of inputs by adding, dropping and swapping columns, judged by quick models."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from briareus.arrays import Bools, Floats
from briareus.selection.quick_models import QuickModels
from briareus.selection.result import Step
from briareus.table.columns import Column

# An input helps an output if it removes this share of the error that the other inputs leave.
MIN_HELP = 0.02
# Quick models are not exact even where a rule is, so errors below this are not worth an input.
NEGLIGIBLE_ERROR = 0.1
MAX_MOVES = 60


@dataclass(frozen=True)
class Refiner:
    """Lowers the outputs' summed error, plus `price` for each numeric input. Columns are given by place."""

    columns: Sequence[Column]
    models: QuickModels
    price: float
    most: int

    def refine(self, inputs: list[int]) -> tuple[list[int], list[Step]]:
        steps = []
        inputs = list(inputs)
        for _ in range(MAX_MOVES):
            move = self._useless_input(inputs) or self._best_move(inputs)
            if move is None:
                break
            dropped, added = move
            inputs = [i for i in inputs if i != dropped] + ([] if added is None else [added])
            steps.append(self._step(inputs, dropped, added))
        return inputs, steps

    def _useless_input(self, inputs: list[int]) -> tuple[int, None] | None:
        for dropped in self._droppable(inputs):
            if np.isinf(self._costs([i for i in inputs if i != dropped])[1][dropped]):
                return dropped, None
        return None

    def _best_move(self, inputs: list[int]) -> tuple[int | None, int | None] | None:
        cost, with_each = self._costs(inputs)
        moves: list[tuple[float, int | None, int | None]] = []
        if len(inputs) < self.most:
            moves.append((with_each.min(), None, int(with_each.argmin())))
        for dropped in self._droppable(inputs):
            without, with_each = self._costs([i for i in inputs if i != dropped])
            moves += [(without, dropped, None), (with_each.min(), dropped, int(with_each.argmin()))]
        best = min(moves, key=lambda move: move[0], default=(np.inf, None, None))
        return best[1:] if best[0] < cost - 1e-6 or len(inputs) > self.most else None

    def _costs(self, inputs: list[int]) -> tuple[float, Floats]:
        """The cost of `inputs`, and of each column's addition: infinite if it is barred or helps no output."""
        errors, with_each = self.models.errors(inputs)
        outputs = self._outputs(inputs)
        is_output = outputs & ~np.eye(len(outputs), dtype=bool)
        prices = np.array([0 if column.nominal else self.price for column in self.columns])
        helps = ((errors - with_each > MIN_HELP * np.maximum(errors, NEGLIGIBLE_ERROR)) & is_output).any(axis=1)
        allowed = np.array([column.role == "auto" and i not in inputs for i, column in enumerate(self.columns)])
        costs = (with_each * is_output).sum(axis=1) + prices
        paid = prices[inputs].sum()
        return errors[outputs].sum() + paid, np.where(helps & allowed, costs + paid, np.inf)

    def _outputs(self, inputs: list[int]) -> Bools:
        return np.array([
            i not in inputs and (column.role == "output" or not column.nominal)
            for i, column in enumerate(self.columns)
        ])  # fmt: skip

    def _droppable(self, inputs: list[int]) -> Iterator[int]:
        return (i for i in inputs if self.columns[i].role == "auto")

    def _step(self, inputs: list[int], dropped: int | None, added: int | None) -> Step:
        errors = self.models.errors(inputs)[0][self._outputs(inputs)]
        names = [self.columns[i].name for i in (added, dropped) if i is not None]
        return Step(
            action="drop" if added is None else "add" if dropped is None else "swap",
            column=names[0],
            replaced=names[1] if len(names) > 1 else None,
            error=errors.mean() if len(errors) else None,
        )
