"""Every column's trees in a few arrays, and the kernels that judge cells by them."""

from collections.abc import Sequence
from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.checks.check import MAX_REGRESSORS, Branches, Check
from briareus.checks.rulers import CELL, CHANCE, DOUBT, RAW, SCALES, SLOPE, Ruler, Rulers, read
from briareus.kernels import kernel
from briareus.learners.tree.grower import LEAF
from briareus.table.columns import Column

MAX_TREES = len(SCALES)
FAVOURITES = 3
# The fields of one tree's forecast for one cell. The forecast after the last number tree's is the label tree's.
MEAN, VARIANCE, TAIL, NODE = range(4)
# A plane is trusted less beyond the values seen: its error grows by this share of the distance times the slope.
EXTRAPOLATION = 0.1
# A tight rule is trusted further: by so many times its noise, a whole range away.
TIGHT_EXTRAPOLATION = 10.0
# A forecast that mostly rests on a missing cell has tails at least this heavy.
UNSURE_TAIL = 3.0
# A date up to ten years later than any seen is no error for that alone.
GRACE_DAYS = 3653
MUTE = -8.0
# The noise is never less than this share of the column's rounding step, or than float64's own rounding.
ROUNDING, EPSILON = 0.25, 1e-7


class Forest(NamedTuple):
    links: Ints
    """(nodes, 5 + FAVOURITES): left child, split column, first of `sides` or −1, first vote, number of votes,
    and the likeliest labels."""
    numbers: Floats
    """(nodes, 3 + MAX_REGRESSORS): threshold, noise, intercept and slopes; or threshold, backoff and the
    chance of label 1."""
    sides: Ints
    votes: Floats
    """(votes, 2): label and share."""
    trees: Ints
    """(columns, MAX_TREES + 1, 3 + MAX_REGRESSORS): root or −1, scale, number of regressors, regressors."""
    weights: Floats
    """(columns, MAX_TREES, 3): weight, tail, and the logarithm of the t density at 0."""
    shares: Floats
    """(columns, labels)."""
    spikes: Floats
    ends: Floats
    """(columns, scales, 2): the readings of the lowest and highest knot."""
    step: Floats
    dated: Bools
    newest: Floats
    """(columns, 2): for a date, the latest seen and the latest that a later load may well hold."""
    anchored: Bools
    """Whether a date is foreseen as another date plus some time, which holds for later loads too."""


def log_t_peak(tail: float) -> float:
    return lgamma((tail + 1) / 2) - lgamma(tail / 2) - log(tail * pi) / 2


_UNSURE_PEAK = log_t_peak(UNSURE_TAIL)


def empty_forest(columns: Sequence[Column], rulers: Sequence[Ruler], packed: Rulers) -> Forest:
    """The parts that do not depend on the trees."""
    n_columns = len(rulers)
    ends = read(packed, np.repeat(np.arange(n_columns), 2), np.column_stack(packed.span()).ravel())
    none, nothing = np.empty((0, 0), np.int64), np.empty((0, 0))
    dated, latest = np.array([column.type == "datetime" for column in columns]), packed.span()[1]
    return Forest(
        *(none, nothing, none, nothing, none, nothing, nothing),
        spikes=np.array([np.nan if ruler.spike is None else ruler.spike for ruler in rulers]),
        ends=np.ascontiguousarray(ends[:, :MAX_TREES].reshape(n_columns, 2, -1).transpose(0, 2, 1)),
        step=packed.step,
        dated=dated,
        newest=np.column_stack([latest, latest + dated * GRACE_DAYS]),
        anchored=dated,
    )


def plant(ground: Forest, checks: dict[int, Check], levels: Ints) -> Forest:
    """`ground` with the given columns' trees. `levels` counts each column's labels."""
    trees = np.full((len(levels), MAX_TREES + 1, 3 + MAX_REGRESSORS), LEAF)
    weights, shares = np.zeros((len(levels), MAX_TREES, 3)), np.zeros((len(levels), max(2, levels.max())))
    links, numbers = [np.empty((0, 5 + FAVOURITES), np.int64)], [np.empty((0, 3 + MAX_REGRESSORS))]
    sides, votes = [np.empty(0, np.int64)], [np.empty((0, 2))]
    n_nodes = n_sides = n_votes = 0

    def add(branches: Branches, noise: Floats) -> int:
        nonlocal n_nodes, n_sides
        root, size = n_nodes, len(branches.left)
        widths = np.where(np.isnan(branches.threshold), levels[branches.column], 0)
        links.append(np.zeros((size, 5 + FAVOURITES), np.int64))
        links[-1][:, 0] = np.where(branches.left == LEAF, LEAF, branches.left + root)
        links[-1][:, 1] = branches.column
        links[-1][:, 2] = np.where(widths, n_sides + np.cumsum(widths) - widths, -1)
        numbers.append(np.zeros((size, 3 + MAX_REGRESSORS)))
        numbers[-1][:, 0], numbers[-1][:, 1] = branches.threshold, noise
        sides.append(branches.sides)
        n_nodes, n_sides = root + size, n_sides + len(branches.sides)
        return root

    for column, check in checks.items():
        for place, tree in enumerate(check.numbers):
            count = len(tree.regressors)
            trees[column, place, : 3 + count] = add(tree.branches, tree.noise), tree.scale, count, *tree.regressors
            numbers[-1][:, 2 : 3 + count] = tree.planes.reshape(-1, 1 + count)
            weights[column, place] = tree.weight, tree.tail, log_t_peak(tree.tail)
        if labels := check.labels:
            trees[column, MAX_TREES, 0] = add(labels.branches, labels.backoff)
            links[-1][:, 3] = n_votes + np.cumsum(labels.vote_counts) - labels.vote_counts
            links[-1][:, 4] = labels.vote_counts
            chances = labels.chances()
            ranked = np.argsort(-chances, axis=1, kind="stable")
            links[-1][:, 5:], numbers[-1][:, 2] = ranked.take(range(FAVOURITES), axis=1, mode="clip"), chances[:, 1]
            votes.append(np.column_stack([labels.vote_labels, labels.vote_shares]))
            shares[column, : len(labels.shares)] = labels.shares
            n_votes += len(labels.vote_labels)
    return ground._replace(
        links=np.concatenate(links),
        numbers=np.concatenate(numbers),
        sides=np.concatenate(sides),
        votes=np.concatenate(votes),
        trees=trees,
        weights=weights,
        shares=shares,
        anchored=np.array([column in checks and checks[column].anchored for column in range(len(levels))]),
    )


@kernel
def foresee(forest: Forest, readings: Floats, rows: Ints, columns: Ints) -> Floats:
    """(cells, MAX_TREES + 1, 4): each tree's forecast for each of the given cells, from the rest of its row."""
    links, numbers, trees, ends = forest.links, forest.numbers, forest.trees, forest.ends
    forecasts = np.zeros((len(rows), MAX_TREES + 1, 4))
    for i in range(len(rows)):
        row, c = rows[i], columns[i]
        for t in range(MAX_TREES + 1):
            node = trees[c, t, 0]
            if node == LEAF:
                continue
            # A row stops at the node that asks about a cell it lacks, or a label never seen.
            while links[node, 0] != LEAF:
                x = readings[row, links[node, 1], CELL]
                if np.isnan(x) or (links[node, 2] >= 0 and x < 0):
                    break
                if links[node, 2] >= 0:
                    node = links[node, 0] + forest.sides[links[node, 2] + int(x)]
                else:
                    node = links[node, 0] + (x > numbers[node, 0])
            forecasts[i, t, NODE] = node - trees[c, t, 0]
            if t == MAX_TREES:
                continue
            scale, mean, variance, unknown = trees[c, t, 1], numbers[node, 2], numbers[node, 1] ** 2, 0.0
            for k in range(trees[c, t, 2]):
                other, slope = trees[c, t, 3 + k], numbers[node, 3 + k]
                value, low, high = readings[row, other, scale], ends[other, scale, 0], ends[other, scale, 1]
                if np.isnan(value):
                    mean += slope * (low + high) / 2
                    unknown += abs(slope) * (high - low) / 5
                else:
                    mean += slope * value
                    # No trend is trusted to go on in time, but for one date following another.
                    is_trend = forest.dated[other] and not (forest.anchored[c] and scale == RAW)
                    drift = min(EXTRAPOLATION * abs(slope), TIGHT_EXTRAPOLATION * numbers[node, 1] / (high - low))
                    beyond = (slope if is_trend else drift) * max(low - value, value - high, 0.0)
                    doubt = readings[row, other, DOUBT] * readings[row, other, SLOPE + scale]
                    variance += beyond**2 + (slope * doubt) ** 2
            # However little is known of the row, the cell is still checked against its own column.
            unknown = min(unknown, (ends[c, scale, 1] - ends[c, scale, 0]) / 4)
            unsure = unknown**2 > variance or links[node, 0] != LEAF
            forecasts[i, t, MEAN], forecasts[i, t, VARIANCE] = mean, variance + unknown**2
            forecasts[i, t, TAIL] = UNSURE_TAIL if unsure else forest.weights[c, t, 1]
    return forecasts


@kernel
def weigh(forest: Forest, forecasts: Floats, which: Ints, columns: Ints, readings: Floats) -> Floats:
    """The evidence against each reading, given `forecasts[which]`: log(its chance if wrong / its chance if right).

    The trees' log densities are averaged. A missing cell, or a label never seen, has no evidence: NaN.
    """
    links, trees, weights = forest.links, forest.trees, forest.weights
    evidence = np.empty(len(which))
    for i in range(len(which)):
        f, c, x = which[i], columns[i], readings[i, CELL]
        has_spike, total = not np.isnan(forest.spikes[c]), 0.0
        label = (1.0 if x == forest.spikes[c] else 0.0) if has_spike else x
        if np.isnan(x) or (trees[c, MAX_TREES, 0] != LEAF and label < 0):
            evidence[i] = np.nan
            continue
        if trees[c, MAX_TREES, 0] != LEAF:
            node, share = trees[c, MAX_TREES, 0] + int(forecasts[f, MAX_TREES, NODE]), forest.shares[c, int(label)]
            chance = forest.numbers[node, 1] * share
            for vote in range(links[node, 3], links[node, 3] + links[node, 4]):
                chance += forest.votes[vote, 1] * (forest.votes[vote, 0] == label)
            # A tree that never splits knows nothing against any label; its ties would crowd out real suspects.
            is_mute = links[trees[c, MAX_TREES, 0], 0] == LEAF and (label == 1 or not has_spike)
            total = MUTE if is_mute else np.log(share / chance)
        if trees[c, 0, 0] != LEAF and not (has_spike and label):
            chance = readings[i, CHANCE] / (forest.shares[c, 0] if has_spike else 1.0)
            for t in range(MAX_TREES):
                if trees[c, t, 0] == LEAF:
                    break
                scale, tail = trees[c, t, 1], forecasts[f, t, TAIL]
                slope = readings[i, SLOPE + scale]
                variance = forecasts[f, t, VARIANCE] + (ROUNDING * forest.step[c] * slope + EPSILON) ** 2
                misfit = np.log1p(min((readings[i, scale] - forecasts[f, t, MEAN]) ** 2 / (variance * tail), 1e300))
                peak = weights[c, t, 2] if tail == weights[c, t, 1] else _UNSURE_PEAK
                total += weights[c, t, 0] * (
                    np.log(chance / slope * np.sqrt(variance)) + (tail + 1) / 2 * misfit - peak
                )
        is_later = forest.newest[c, 0] < x <= forest.newest[c, 1]
        is_excused = is_later and (not forest.anchored[c] or forecasts[f, 0, TAIL] == UNSURE_TAIL)
        evidence[i] = min(total, 0.0) if is_excused else total
    return evidence
