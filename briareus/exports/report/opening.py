"""The few plain sentences that the report opens with."""

from collections import Counter
from collections.abc import Iterator, Sequence

from briareus import words
from briareus.checks.report import RelationReport
from briareus.exports.report.models import Portrait
from briareus.results import Results, Summary

# A model that removes less of the error than this is not said to predict its column.
MIN_SKILL = 0.25
NAMED_RULES, NAMED_MODELS = 2, 3


def headline(summary: Summary) -> str:
    if summary.verdict:
        return {"pass": "This table passes", "warn": "This table passes, with a warning", "fail": "This table fails"}[
            summary.verdict
        ]
    if summary.flagged_rows is None:
        return "No cells were checked"
    cells = sum(summary.flagged_cells.values())
    return f"{words.count(cells, 'cell')} {'looks' if cells == 1 else 'look'} wrong" if cells else "No cell looks wrong"


def sentences(results: Results, portraits: Sequence[Portrait], has_rows: bool) -> dict[str, str]:
    """Each paragraph, by its title."""
    return {
        "What is suspect": " ".join(_suspect(results.summary, has_rows)),
        "What predicts what": " ".join(_predictions(results, portraits)),
        "What was not checked": " ".join(_unchecked(results)) or "Nothing: every cell of every row was checked.",
    }


def exact_first(results: Results) -> list[RelationReport]:
    return sorted(results.relations, key=lambda relation: not relation.exact)


def _suspect(summary: Summary, has_rows: bool) -> Iterator[str]:
    if summary.flagged_rows is None:
        yield "This job was run with the checks turned off, so it names no suspect cells."
    elif not summary.checked_rows + summary.partly_checked_rows:
        yield "No row could be checked."
    elif not summary.flagged_rows:
        yield "No cell is far enough from what the rest of its row suggests to be flagged."
    else:
        has = "has" if summary.flagged_rows == 1 else "have"
        share = words.number(100 * summary.flagged_rows / summary.rows, 2)
        yield f"{summary.flagged_rows:,} of {words.count(summary.rows, 'row')} ({share}%) {has} a suspect cell."
        counts = Counter(summary.flagged_cells).most_common()
        named = words.listing([f"{name} ({count:,})" for name, count in counts[:3]])
        if len(counts) == 1:
            yield f"{'It is' if counts[0][1] == 1 else 'All are'} in the column {counts[0][0]}."
        else:
            yield f"They are in {named}." if len(counts) <= 3 else f"The columns with the most are {named}."
    if not has_rows:
        yield "The table was deleted, or the model was imported without it, so this report shows no rows."


def _predictions(results: Results, portraits: Sequence[Portrait]) -> Iterator[str]:
    rules = [_unbroken(relation.text) for relation in exact_first(results)]
    if rules:
        follows = "The table should follow" if results.summary.verdict else "The table follows"
        if len(rules) > NAMED_RULES:
            yield f"{follows} {len(rules):,} rules, such as {rules[0]}."
        else:
            yield f"{follows} {'one rule' if len(rules) == 1 else 'these rules'}: {'; '.join(rules)}."
    good = sorted((p for p in portraits if p.pulls and (p.skill or 0) >= MIN_SKILL), key=lambda p: -(p.skill or 0))
    if good:
        claims = [f"{p.model.column} from {words.listing(p.notable, most=4)}" for p in good[:NAMED_MODELS]]
        more = len(good[NAMED_MODELS:])
        rest = f"; and {words.count(more, 'more column')}" if more else ""
        yield f"Models predict {'; '.join(claims)}{rest}."
    if not portraits:
        yield "No column was modelled from the others."
    elif not results.summary.rows:
        yield "There are no rows to try the models on."
    elif not good:
        yield "No model does much better than guessing its column’s usual value."


def _unbroken(formula: str) -> str:
    """A short formula reads best on one line."""
    return formula.replace(" ", "\N{NO-BREAK SPACE}") if len(formula) <= 30 else formula


def _unchecked(results: Results) -> Iterator[str]:
    summary = results.summary
    if summary.flagged_rows is None:
        yield "Any cell, since the checks were off."
        return
    if not summary.rows:
        yield "The table has no rows."
    if key := next((column.name for column in results.columns if column.role == "key"), None):
        yield f"The key column, {key}."
    if aside := [column.name for column in results.columns if column.role == "ignore"]:
        yield f"{words.count(len(aside), 'column')} set aside: {words.listing(aside)}."
    if summary.partly_checked_rows:
        yield f"Cells that are empty, unreadable or a new label, in {words.count(summary.partly_checked_rows, 'row')}."
    if summary.unchecked_rows:
        yield f"{words.count(summary.unchecked_rows, 'row')} with no cell that could be judged."
    yield from (notice.message for notice in results.notices if notice.code in ("few_rows", "checked_alone"))
