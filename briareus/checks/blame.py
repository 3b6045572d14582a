"""Which cell of a strange row is at fault: the one whose repair best calms the whole row.

Evidence is a natural logarithm: of how many times likelier the row is if the cell is wrong than if it is right.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from briareus.arrays import Bools, Floats, Ints
from briareus.checks.clusters import Clusters
from briareus.checks.expectation import expect, favourite_labels
from briareus.checks.forest import Forest, foresee, weigh
from briareus.checks.rulers import CELL, CHANCE, DOUBT, FIELDS, NORMAL, SLOPE, Rulers, read, read_rows
from briareus.checks.slips import explain

MAX_CANDIDATES = 4
# The share of the other cells' relief that counts as evidence against a repaired number. The rest is the same
# evidence seen again.
RELIEF = 0.35
# A repair that leaves this much more evidence in the row than the best does cannot be the whole story.
INCOMPLETE = 8.0
# Another cell could as well be the wrong one if its repair leaves no more than this beyond the culprit's, and
# its evidence falls short by no more than this share.
AS_CALM, RIVAL = 2.5, 0.4
# Repairs beyond this normal score are themselves strange.
ORDINARY = 3.3
# The mixtures' tails are not fitted, so they may lead the trees by little, or else stay short of any flag.
MIXTURE_LEAD, MIXTURE_ALONE = 3.0, 10.0
# In deciding blame, the trees' evidence counts in full only up to this.
SURE = 8.0
# What a value beyond this normal score adds to its row's claim to a closer look.
EXTREME_SCORE, EXTREME = 2.8, 3.0
# A change of under about SLIGHT in normal score has its odds multiplied by as little as NEAR.
SLIGHT, NEAR = 0.5, 0.1
# The prior share of wrong cells. It sets how a culprit's rivals rank among other rows' suspects.
ERROR_RATE = 0.002


class Judged(NamedTuple):
    """Rows as the trees see them. Each array starts (rows, columns)."""

    readings: Floats
    forecasts: Floats
    evidence: Floats
    """−∞ for a cell that cannot be judged."""

    @property
    def alarm(self) -> Floats:
        """Each row's claim to a closer look. An extreme value may be a slip, which the trees alone cannot see."""
        return np.asarray((self.evidence + EXTREME * (np.abs(self.readings[:, :, NORMAL]) > EXTREME_SCORE)).max(axis=1))

    def take(self, rows: Ints) -> "Judged":
        return Judged(self.readings[rows], self.forecasts[rows], self.evidence[rows])


class Blame(NamedTuple):
    """The first two arrays have an entry for each row; the others are (rows, columns)."""

    culprit: Ints
    left: Floats
    """The evidence left in the row once its culprit is repaired."""
    evidence: Floats
    """−∞ for a cell that was no candidate."""
    alternative: Bools
    slip: Ints
    repair: Floats


class _Trials(NamedTuple):
    rows: Ints
    columns: Ints
    repairs: Floats
    doubts: Floats
    bonus: Floats
    """Evidence from the kind and size of the change."""
    slips: Ints


@dataclass(frozen=True)
class Judge:
    rulers: Rulers
    forest: Forest
    users: Bools
    """(columns, columns): whether the second column's trees use the first."""
    nominal: Bools
    can_slip: Bools
    exemptions: list[tuple[int, int, list[int]]]
    """A column, a nominal column, and those of its labels under which the first is not judged."""
    originals: Ints
    """The column that each repeats, or −1."""
    slip_odds: float
    clusters: list[Clusters]
    cluster_weights: list[Floats]
    """For each mixture, the weight of its evidence in each of its columns. The trees have the rest."""

    def judge(self, cells: Floats) -> Judged:
        readings = read_rows(self.rulers, cells)
        rows, columns = np.divmod(np.arange(cells.size), cells.shape[1])
        forecasts, evidence = self._weigh(readings, rows, columns, readings.reshape(-1, FIELDS))
        evidence = evidence.reshape(cells.shape)
        for column, other, labels in self.exemptions:
            evidence[(cells[:, other, None] == labels).any(axis=1), column] = -np.inf
        return Judged(readings, forecasts.reshape(*cells.shape, *forecasts.shape[1:]), evidence)

    def _weigh(self, readings: Floats, rows: Ints, columns: Ints, own: Floats) -> tuple[Floats, Floats]:
        forecasts = foresee(self.forest, readings, rows, columns)
        return forecasts, np.fmax(weigh(self.forest, forecasts, np.arange(len(rows)), columns, own), -np.inf)

    def _mixtures_view(self, judged: Judged) -> tuple[Floats, Floats]:
        """The mixtures' evidence against each cell, and the weight that it has beside the trees'."""
        total, weight = np.zeros((2, *judged.evidence.shape))
        for clusters, weights in zip(self.clusters, self.cluster_weights, strict=True):
            theirs = cluster_evidence(clusters, judged.readings, self.forest.spikes)
            known = ~np.isnan(theirs)
            total[:, clusters.columns] += np.where(known, weights * theirs, 0)
            weight[:, clusters.columns] += weights * known
        return total / np.maximum(weight, 1e-9), weight

    def blame(self, judged: Judged) -> Blame:
        shape, every = judged.evidence.shape, np.arange(len(judged.evidence))
        mixtures, weight = self._mixtures_view(judged)
        damped = weight * mixtures + (1 - weight) * _damped(judged.evidence)
        trials = self._trials(judged, damped)
        relief, left = self._try(judged, trials)

        at = trials.rows, trials.columns
        trees, weight = judged.evidence[at], weight[at]
        pooled = (
            weight * np.minimum(mixtures[at], np.maximum(trees + MIXTURE_LEAD, MIXTURE_ALONE)) + (1 - weight) * trees
        )
        # A label has no distance from its expected one, so all its evidence comes from the cells that it upsets.
        is_label = self.nominal[trials.columns]
        guilt = damped[at] + np.where(is_label, 1, RELIEF) * _damped(relief) + trials.bonus
        strength = pooled + np.where(is_label, relief, RELIEF * _damped(relief)) + trials.bonus

        # Of a label's several trials, the best is written last.
        order = np.argsort(guilt, kind="stable")
        at = trials.rows[order], trials.columns[order]
        grids = np.empty((5, *shape))
        grids[:] = np.array([-np.inf, -np.inf, np.inf, 0, np.nan])[:, None, None]
        grids[:, *at] = np.array([strength, guilt, left, trials.slips, trials.repairs])[:, order]
        strength, guilt, left, slip, repair = grids
        likely = guilt >= np.minimum(guilt.max(axis=1) / 2, guilt.max(axis=1) - 1)[:, None]
        complete = likely & (left <= np.where(likely, left, np.inf).min(axis=1, keepdims=True) + INCOMPLETE)
        culprit = np.where(complete, guilt, -np.inf).argmax(axis=1)
        top = every, culprit
        behind = guilt[top][:, None] - guilt
        alternative = (left <= left[top][:, None] + AS_CALM) & (behind <= np.maximum(RIVAL * guilt[top], 2)[:, None])
        alternative &= (self.users[culprit] | self.users.T[culprit]) & likely
        alternative &= (slip > 0) | (slip[top] == 0)[:, None]
        alternative[top] = False
        # A rival is weighed against being right, which now includes that the culprit explains the row.
        evidence = np.minimum(strength[top], -np.log(ERROR_RATE))[:, None] - np.abs(behind) - 1
        evidence[top] = strength[top]
        return Blame(culprit, left[top], evidence, alternative, slip.astype(np.int64), repair)

    def _trials(self, judged: Judged, evidence: Floats) -> _Trials:
        """The repairs worth trying: of each row's strangest few cells, and of the labels that they lean on."""
        fourth = np.sort(evidence, axis=1)[:, -min(MAX_CANDIDATES, evidence.shape[1])]
        candidate = evidence >= np.maximum(fourth, np.minimum(-0.5, evidence.max(axis=1)))[:, None]
        # A wrong label seldom looks strange itself; it shows in the numbers that lean on it.
        candidate |= self.nominal & self.users.T[evidence.argmax(axis=1)]
        rows, columns = np.nonzero(candidate & (evidence > -np.inf))
        forecasts, readings = judged.forecasts[rows, columns], judged.readings[rows, columns]
        repairs, low, high = expect(self.forest, self.rulers, forecasts, columns)
        bonus, slips = np.zeros(len(rows)), np.zeros(len(rows), np.int64)

        scores = read(self.rulers, columns, repairs)[:, NORMAL]
        # Real tables stray a little from their rules far more often than any t has it, and errors seldom do.
        bonus += np.log(1 + NEAR - np.exp(-np.minimum(((readings[:, NORMAL] - scores) / SLIGHT) ** 2, 50)))
        able = np.flatnonzero(self.can_slip[columns] & (readings[:, CELL] != self.forest.spikes[columns]))
        explained = explain(self.forest, self.rulers, forecasts[able], columns[able], readings[able], self.slip_odds)
        bonus[able] += explained.evidence
        slips[able], repairs[able] = explained.slip, np.where(np.isnan(explained.meant), repairs[able], explained.meant)
        trials = _Trials(rows, columns, repairs, (high - low) / 7, bonus, slips)

        labelled = np.flatnonzero(self.nominal[columns])
        if not len(labelled):
            return trials
        others = favourite_labels(self.forest, forecasts[labelled], columns[labelled])
        tried, place = np.nonzero(others != readings[labelled, CELL][:, None])
        kept = np.concatenate([labelled[tried], np.flatnonzero(~self.nominal[columns])])
        trials = _Trials._make(field[kept] for field in trials)
        trials.repairs[: len(tried)], trials.bonus[: len(tried)] = others[tried, place], 0
        return trials

    def _try(self, judged: Judged, trials: _Trials) -> tuple[Floats, Floats]:
        """How much evidence each repair takes from the other cells of its row, and how much is left there."""
        rows, columns, every = trials.rows, trials.columns, np.arange(len(trials.rows))
        repaired = judged.readings[rows]
        repaired[every, columns] = read(self.rulers, columns, trials.repairs)
        repaired[every, columns, DOUBT] = trials.doubts
        # A twin that agrees with its original would be repaired along with it.
        follows = (self.originals == columns[:, None]) & (judged.evidence[rows] < 0)
        trial, user = np.nonzero(self.users[columns] & (judged.evidence[rows] > -np.inf) & ~follows)
        before, after = judged.evidence[rows[trial], user], self._weigh(repaired, trial, user, repaired[trial, user])[1]

        relief = np.bincount(trial, _unease(before) - _unease(after), len(rows))
        left = _unease(judged.evidence).sum(axis=1)[rows] - _unease(judged.evidence[rows, columns]) - relief
        strange = np.clip((repaired[every, columns, NORMAL] ** 2 - ORDINARY**2) / 2, 0, 2 * INCOMPLETE)
        return relief.astype(float), left + strange * ~self.nominal[columns]


def _damped(evidence: Floats) -> Floats:
    """Past SURE, more evidence says more about a tree's tails than about which cell is wrong."""
    return np.asarray(np.minimum(evidence, SURE) + 2 * np.log1p(np.maximum(evidence - SURE, 0) / 2))


def cluster_evidence(clusters: Clusters, readings: Floats, spikes: Floats) -> Floats:
    """(rows, the mixture's columns). NaN in rows with a gap, and at a spike, which no smooth density can judge."""
    own = readings[:, clusters.columns]
    densities = clusters.log_densities(np.ascontiguousarray(own[:, :, clusters.scale]))
    evidence = np.log(own[:, :, CHANCE] / own[:, :, SLOPE + clusters.scale]) - densities
    return np.where(own[:, :, CELL] == spikes[clusters.columns], np.nan, evidence)


def _unease(evidence: Floats) -> Floats:
    """Evidence with its negative part smoothed away: an ordinary cell adds nothing to a row's total."""
    return np.asarray(np.maximum(evidence - 1, 0) + np.log1p(np.exp(-np.abs(evidence - 1))))
