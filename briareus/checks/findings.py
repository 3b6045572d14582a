"""Findings: the suspect cells of some rows, from every source of evidence, in the user's terms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from briareus.arrays import Bools, Floats
from briareus.checks.checker import Checker
from briareus.checks.reasons import Explainer
from briareus.checks.relation import Relation
from briareus.checks.slips import Slip
from briareus.checks.suspects import Suspect, examine
from briareus.documents import described
from briareus.table.columns import CellValue
from briareus.table.rows import Rows

# Text where a number belongs is wrong whatever the rest of the row says.
UNREADABLE_SCORE = 99.0


@described
@dataclass(slots=True)
class Finding:
    """A cell that does not suit the rest of its row."""

    row: int
    """Counting data rows, or records, from 1."""
    line: int
    """The row number that a spreadsheet shows for the uploaded file."""
    key: str | None
    column: str
    value: CellValue | None
    expected: CellValue | None
    low: CellValue | None
    """`low` to `high` holds 99% of right values. Null for a label."""
    high: CellValue | None
    deviation: float | None
    """How far the value is from the expected one; for dates, in days."""
    score: float
    """The evidence, in powers of ten: at 6, the row is a million times likelier if this cell is wrong."""
    flagged: bool
    alternatives: list[str]
    """Other columns of the row that could as well be the wrong one."""
    slip: Slip | None
    reason: str


@dataclass(frozen=True)
class Checked:
    findings: list[Finding]
    """In the order of rows, and by score within each."""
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
    least = checker.listed_from if runners_up else checker.threshold
    scores, examined = examine(checker, rows.cells, least)
    suspects = {(suspect.row, suspect.column): suspect for suspect in examined}
    broken = [relation.broken(rows.cells, checker.by_name) for relation in checker.relations]
    for relation, flags in zip(checker.relations, broken, strict=True):
        if relation.exact and _score_of_breaking(relation) >= least and (flags == 1).any():
            suspects |= {(s.row, s.column): s for s in _rule_breakers(checker, rows, relation, flags, suspects)}
    texts = {(row - rows.start - 1, checker.places[name]): text for row, name, text in rows.unreadable.iter_rows()}
    for (row, place), value, low, high in _with_expectations(checker, rows, list(texts)):
        suspects[row, place] = Suspect(row, place, UNREADABLE_SCORE, value, low, high, slip="unreadable")

    ordered = sorted(suspects.values(), key=lambda suspect: (suspect.row, -suspect.score, suspect.column))
    for suspect in ordered:
        if not scores[suspect.row] >= suspect.score:
            scores[suspect.row] = suspect.score
    return Checked(_in_user_terms(checker, rows, ordered, broken, texts), scores, complete, broken)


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
    explainer, findings = Explainer(checker, rows.cells), []
    for suspect, line, key in zip(suspects, rows.lines[places].tolist(), keys, strict=True):
        column, text = checker.columns[suspect.column], texts.get((suspect.row, suspect.column))
        cell, is_label = rows.cells[column.name].item(suspect.row), column.type == "nominal"
        shown: Sequence[CellValue | None] = cell, suspect.expected, suspect.low, suspect.high
        if is_label:
            shown = column.value(cell), column.value(suspect.expected), None, None
        elif column.type == "datetime":
            shown = [column.value(day) for day in (cell, suspect.expected, suspect.low, suspect.high)]
        findings.append(
            Finding(
                rows.start + suspect.row + 1,
                line,
                key,
                column.name,
                shown[0] if text is None else text,
                shown[1],
                shown[2],
                shown[3],
                None if is_label or text is not None else abs(cell - suspect.expected),
                suspect.score,
                suspect.score >= checker.threshold,
                [checker.columns[other].name for other in suspect.alternatives],
                suspect.slip,
                explainer.reason(suspect, rules.get(suspect.row, ()), text),
            )
        )
    return findings
