"""Which cell of a strange row is at fault: the one whose repair best calms the whole row."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from briareus.arrays import Bools, Floats, Ints, clipped
from briareus.checks.clusters import pooled_evidence
from briareus.checks.expectation import expect, favourite_labels
from briareus.checks.forest import foresee, weigh
from briareus.checks.judge import Judge, Judged, cells_of
from briareus.checks.rulers import CELL, DOUBT, NORMAL, read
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
# The mixtures are asked about a cell with this much alarm, or within this of its row's most.
ASKED_FROM, ASKED_WITHIN = 2.0, 1.0
# A change of under about so much in rank, and in normal score, has its odds multiplied by as little as NEAR.
SLIGHT_RANK, SLIGHT_SCORE, NEAR = 0.25, 1.3, 0.1
# The prior share of wrong cells. It sets how a culprit's rivals rank among other rows' suspects.
ERROR_RATE = 0.002


class Blame(NamedTuple):
    """The first two arrays have an entry for each row; the others are (columns, rows)."""

    culprit: Ints
    left: Floats
    """The evidence left in the row once its culprit is repaired."""
    evidence: Floats
    """−∞ for a cell that was no candidate."""
    alternative: Bools
    slip: Ints
    repair: Floats

    def of_culprits(self, table: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(table[self.culprit, np.arange(len(self.culprit))])


class _Trials(NamedTuple):
    columns: Ints
    rows: Ints
    repairs: Floats
    doubts: Floats
    bonus: Floats
    """Evidence from the kind and size of the change."""
    slips: Ints


def find_blame(judge: Judge, judged: Judged) -> Blame:
    asked = judged.alarm >= np.minimum(judged.alarm.max(axis=0) - ASKED_WITHIN, ASKED_FROM)
    mixtures, say = pooled_evidence(judge.mixtures, judged.readings, judge.forest.spikes, asked)
    damped = say * mixtures + (1 - say) * _damped(judged.evidence)
    trials = _trials(judge, judged, damped)
    relief, left = _try(judge, judged, trials)

    at = trials.columns, trials.rows
    trees, say = judged.evidence[at], say[at]
    pooled = say * np.minimum(mixtures[at], np.maximum(trees + MIXTURE_LEAD, MIXTURE_ALONE)) + (1 - say) * trees
    # A label has no distance from its expected one, so all its evidence comes from the cells that it upsets.
    is_label, damped_relief = judge.nominal[trials.columns], _damped(relief)
    guilt = damped[at] + np.where(is_label, 1, RELIEF) * damped_relief + trials.bonus
    strength = pooled + np.where(is_label, relief, RELIEF * damped_relief) + trials.bonus

    # Of a label's several trials, the best is written last.
    order = np.argsort(guilt, kind="stable") if is_label.any() else slice(None)
    grids = np.empty((5, *damped.shape))
    grids[:] = np.array([-np.inf, -np.inf, np.inf, 0, np.nan])[:, None, None]
    figures = np.array([strength, guilt, left, trials.slips, trials.repairs])
    grids[:, trials.columns[order], trials.rows[order]] = figures[:, order]
    return _choose(judge.uses, *grids)


def _choose(uses: Bools, strength: Floats, guilt: Floats, left: Floats, slip: Floats, repair: Floats) -> Blame:
    """`guilt` ranks a row's cells, and `strength` is the evidence against whichever is blamed."""
    most = guilt.max(axis=0)
    likely = guilt >= np.minimum(most / 2, most - 1)
    complete = likely & (left <= np.where(likely, left, np.inf).min(axis=0) + INCOMPLETE)
    culprit = np.where(complete, guilt, -np.inf).argmax(axis=0)
    top = culprit, np.arange(len(culprit))
    behind = guilt[top] - guilt
    alternative = likely & (left <= left[top] + AS_CALM) & (behind <= np.maximum(RIVAL * guilt[top], 2))
    alternative &= (uses[culprit].T | uses[:, culprit]) & ((slip > 0) | (slip[top] == 0))
    alternative[top] = False
    # A rival is weighed against being right, which now includes that the culprit explains the row.
    evidence = np.minimum(strength[top], -np.log(ERROR_RATE)) - np.abs(behind) - 1
    evidence[top] = strength[top]
    return Blame(culprit, left[top], evidence, alternative, slip.astype(np.int64), repair)


def _trials(judge: Judge, judged: Judged, evidence: Floats) -> _Trials:
    """The repairs worth trying: of each row's strangest few cells, and of the labels that they lean on."""
    forest, rulers = judge.forest, judge.rulers
    ranked = np.sort(evidence, axis=0)[-MAX_CANDIDATES:]
    candidate = evidence >= np.maximum(ranked[0], np.minimum(-0.5, ranked[-1]))
    if judge.nominal.any():
        # A wrong label seldom looks strange itself; it shows in the numbers that lean on it.
        candidate |= (judge.nominal & judge.uses[evidence.argmax(axis=0)]).T
    columns, rows = np.divmod(np.flatnonzero(candidate & (evidence > -np.inf)), evidence.shape[1])
    forecasts, readings = cells_of(judged.forecasts, columns, rows), cells_of(judged.readings, columns, rows)
    repairs, low, high = expected = expect(forest, rulers, forecasts, columns)

    was, now = readings[NORMAL], read(rulers, columns, repairs)[NORMAL]
    change = ((ndtr(was) - ndtr(now)) / SLIGHT_RANK) ** 2 + ((was - now) / SLIGHT_SCORE) ** 2
    # Real tables stray a little from their rules far more often than any t has it, and errors seldom do.
    odds = 1 + NEAR - np.exp(-(np.minimum(change, 7) ** 2))
    explained = explain(judge, forecasts, columns, readings, expected)
    repairs = np.where(np.isnan(explained.meant), repairs, explained.meant)
    trials = _Trials(columns, rows, repairs, (high - low) / 7, np.log(odds + explained.odds), explained.slip)

    labelled = np.flatnonzero(judge.nominal[columns])
    if not len(labelled):
        return trials
    others = favourite_labels(forest, forecasts[:, :, labelled], columns[labelled])
    tried, place = np.nonzero(others != readings[CELL, labelled, None])
    kept = np.concatenate([labelled[tried], np.flatnonzero(~judge.nominal[columns])])
    trials = _Trials._make(field[kept] for field in trials)
    trials.repairs[: len(tried)], trials.bonus[: len(tried)] = others[tried, place], 0
    return trials


def _try(judge: Judge, judged: Judged, trials: _Trials) -> tuple[Floats, Floats]:
    """How much evidence each repair takes from the other cells of its row, and how much is left there."""
    columns, rows, count = trials.columns, trials.rows, len(trials.rows)
    repairs = read(judge.rulers, columns, trials.repairs)
    repairs[DOUBT] = trials.doubts
    repaired, before = judged.readings.take(rows, axis=2), judged.evidence.take(rows, axis=1)
    repaired[:, columns, np.arange(count)] = repairs
    # A twin that agrees with its original would be repaired along with it.
    follows = (judge.originals[:, None] == columns) & (before < 0)
    user, trial = np.divmod(np.flatnonzero(judge.uses.take(columns, axis=1) & (before > -np.inf) & ~follows), count)
    forecasts = foresee(judge.forest, repaired, user, trial)
    after = weigh(judge.forest, forecasts, user, cells_of(repaired, user, trial))

    unease = _unease(judged.evidence)
    relief = np.bincount(trial, unease[user, rows[trial]] - _unease(after), count).astype(float)
    # A running sum adds in the same order however many rows there are.
    left = unease.cumsum(axis=0)[-1, rows] - unease[columns, rows] - relief
    strange = clipped((repairs[NORMAL] ** 2 - ORDINARY**2) / 2, 0, 2 * INCOMPLETE)
    return relief, left + strange * ~judge.nominal[columns]


def _damped(evidence: Floats) -> Floats:
    """Past SURE, more evidence says more about a tree's tails than about which cell is wrong."""
    return np.asarray(np.minimum(evidence, SURE) + 2 * np.log1p(np.maximum(evidence - SURE, 0) / 2))


def _unease(evidence: Floats) -> Floats:
    """Evidence with its negative part smoothed away: an ordinary cell adds nothing to a row's total."""
    return np.asarray(np.maximum(evidence - 1, 0) + np.log1p(np.exp(-np.abs(evidence - 1))))
