"""Grow the trees that foresee a number, without learning from its wrong cells."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.checks.check import MAX_REGRESSORS, Check, NumberTree
from briareus.checks.forest import EPSILON, MEAN, NODE, ROUNDING, log_t_peak
from briareus.checks.growing import MAX_FEATURES, grow_on, grow_on_target
from briareus.checks.neighbours import ROWS, Neighbours
from briareus.checks.planes import choose_regressors, leverages, robust_plane
from briareus.checks.rulers import CHANCE, LOG, NORMAL, RAW, SLOPE
from briareus.checks.sample import CheckSample
from briareus.kernels import kernel
from briareus.learners.least_squares import standardise
from briareus.learners.tree.exact import SplitRule
from briareus.learners.tree.grower import LEAF
from briareus.learners.tree.leaves import fit_planes

# Fewer rows than this cannot carry a fit, so none are set aside from them.
MIN_ROWS = 15
MAX_LEAF_FLOOR = 45
BORROWED_ROWS = 30.0
MAX_LEVERAGE = 0.7
# A row is left out of the first tree if it is so many deviations from a robust plane, and out of later ones
# if the trees so far hold this much evidence against it.
GROSS, SUSPECT = 15.0, 8.0
# Where more than this share of a region's rows miss the plane, they are the rule there and not errors.
MAX_ERROR_SHARE = 0.3
# Both the raw and the logarithmic scale get a tree if their planes' mean log-likelihoods are this close.
CLOSE = 0.1
# How sharply the trees' weights follow their mean log-likelihoods.
SHARPNESS = 3.0
# Degrees of freedom, each with the t's scale for a given mean absolute residual.
TAILS = {2.0: 0.83, 3.0: 0.95, 4.5: 1.05, 7.0: 1.12, 12.0: 1.19, 30.0: 1.25}
# The heaviest tails within this log-likelihood of the best are taken: too light a guess means false flags.
PRUDENCE = 2.5


class _Start(NamedTuple):
    """A robust plane on one scale."""

    scale: int
    residuals: Floats
    """In deviations, for every row of the sample; NaN where a cell is missing."""
    log_likelihood: float


@dataclass(frozen=True)
class NumberFitter:
    neighbours: Neighbours
    column: int
    candidates: list[int]
    rows: Bools
    """Those with a number in the column that is not its spike."""

    @property
    def sample(self) -> CheckSample:
        return self.neighbours.sample

    def fit(self) -> list[NumberTree]:
        is_date = self.sample.columns[self.column].type == "datetime"
        starts = [self._start(scale) for scale in ((NORMAL, RAW) if is_date else (NORMAL, LOG, RAW))]
        best = max(start.log_likelihood for start in starts[1:])
        clean = self.rows & ~self._gross(max(starts, key=lambda start: start.log_likelihood))
        trees: list[NumberTree] = []
        evidence: list[Floats] = []
        kept, rows = clean, np.flatnonzero(self.rows)
        for start in starts:
            # Planes cannot judge a scale where labels matter, and a small table can afford every tree.
            if trees and start.log_likelihood < best - CLOSE and len(rows) > ROWS and not len(trees[0].branches.sides):
                continue
            tree, against = self._tree(start, kept)
            trees.append(tree)
            evidence.append(against)
            # Clipped, so that wrong cells do not favour the tree that is slowest to notice them.
            costs = np.minimum(evidence, 3).mean(axis=1)
            weights = np.exp(-SHARPNESS * (costs - costs.min()))
            weights /= weights.sum()
            kept = clean.copy()
            kept[rows[weights @ evidence > SUSPECT]] = False
        weights[weights < 0.02] = 0
        weighted = zip(trees, (weights / weights.sum()).tolist(), strict=True)
        return [tree.model_copy(update={"weight": weight}) for tree, weight in weighted if weight]

    def _least_noise(self, scale: int, rows: Ints) -> Floats:
        slopes = self.sample.readings[SLOPE + scale, self.column, rows]
        return np.asarray(ROUNDING * self.sample.packed.step[self.column] * slopes + EPSILON)

    def _regressors(self, scale: int, wanted: Bools) -> tuple[list[int], Ints]:
        """The best regressors on the `wanted` rows, and those of the rows that a fit can use."""
        sample = self.sample
        numeric = [other for other in self.candidates if not sample.levels[other]]
        wanted = _or_else(wanted & ~sample.far[scale, self.column], self.rows)
        rows, far = np.flatnonzero(wanted)[: 2 * ROWS], sample.far[scale, numeric]
        x = sample.readings[scale, numeric, : rows[-1] + 1].take(rows, axis=1)
        x[far.take(rows, axis=1)] = np.nan
        chosen = choose_regressors(x, sample.readings[scale, self.column, rows], MAX_REGRESSORS)
        regressors = [numeric[i] for i in chosen]
        rows = np.flatnonzero(wanted & ~(np.isnan(sample.cells[regressors]) | far[chosen]).any(axis=0))
        # A row that breaks a rule among the regressors would bend the plane through itself.
        return regressors, rows[leverages(sample.readings[scale, regressors].take(rows, axis=1)) < MAX_LEVERAGE]

    def _start(self, scale: int) -> _Start:
        scaled, wanted = self.sample.readings[scale], self.rows.copy()
        # Twice, since wrong cells hide the lesser terms of an exact rule from the first choice.
        for _ in range(2):
            regressors, rows = self._regressors(scale, wanted)
            rows = rows[:ROWS]
            least = self._least_noise(scale, rows)
            plane = robust_plane(scaled[regressors].take(rows, axis=1), scaled[self.column, rows], least.min())
            residuals = plane.residuals(scaled[regressors], scaled[self.column])
            wanted = self.rows & ~(np.abs(residuals) > 3 * plane.noise)
            wanted[rows[-1] + 1 :] = False
        everywhere = np.arange(len(residuals))
        noise = np.hypot(plane.noise, self._least_noise(scale, everywhere))
        residuals /= noise
        densities = self.sample.readings[SLOPE + scale, self.column, rows] / noise[rows]
        return _Start(
            scale, residuals, np.mean(np.log(densities) - 2.5 * np.log1p(np.minimum(residuals[rows] ** 2, 100) / 4))
        )

    def _gross(self, start: _Start) -> Bools:
        """Rows far from the plane, unless the other columns foretell that they will be: errors strike anywhere."""
        gross = self.rows & (np.abs(start.residuals) > GROSS)
        if gross.sum() > 3:
            rows = np.flatnonzero(self.rows)
            nodes, order, branches = grow_on_target(self.neighbours, self.candidates, rows, gross[rows].astype(float))
            for leaf in np.flatnonzero(nodes.left == LEAF):
                region = rows[order[nodes.start[leaf] : nodes.start[leaf] + nodes.size[leaf]]]
                if gross[region].mean() > MAX_ERROR_SHARE and (
                    len(branches.sides) or self._varied(region[gross[region]])
                ):
                    gross[region] = False
        return gross

    def _varied(self, rows: Ints) -> bool:
        """Copies of one wrong row gather in one region too, but make no rule."""
        numeric = [other for other in (self.column, *self.candidates) if not self.sample.levels[other]]
        return len({cells.tobytes() for cells in self.sample.cells[numeric].T[rows[:100]]}) >= 5

    def _tree(self, start: _Start, wanted: Bools) -> tuple[NumberTree, Floats]:
        """A tree grown on the `wanted` rows, and its evidence against each of `self.rows`."""
        sample, scale = self.sample, start.scale
        regressors, rows = self._regressors(scale, wanted)
        others = [other for other in self.candidates if other not in regressors]
        residuals = np.where(wanted, start.residuals, np.nan)
        features = regressors + self.neighbours.most_telling(others, residuals, max(2, MAX_FEATURES - len(regressors)))
        if sample.ground.dated[self.column] and scale == RAW:
            # How one date follows another must hold for later rows too, which a split on a date would shut out.
            features = [other for other in features if not sample.ground.dated[other]]

        z, centre, spread = standardise(sample.readings[scale, [*regressors, self.column]].take(rows, axis=1))
        design, width = np.ascontiguousarray(np.vstack([np.ones(len(rows)), z]).T), len(z) + 1
        rule = SplitRule(width + 4.0, float((self._least_noise(scale, rows[:100]).mean() / spread[-1]) ** 2 + 1e-12))
        min_leaf = max(2 * width, min(MAX_LEAF_FLOOR, int(0.9 * np.sqrt(len(rows)))))
        nodes, _, branches = grow_on(sample, features, rows, design, min_leaf, rule)
        fitted = fit_planes(nodes.left, nodes.gram, width, BORROWED_ROWS, 1.0)
        slopes = fitted.coefficients[:, 1:] * spread[-1] / spread[:-1]
        intercepts = centre[-1] + fitted.coefficients[:, 0] * spread[-1] - slopes @ centre[:-1]
        tree = NumberTree(
            branches=branches,
            scale=scale,
            regressors=regressors,
            planes=np.column_stack([intercepts, slopes]).ravel(),
            noise=np.sqrt(fitted.error / nodes.size) * spread[-1],
            tail=4,
        )
        # A leaf fits its own rows better than it will new ones.
        return self._calibrated(tree, 1 + width / nodes.size)

    def _calibrated(self, tree: NumberTree, optimism: Floats) -> tuple[NumberTree, Floats]:
        """The tree with a noise level for each leaf and the weight of its tails, both from all its rows."""
        sample, left = self.sample, tree.branches.left
        rows = np.flatnonzero(self.rows & ~np.isnan(sample.cells[tree.regressors]).any(axis=0))
        forecasts = sample.forecasts(self.column, Check(numbers=[tree]), rows)[:, 0]
        node = forecasts[NODE].astype(np.int64)
        sizes = np.abs(sample.readings[tree.scale, self.column, rows] - forecasts[MEAN])
        counts = np.bincount(node, minlength=len(left)).astype(float)
        typical = tree.noise
        for _ in range(2):
            sums = np.bincount(node, np.minimum(sizes, 3 * typical[node]), len(left)).astype(float)
            typical = _shrunk_means(left, sums, counts)
        typical = typical * optimism

        rows, node, sizes = rows[:ROWS], node[:ROWS], sizes[:ROWS]
        readings = sample.readings[:, self.column]
        tails, factors = np.array(list(TAILS.items())).T[:, :, None]
        noise = np.hypot(factors * typical[node], self._least_noise(tree.scale, rows))
        peaks = np.array([[log_t_peak(tail)] for tail in TAILS])
        right = np.exp(peaks - (tails + 1) / 2 * np.log1p(np.minimum(sizes / noise, 1e100) ** 2 / tails)) / noise
        # Some rows are wrong, and it is for them and not for the tails to explain the wildest residuals.
        wrong = readings[CHANCE, rows] / readings[SLOPE + tree.scale, rows]
        share = max(0.002, np.mean(sizes > 30 * noise[0]))
        # A few rows cannot show that tails are light.
        possible = max(1, np.count_nonzero(tails <= len(rows) / 5))
        likelihoods = np.log(right + share * wrong + 1e-300).sum(axis=1)[:possible]
        best = np.argmax(likelihoods >= likelihoods.max() - PRUDENCE)
        noise = np.where(left == LEAF, factors[best] * typical, np.maximum(tree.noise, typical))
        tree = tree.model_copy(update={"noise": noise, "tail": float(tails[best, 0])})
        return tree, sample.evidence(self.column, Check(numbers=[tree]), np.flatnonzero(self.rows))


def _or_else(rows: Bools, fallback: Bools) -> Bools:
    return rows if rows.sum() >= MIN_ROWS else fallback


@kernel
def _shrunk_means(left: Ints, sums: Floats, counts: Floats) -> Floats:
    """Each node's mean over its subtree, drawn toward its parent's by BORROWED_ROWS on a logarithmic scale."""
    sums, counts = sums.copy(), counts.copy()
    for node in range(len(left) - 1, -1, -1):
        if left[node] != LEAF:
            sums[node] += sums[left[node]] + sums[left[node] + 1]
            counts[node] += counts[left[node]] + counts[left[node] + 1]
    means = np.empty(len(left))
    means[0] = sums[0] / max(counts[0], 1.0) + 1e-9
    for node in range(len(left)):
        for child in range(left[node], left[node] + 2 if left[node] != LEAF else LEAF):
            own = counts[child] / (counts[child] + BORROWED_ROWS)
            means[child] = (sums[child] / max(counts[child], 1.0) + 1e-9) ** own * means[node] ** (1 - own)
    return means
