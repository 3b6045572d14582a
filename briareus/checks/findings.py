"""Findings: the suspect cells of some rows, from every source of evidence, in the user's terms."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from briareus.arrays import Bools, Floats
from briareus.checks.checker import Checker
from briareus.checks.rare_cases import without_rare_cases
from briareus.checks.reasons import Finding, worded
from briareus.checks.relation import Relation
from briareus.checks.runners_up import RunnersUp
from briareus.checks.suspects import Suspect, examine
from briareus.table.rows import Rows

# Text where a number belongs is wrong whatever the rest of the row says.
UNREADABLE_SCORE = 99.0


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]
    """Of the rows that are flagged or break a rule, in order, and by score within each."""
    runners_up: RunnersUp | None
    """Of the other rows, if any."""
    scores: Floats
    """Of each row; NaN if none of its cells could be checked."""
    complete: Bools
    """Whether every cell of the row was checked."""
    broken: list[Floats]
    """For each relation, as `Relation.broken` gives it."""


def check_rows(checker: Checker, rows: Rows, runners_up: bool = True) -> Checked:
    complete = np.ones(len(rows), bool)
    for column in checker.columns:
        complete &= rows.cells[column.name] >= (0 if column.nominal else -np.inf)
    rows = replace(rows, cells=checker.clocks.without_later_counters(rows.cells))
    broken = [relation.broken(rows.cells, checker.by_name) for relation in checker.relations]
    texts = {(row - rows.start - 1, checker.places[name]): text for row, name, text in rows.unreadable.iter_rows()}
    eventful = np.zeros(len(rows), bool)
    eventful[[row for row, _ in texts]] = True
    for flags in broken:
        eventful |= flags == 1
    least = checker.listed_from if runners_up else checker.threshold
    scores, examined, quiet = examine(checker, without_rare_cases(checker, rows.cells, broken), least, eventful)
    suspects = {(suspect.row, suspect.column): suspect for suspect in examined}
    for relation, flags in zip(checker.relations, broken, strict=True):
        if relation.exact and _score_of_breaking(relation) >= least and (flags == 1).any():
            suspects |= {(s.row, s.column): s for s in _rule_breakers(checker, rows, relation, flags, suspects)}
    for (row, place), value, low, high in _with_expectations(checker, rows, list(texts)):
        suspects[row, place] = Suspect(row, place, UNREADABLE_SCORE, value, low, high, slip="unreadable")

    ordered = sorted(suspects.values(), key=lambda suspect: (suspect.row, -suspect.score, suspect.column))
    for suspect in ordered:
        if not scores[suspect.row] >= suspect.score:
            scores[suspect.row] = suspect.score
    findings = _in_user_terms(checker, rows, ordered, broken, texts)
    return Checked(findings, RunnersUp.of(checker, rows, quiet) if len(quiet) else None, scores, complete, broken)


def _score_of_breaking(relation: Relation) -> float:
    """A rule with few exceptions in many rows is likely meant to have none: the odds go as their square."""
    return float(1 + 2 * np.log10(max(relation.rows, 1) / max(relation.rows - relation.obeying, 1)))


def _rule_breakers(
    checker: Checker, rows: Rows, relation: Relation, broken: Floats, suspects: dict[tuple[int, int], Suspect]
) -> Iterator[Suspect]:
    """A suspect for each row that breaks an exact rule, unless the trees have as much against one of its cells.

    Trees allow for a little noise everywhere, and know nothing of order, so they pass some such rows.
    """
    score, members = _score_of_breaking(relation), [checker.places[name] for name in relation.columns]
    # A wrong label can put a row under another category's rule.
    involved = members + ([checker.places[relation.within.column]] if relation.within else [])
    cells = []
    for row in np.flatnonzero(broken == 1).tolist():
        listed = [suspects[row, column] for column in involved if (row, column) in suspects]
        if all(suspect.score < min(score, checker.threshold) for suspect in listed):
            sure = [s.column for s in listed if not s.alternatives and s.score >= checker.threshold / 2]
            cells.append((row, sure[0] if sure else members[0]))
    step = checker.columns[members[0]].step
    implied = relation.implied({name: rows.cells[name][[row for row, _ in cells]] for name in relation.columns})[0]
    for ((row, column), expected, low, high), value in zip(
        _with_expectations(checker, rows, cells), implied.tolist(), strict=True
    ):
        if column == members[0] and relation.kind == "order":
            expected, low, high = max(expected, value), max(low, value), max(high, value)
        elif column == members[0]:
            expected = low = high = float(f"{round(value / step) * step if step else value:.15g}")
        yield Suspect(row, column, score, expected, low, high, tuple(other for other in members if other != column))


def _with_expectations(
    checker: Checker, rows: Rows, cells: list[tuple[int, int]]
) -> Iterator[tuple[tuple[int, int], float, float, float]]:
    if not cells:
        return iter(())
    value, low, high = checker.expectations(rows.cells, *np.array(cells).T.copy())
    return zip(cells, value.tolist(), low.tolist(), high.tolist(), strict=True)


def _in_user_terms(
    checker: Checker, rows: Rows, suspects: list[Suspect], broken: list[Floats], texts: dict[tuple[int, int], str]
) -> list[Finding]:
    if not suspects:
        return []
    places = np.array([suspect.row for suspect in suspects])
    keys = [None] * len(places) if rows.keys is None else rows.keys.gather(places).to_list()
    rules = defaultdict(list)
    for relation, flags in zip(checker.relations, broken, strict=True):
        for row in np.unique(places[flags[places] == 1]).tolist():
            rules[row].append(relation)
    findings = []
    for suspect, line, key in zip(suspects, rows.lines[places].tolist(), keys, strict=True):
        quoted = suspect.column, *checker.checks[suspect.column].given
        cell, *given = (rows.cells[checker.columns[place].name].item(suspect.row) for place in quoted)
        amiss = rules.get(suspect.row, ()), texts.get((suspect.row, suspect.column))
        findings.append(worded(checker, suspect, rows.start + suspect.row + 1, line, key, cell, given, *amiss))
    return findings
