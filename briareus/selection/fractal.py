"""The thesis's two searches by fractal dimension: the hill climb (Figure 4.6) and FDR (Figure 4.5)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from briareus.selection.dimension import Boxes, Dimension
from briareus.selection.result import Step

# The thesis climbs until its queue is empty, which on wide tables is no bound at all.
MAX_PROJECTIONS = 20_000
# While FDR has more columns than this, it drops the first that is nearly free, and does not look for the cheapest.
MANY_COLUMNS, NEARLY_FREE = 30, 0.05

# A column and the place of a scaling among its versions.
Version = tuple[str, int]
Projection = tuple[Version, ...]


@dataclass
class Projections:
    """Estimates dimensions, and keeps count."""

    boxes: dict[Version, Boxes]
    estimator: Callable[[Boxes], Dimension]
    self_similar: list[bool] = field(default_factory=list)

    def dimension(self, projection: Iterable[Version]) -> Dimension:
        found = self.estimator(np.array([self.boxes[version] for version in projection]))
        self.self_similar.append(found.self_similar)
        return found

    @cached_property
    def ceiling(self) -> float:
        """The most that the rows can show: the first halving leaves each alone. Wide tables begin there."""
        n_rows = len(next(iter(self.boxes.values())))
        return float(np.log2(n_rows * (n_rows - 1))) - 1e-9

    def value(self, projection: Projection) -> float:
        return self.dimension(projection).value if projection else 0.0


def hill_climb(
    projections: Projections,
    pinned: Projection,
    candidates: list[Version],
    min_gain: float,
    most: int,
    states: int,
) -> tuple[Projection, list[Step]]:
    """Forward selection that keeps the `states` best partial solutions, with one version of a column at most."""
    best: tuple[float, Projection, list[Step]] = (projections.value(pinned), pinned, [])
    queue = [best]
    explored: set[frozenset[Version]] = set()
    while queue and len(explored) < MAX_PROJECTIONS:
        dimension, projection, steps = queue.pop(0)
        taken = {column for column, _ in projection}
        for version in candidates if len(projection) < most else ():
            larger = (*projection, version)
            if version[0] in taken or frozenset(larger) in explored:
                continue
            explored.add(frozenset(larger))
            found = projections.dimension(larger)
            if found.self_similar and found.value - dimension >= min_gain:
                step = Step(action="add", column=version[0], fractal_dimension=found.value)
                queue.append((found.value, larger, [*steps, step]))
        queue = sorted(queue, key=lambda state: -state[0])[:states]
        if queue and queue[0][0] > best[0]:
            best = queue[0]
    return best[1], best[2]


def reduce_dimension(
    projections: Projections, pinned: Projection, candidates: list[Version], max_loss: float, most: int
) -> tuple[Projection, list[Step]]:
    """Backward elimination: drop the column whose loss costs least, while it costs `max_loss` at most."""
    kept, steps = list(candidates), []
    dimension = projections.value((*pinned, *kept))
    while kept:
        without, enough = [], dimension - NEARLY_FREE if len(kept) > MANY_COLUMNS else projections.ceiling
        for i in range(len(kept)):
            without.append(projections.value((*pinned, *kept[:i], *kept[i + 1 :])))
            if without[-1] >= enough:
                break
        cheapest = int(np.argmax(without))
        if dimension - without[cheapest] > max_loss and len(pinned) + len(kept) <= most:
            break
        dimension = without[cheapest]
        steps.append(Step(action="drop", column=kept.pop(cheapest)[0], fractal_dimension=dimension))
    return (*pinned, *kept), steps
