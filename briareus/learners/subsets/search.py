"""The best subsets of the columns for one output, by enumeration, stepwise moves or a genetic algorithm."""

import math
from typing import Literal

import numpy as np

from briareus import words
from briareus.arrays import Bools, Floats
from briareus.documents import Document
from briareus.learners.inputs import Inputs
from briareus.learners.options import SubsetOptions
from briareus.learners.subsets.planes import Planes, all_subsets, first_by

# What is enumerated in a few seconds. A least-squares fit costs the same for any number of rows; a LAV fit does not.
MAX_SUBSETS = 300_000
MAX_SUBSET_CELLS = 30_000_000
MAX_LAV_RESIDUALS = 40_000_000
LAV_ROWS = 2000

POPULATION, NEWCOMERS, MAX_GENERATIONS, PATIENCE, MUTATION = 100, 30, 100, 20, 0.5


class Subset(Document):
    """One set of inputs, and how well it does."""

    columns: list[str]
    error: float
    """On the rows searched: the root mean squared error for `linear`, and the mean absolute error for `lav`."""
    bic: float
    """The extended Bayesian information criterion, which charges for each coefficient, and for each column the
    more candidates there are. Lower is better."""


class SubsetSearch(Document):
    """One output's best sets of inputs."""

    column: str
    learner: Literal["linear", "lav"]
    search: Literal["exhaustive", "stepwise", "genetic"]
    """The search that was run. Only `exhaustive` is sure to find the best."""
    text: str
    rows: int
    candidates: list[str]
    evaluated: int
    subsets: list[Subset]
    """Best first. The output's model takes the first as its inputs."""


class _Scores:
    """Every subset fitted so far, so that none is fitted twice."""

    def __init__(self, planes: Planes, quantile: float | None) -> None:
        self.planes, self.quantile = planes, quantile
        self._known: dict[bytes, float] = {}

    def of(self, subsets: Bools) -> Floats:
        keys = [subset.tobytes() for subset in subsets]
        if new := {key: i for i, key in enumerate(keys) if key not in self._known}:
            self._known.update(zip(new, self.bic(subsets[list(new.values())]).tolist(), strict=True))
        return np.array([self._known[key] for key in keys])

    def errors(self, subsets: Bools) -> Floats:
        losses = self.planes.losses(subsets, self.quantile)
        return np.sqrt(losses) if self.quantile is None else losses

    def bic(self, subsets: Bools) -> Floats:
        """Up to a constant, under normal errors for least squares and Laplace errors for LAV."""
        rows, width = len(self.planes.y), 1 + np.einsum("sc,c->s", subsets, self.planes.owned.sum(axis=1))
        # Exact fits are equally good, whatever their rounding; one with a coefficient for each row shows nothing.
        floor = 1e-6 * np.median(np.abs(self.planes.y)) if self.quantile is not None else 1e-6
        errors = np.where(width < rows - 1, np.maximum(self.errors(subsets), floor + 1e-100), 1)
        charge = width * math.log(rows) + subsets.sum(axis=1) * math.log(subsets.shape[1])
        return np.asarray(2 * rows * np.log(errors * self.planes.unit) + charge)

    def seen(self) -> tuple[Bools, Floats]:
        subsets = np.frombuffer(b"".join(self._known), bool).reshape(len(self._known), -1)
        return subsets, np.array(list(self._known.values()))


def search_subsets(
    column: str, inputs: Inputs, y: Floats, options: SubsetOptions, quantile: float | None, seed: int
) -> SubsetSearch:
    """By least squares, or by LAV if a `quantile` is given. There must be at least one input."""
    planes = Planes.of(inputs, y)
    if quantile is not None:
        planes = planes.on(np.arange(min(len(y), LAV_ROWS)))
    count, rows, scores = len(planes.columns), len(planes.y), _Scores(planes, quantile)
    sizes = range(min(options.min_size, count), min(options.max_size, count) + 1)
    possible, search = sum(math.comb(count, size) for size in sizes), options.search
    if search == "exhaustive" and possible > most_subsets(count, None if quantile is None else rows):
        search = "genetic"

    if search == "exhaustive":
        subsets = np.vstack([all_subsets(count, size) for size in sizes])
        bics = scores.bic(subsets)
    else:
        start = _stepwise(scores, np.zeros(count, bool), sizes)
        if search == "genetic":
            _stepwise(scores, _genetic(scores, start, sizes, np.random.default_rng(seed)), sizes)
        subsets, bics = scores.seen()
    allowed = np.flatnonzero(subsets.sum(axis=1) >= sizes[0])
    best = allowed[np.argsort(bics[allowed], kind="stable")[: options.keep]]
    found = [
        Subset(columns=[planes.columns[i] for i in np.flatnonzero(subset)], error=error * planes.unit, bic=bic)
        for subset, error, bic in zip(subsets[best], scores.errors(subsets[best]), bics[best], strict=True)
    ]
    how = f"All {words.count(possible, 'subset')} were fitted."
    if search != "exhaustive":
        reason = "are too many to enumerate, so a" if search != options.search else "are possible. A"
        how = f"{possible:,} subsets {reason} {search} search fitted {len(allowed):,}; it may have missed the best."
    names = words.listing([words.quoted(name) for name in found[0].columns], most=30)
    return SubsetSearch(
        column=column,
        learner="linear" if quantile is None else "lav",
        search=search,
        text=f"{how} The best found for {words.quoted(column)} is {names}.",
        rows=rows,
        candidates=planes.columns,
        evaluated=len(allowed),
        subsets=found,
    )


def most_subsets(columns: int, lav_rows: int | None) -> int:
    """How many subsets may be enumerated."""
    return min(MAX_SUBSETS, MAX_SUBSET_CELLS // columns, MAX_LAV_RESIDUALS // (lav_rows or 1))


def _stepwise(scores: _Scores, subset: Bools, sizes: range) -> Bools:
    """Add, drop or swap one column at a time, taking the best move until none helps."""
    single, best = np.eye(len(subset), dtype=bool), math.inf
    while True:
        size, added, dropped = int(subset.sum()), subset | single[~subset], subset & ~single[subset]
        moves = [added] * (size < sizes[-1]) + [dropped] * (size > sizes[0])
        if size >= sizes[0]:
            moves += [subset[None], *(fewer | single[~subset] for fewer in dropped)]
        candidates = np.vstack(moves)
        bics = scores.of(candidates)
        if size > 0 and size >= sizes[0] and bics.min() >= best:
            return subset
        subset, best = candidates[bics.argmin()], bics.min()


def _genetic(scores: _Scores, start: Bools, sizes: range, rng: np.random.Generator) -> Bools:
    """Parents are the better of two at random. A child has what they share, and draws the rest from either."""
    shape, everyone = (POPULATION, len(start)), np.arange(POPULATION)

    def at_random(count: int) -> Bools:
        return first_by(rng.random((count, len(start))), rng.choice(sizes, count))

    population = np.vstack([start, at_random(POPULATION)])
    best, stale = math.inf, 0
    for _ in range(MAX_GENERATIONS):
        population = np.unique(population, axis=0)
        population = population[np.argsort(scores.of(population), kind="stable")[:POPULATION]]
        leader = scores.of(population[:1])[0]
        best, stale = leader, stale + 1 if leader >= best else 0
        if stale == PATIENCE:
            break
        mothers, fathers = population[rng.integers(len(population), size=(2, 2, POPULATION)).min(axis=0)]
        keys = rng.random(shape) - mothers - fathers
        # A mutation puts one column first, and another of the mother's last.
        mutated = everyone[rng.random(POPULATION) < MUTATION]
        keys[mutated, (mothers * rng.random(shape)).argmax(axis=1)[mutated]] = 2
        keys[mutated, rng.integers(len(start), size=len(mutated))] = -3
        wanted = np.clip(mothers.sum(axis=1) + rng.integers(-1, 2, POPULATION), sizes[0], sizes[-1])
        # Newcomers can hit on columns that help only together, which no parent would keep.
        population = np.vstack([population, first_by(keys, wanted), at_random(NEWCOMERS)])
    return np.asarray(population[0])
