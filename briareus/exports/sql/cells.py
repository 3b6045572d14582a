"""From the user's columns to cells, as `briareus.table.cells` reads them, and back. A missing cell is null."""

import sys
import unicodedata
from collections.abc import Iterable
from functools import cache

from briareus.exports.sql.syntax import Expression, among, clamp, identifier, literal, number
from briareus.table.cells.labels import NO_LABEL, folded
from briareus.table.cells.numbers import LARGEST
from briareus.table.cells.values import coded_values
from briareus.table.columns import FIRST_DAY, LAST_DAY, SECONDS_A_DAY, Column

# PostgreSQL raises an error where a product underflows, so nothing but zero is let nearer to zero than this.
SMALLEST = 1e-150

_TRAILING_ZEROS = "'^(-?[0-9]+)(?:[.]0+|([.][0-9]*[1-9])0+)$', " + literal(r"\1\2")


def cell(sql: Expression, column: Column) -> str:
    """A double, with dates as days since 1970; or a label, spelt as `key` spells it."""
    return sql.let("cells", _label(sql, column) if column.nominal else _number(sql, column))


def key(column: Column, label: str) -> str:
    return literal(label if column.exact_labels else folded(label))


def in_user_terms(column: Column, value: str) -> str:
    """A number that is not null, as a date or a timestamp if the column holds those."""
    if column.type != "datetime":
        return f"({value})::float8"
    days = f"{clamp(value, FIRST_DAY, LAST_DAY)}::float8"
    if column.step >= 1:
        return f"DATE '1970-01-01' + round({days})::integer"
    return f"TIMESTAMP '1970-01-01' + make_interval(secs => round({days} * {SECONDS_A_DAY}))"


def _number(sql: Expression, column: Column) -> str:
    # By way of text, a `real` keeps the digits that an export shows, and 20260131 is a date.
    name = identifier(column.name)
    if column.type == "datetime":
        given = sql.let(
            "given",
            f"CASE WHEN pg_typeof({name}) = 'timestamptz'::regtype THEN extract(epoch FROM {name}::text::timestamptz) "
            f"ELSE extract(epoch FROM {name}::text::timestamp) END",
        )
        value = f"{given}::float8 / {SECONDS_A_DAY}"
    else:
        given = sql.let("given", f"{name}::text::numeric")
        value = f"{given}::float8"
    for code in coded_values(column):
        value = f"nullif({value}, {number(code)})"
    return (
        f"CASE WHEN {given} <> 0 AND abs({given}) < {SMALLEST} THEN sign({given}) * {SMALLEST} "
        f"WHEN abs({given}) <= {LARGEST} THEN {value} END"
    )


def _label(sql: Expression, column: Column) -> str:
    text = f'{identifier(column.name)}::text COLLATE "C"'
    codes, known = set(map(folded, column.missing_codes)), set(map(folded, column.levels))
    plain = sql.let("given", _folded(text, codes | known | NO_LABEL))
    if not column.exact_labels:
        return f"CASE WHEN NOT {among(plain, map(literal, sorted(codes | (NO_LABEL - known))))} THEN {plain} END"
    exact = sql.let("given", text)
    kept = among(exact, (literal(label) for label in column.levels if folded(label) in NO_LABEL - codes))
    return f"CASE WHEN {kept} OR NOT {among(plain, map(literal, sorted(codes | NO_LABEL)))} THEN {exact} END"


def _folded(text: str, labels: Iterable[str]) -> str:
    """As `folded`, wherever that gives one of `labels`. The letters are listed since `lower` varies by locale."""
    alphabet = {" ", *"".join(labels)}
    folds = {old: new for old, new in _folds().items() if alphabet.issuperset(new)}
    single = {old: new for old, new in folds.items() if len(new) == 1}
    text = f"translate(normalize({text}, NFKC), {literal(''.join(single))}, {literal(''.join(single.values()))})"
    for old in sorted(folds.keys() - single.keys()):
        text = f"replace({text}, {literal(old)}, {literal(folds[old])})"
    return f"regexp_replace(btrim(regexp_replace({text}, '  +', ' ', 'g')), {_TRAILING_ZEROS})"


@cache
def _folds() -> dict[str, str]:
    """What becomes of each character that folding changes and normalising does not."""
    folds = ((c, " " if c.isspace() else c.casefold()) for c in map(chr, range(sys.maxunicode + 1)))
    return {old: new for old, new in folds if old != new and unicodedata.is_normalized("NFKC", old)}
