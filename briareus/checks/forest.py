"""Every column's trees in a few arrays, and the kernels that judge cells by them."""

from collections.abc import Sequence
from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.checks.check import MAX_REGRESSORS, Branches, Check
from briareus.checks.clocks import GRACE_DAYS
from briareus.checks.rulers import CELL, CHANCE, DOUBT, RAW, SCALES, SLOPE, Ruler, Rulers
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
# The evidence against any label of a column that no other tells.
MUTE = -8.0
# The noise is never less than this share of the column's rounding step, or than float64's own rounding.
ROUNDING, EPSILON = 0.25, 1e-7
# Up to so many cells of a column go down a tree together, a level at a time, so that none waits for another's loads.
RUN = 512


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
    """(scales, columns, 2): the readings of the lowest and highest knot."""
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
    ends = packed.read_table(np.column_stack([packed.low, packed.high]))
    none, nothing = np.empty((0, 0), np.int64), np.empty((0, 0))
    dated = np.array([column.type == "datetime" for column in columns])
    return Forest(
        *(none, nothing, none, nothing, none, nothing, nothing),
        spikes=np.array([np.nan if ruler.spike is None else ruler.spike for ruler in rulers]),
        ends=ends[: len(SCALES)],
        step=packed.step,
        dated=dated,
        newest=np.column_stack([packed.high, packed.high + dated * GRACE_DAYS]),
        anchored=dated,
    )


def plant(ground: Forest, checks: dict[int, Check], levels: Ints) -> Forest:
    """`ground` with the given columns' trees. `levels` counts each column's labels."""
    trees = np.full((len(levels), MAX_TREES + 1, 3 + MAX_REGRESSORS), LEAF)
    weights, shares = np.zeros((len(levels), MAX_TREES, 3)), np.zeros((len(levels), max(2, levels.max())))
    links, numbers = [np.empty((0, 5 + FAVOURITES), np.int64)], [np.empty((0, 3 + MAX_REGRESSORS))]
    sides, votes = [np.empty(0, np.int64)], [np.empty((0, 2))]
    anchored = np.zeros(len(levels), bool)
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
        anchored[column] = check.anchored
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
        anchored=anchored,
    )


@kernel
def foresee(forest: Forest, readings: Floats, columns: Ints, rows: Ints) -> Floats:
    """(4, MAX_TREES + 1, cells): each tree's forecast for each of the given cells, from the rest of its row.

    It is quickest where the cells of a column come together.
    """
    links, numbers, sides, trees, ends = forest.links, forest.numbers, forest.sides, forest.trees, forest.ends
    dated, newest, anchored, weights = forest.dated, forest.newest, forest.anchored, forest.weights
    forecasts = np.zeros((4, MAX_TREES + 1, len(rows)))
    nodes, moving, unknown = np.empty(RUN, np.uint64), np.empty(RUN, np.uint64), np.empty(RUN)
    first = 0
    while first < len(rows):
        c, size = columns[first], 1
        while size < min(RUN, len(rows) - first) and columns[first + size] == c:
            size += 1
        run = rows[first : first + size].view(np.uint64)
        for t in range(MAX_TREES + 1):
            root, scale = trees[c, t, 0], trees[c, t, 1]
            if root == LEAF:
                continue
            for i in range(size):
                nodes[i], moving[i], unknown[i] = root, i, 0.0
            count = size if links[root, 0] != LEAF else 0
            while count:
                before, count = count, 0
                for m in range(before):
                    at = moving[m]
                    node = nodes[at]
                    asked = np.uint64(links[node, 1])
                    x = readings[CELL, asked, run[at]]
                    # A row stops at the node that asks about a cell it lacks, a label never seen, or a later date.
                    if np.isnan(x) or (links[node, 2] >= 0 and x < 0) or (dated[asked] and x > newest[asked, 0]):
                        continue
                    side = sides[links[node, 2] + int(x)] if links[node, 2] >= 0 else int(x > numbers[node, 0])
                    nodes[at], moving[np.uint64(count)] = links[node, 0] + side, at
                    count += links[nodes[at], 0] != LEAF
            for i in range(size):
                forecasts[NODE, t, np.uint64(first + i)] = np.int64(nodes[i]) - root
            if t == MAX_TREES:
                continue

            mean, variance = forecasts[MEAN, t, first : first + size], forecasts[VARIANCE, t, first : first + size]
            for i in range(size):
                mean[i], variance[i] = numbers[nodes[i], 2], numbers[nodes[i], 1] ** 2
            for k in range(trees[c, t, 2]):
                other = np.uint64(trees[c, t, 3 + k])
                low, high = ends[scale, other, 0], ends[scale, other, 1]
                # No trend is trusted to go on in time, but for one date following another.
                is_trend = dated[other] and not (anchored[c] and scale == RAW)
                for i in range(size):
                    value, slope = readings[scale, other, run[i]], numbers[nodes[i], 3 + k]
                    if not low <= value <= high:
                        if np.isnan(value):
                            value = (low + high) / 2
                            unknown[i] += abs(slope) * (high - low) / 5
                        tight = TIGHT_EXTRAPOLATION * numbers[nodes[i], 1] / (high - low)
                        drift = slope if is_trend else min(EXTRAPOLATION * abs(slope), tight)
                        variance[i] += (drift * max(low - value, value - high, 0.0)) ** 2
                    mean[i] += slope * value
                    if readings[DOUBT, other, run[i]] > 0:
                        doubt = readings[DOUBT, other, run[i]] * readings[SLOPE + scale, other, run[i]]
                        variance[i] += (slope * doubt) ** 2
            # However little is known of the row, the cell is still checked against its own column.
            widest, tail = (ends[scale, c, 1] - ends[scale, c, 0]) / 4, weights[c, t, 1]
            middle = (ends[scale, c, 0] + ends[scale, c, 1]) / 2
            for i in range(size):
                if unknown[i] > widest:
                    # Steep slopes that cancel throw the plane far off when one of their cells is missing.
                    mean[i] = middle + (mean[i] - middle) * (widest / unknown[i]) ** 2
                added = min(unknown[i], widest) ** 2
                unsure = added > variance[i] or links[nodes[i], 0] != LEAF
                forecasts[TAIL, t, np.uint64(first + i)] = UNSURE_TAIL if unsure else tail
                variance[i] += added
        first += size
    return forecasts


@kernel
def weigh(forest: Forest, forecasts: Floats, columns: Ints, readings: Floats) -> Floats:
    """The evidence against each reading, given its forecast: log(its chance if wrong / its chance if right).

    The trees' log densities are averaged. A missing cell, or a label never seen, cannot be judged, and has −∞.
    """
    links, numbers, _, votes, trees, weights, shares, spikes, _, steps, _, newest, anchored = forest
    evidence = np.empty(len(columns))
    for i in range(len(columns)):
        c, x = np.uint64(columns[i]), readings[CELL, i]
        has_spike, root, total = not np.isnan(spikes[c]), trees[c, MAX_TREES, 0], 0.0
        label = (1.0 if x == spikes[c] else 0.0) if has_spike else x
        if np.isnan(x) or (root != LEAF and label < 0):
            evidence[i] = -np.inf
            continue
        if root != LEAF:
            node, share = root + int(forecasts[NODE, MAX_TREES, i]), shares[c, int(label)]
            chance = numbers[node, 1] * share
            for vote in range(links[node, 3], links[node, 3] + links[node, 4]):
                chance += votes[vote, 1] * (votes[vote, 0] == label)
            # A tree that never splits knows nothing against any label; its ties would crowd out real suspects.
            is_mute = links[root, 0] == LEAF and (label == 1 or not has_spike)
            total = MUTE if is_mute else np.log(share / chance)
        if trees[c, 0, 0] != LEAF and not (has_spike and label):
            chance = readings[CHANCE, i] / shares[c, 0] if has_spike else readings[CHANCE, i]
            for t in range(MAX_TREES):
                if trees[c, t, 0] == LEAF:
                    break
                scale, tail = np.uint64(trees[c, t, 1]), forecasts[TAIL, t, i]
                slope = readings[np.uint64(SLOPE) + scale, i]
                variance = forecasts[VARIANCE, t, i] + (ROUNDING * steps[c] * slope + EPSILON) ** 2
                misfit = min((readings[scale, i] - forecasts[MEAN, t, i]) ** 2 / (variance * tail), 1e300)
                peak = weights[c, t, 2] if tail == weights[c, t, 1] else _UNSURE_PEAK
                width = np.log(chance / slope * np.sqrt(variance))
                total += weights[c, t, 0] * (width + (tail + 1) / 2 * np.log(1 + misfit) - peak)
        is_later = newest[c, 0] < x <= newest[c, 1]
        is_excused = is_later and (not anchored[c] or forecasts[TAIL, 0, i] == UNSURE_TAIL)
        evidence[i] = -np.inf if np.isnan(total) else min(total, 0.0) if is_excused else total
    return evidence
