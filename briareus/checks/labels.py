"""Grow a tree that foresees a label."""

import numpy as np

from briareus.arrays import Floats, Ints
from briareus.checks.check import LabelTree
from briareus.checks.growing import grow_on_target
from briareus.checks.neighbours import ROWS, Neighbours
from briareus.checks.rulers import NORMAL

# The rows' worth of probability that every node gives to labels that it has not seen.
PRIOR_ROWS = 1.5


def fit_label_tree(neighbours: Neighbours, candidates: list[int], rows: Ints, labels: Ints, n_labels: int) -> LabelTree:
    """`labels` has a code for each of `rows`."""
    coding = _coding(neighbours, candidates, rows, labels, n_labels) if n_labels > 2 else np.arange(2.0)
    nodes, order, branches = grow_on_target(neighbours, candidates, rows, coding[labels])
    arranged = labels[order]
    counts = np.array(
        [
            np.bincount(arranged[start : start + size], minlength=n_labels)
            for start, size in zip(nodes.start, nodes.size, strict=True)
        ]
    )
    # One row of every label is discounted, as in Kneser-Ney smoothing, so that no cell vouches for itself.
    votes = np.maximum(counts - 1, 0)
    total = nodes.size + PRIOR_ROWS
    voters, voted = np.nonzero(votes)
    return LabelTree(
        branches=branches,
        shares=(counts[0] + 0.5) / (len(rows) + 0.5 * n_labels),
        backoff=1 - votes.sum(axis=1) / total,
        vote_counts=np.count_nonzero(votes, axis=1),
        vote_labels=voted,
        vote_shares=votes[voters, voted] / total[voters],
    )


def _coding(neighbours: Neighbours, candidates: list[int], rows: Ints, labels: Ints, n_labels: int) -> Floats:
    """A distinct number for each label, such that labels with similar rows are near each other."""
    sample, early = neighbours.sample, rows < ROWS
    profiles = [np.zeros((n_labels, 1))]
    for other in candidates:
        if sample.levels[other]:
            # Any fixed, varied number for each of the other column's labels will do.
            values = np.sqrt(2) * np.sin(2.4 * neighbours.bins[other, rows[early]])
        else:
            values = np.nan_to_num(np.clip(sample.readings[NORMAL, other, rows[early]], -3, 3))
        sums = np.bincount(labels[early], values - values.sum() / max(len(values), 1), n_labels)
        profiles.append((sums / (np.bincount(labels[early], minlength=n_labels) + 1))[:, None])
    means = np.hstack(profiles)
    direction = np.linalg.eigh((means.T * np.bincount(labels, minlength=n_labels)) @ means)[1][:, -1]
    return np.argsort(np.argsort(means @ direction, kind="stable")).astype(float)
