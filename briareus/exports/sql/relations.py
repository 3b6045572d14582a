"""`Relation.implied` and `Relation.broken`."""

import math

from briareus.checks.relation import Omen, Relation
from briareus.exports.sql import cells
from briareus.exports.sql.syntax import Expression, among, clamp, literal, number, weighted_sum
from briareus.table.columns import Column

# PostgreSQL raises an error on overflow and underflow, so a product's logarithm is held within this.
_LOG_LIMIT = -math.log(cells.SMALLEST)


def expected(relation: Relation, columns: dict[str, Column]) -> str:
    """What the relation makes its first column; null where it does not apply."""
    sql, target = Expression(), columns[relation.columns[0]]
    others = _terms(sql, relation, columns)
    if relation.kind == "lookup":
        value = result = _looked_up(sql, relation, columns, others[0], list(map(literal, target.levels)))
    else:
        value = _amended(relation, others, _implied(sql, relation, others))
        result = cells.in_user_terms(target, value)
    return _where(sql, relation, columns, f"{value} IS NOT NULL", result)


def holds(relation: Relation, columns: dict[str, Column]) -> str:
    """Whether a row obeys the relation; null where it does not apply."""
    sql, target = Expression(), columns[relation.columns[0]]
    actual, others = cells.cell(sql, target), _terms(sql, relation, columns)
    if relation.kind == "lookup":
        keys = [cells.key(target, label) for label in target.levels]
        value = _looked_up(sql, relation, columns, others[0], keys)
        return _where(sql, relation, columns, among(actual, keys), f"{actual} = {value}")
    value = _amended(relation, others, core := _implied(sql, relation, others))
    gap = f"{value} - {actual}" if relation.kind == "order" else f"abs({actual} - {value})"
    tolerance = weighted_sum(relation.tolerance, [(relation.relative_tolerance, f"abs({core})")])
    # The slack is null if a rounded factor is zero, and then any gap passes.
    within = f"({gap} > {tolerance} + {_slack(relation, others, core)}) IS NOT TRUE"
    return _where(sql, relation, columns, f"{actual} IS NOT NULL AND {value} IS NOT NULL", within)


def _terms(sql: Expression, relation: Relation, columns: dict[str, Column]) -> list[str]:
    def term(name: str) -> str:
        cell = cells.cell(sql, columns[name])
        cell = f"coalesce({cell}, 0)" if name in relation.optional else cell
        return f"({weighted_sum(1, [(relation.rates[name], cell)])})" if name in relation.rates else cell

    return [term(name) for name in relation.columns[1:]]


def _amended(relation: Relation, others: list[str], value: str) -> str:
    if added := relation.split(others)[1]:
        value = f"({value} + ({weighted_sum(0, added)}))"
    for past, limit in ("<", relation.floor), (">", relation.ceiling):
        if limit is not None:
            value = f"CASE WHEN {value} {past} {number(limit)} THEN {number(limit)} ELSE {value} END"
    return value


def _where(sql: Expression, relation: Relation, columns: dict[str, Column], applies: str, result: str) -> str:
    if relation.within:
        category = columns[relation.within.column]
        applies += f" AND {cells.cell(sql, category)} = {cells.key(category, relation.within.label)}"
    for omen in relation.unless:
        applies += f" AND ({_shows(sql, omen, columns[omen.column])}) IS NOT TRUE"
    return sql.giving(f"CASE WHEN {applies} THEN {result} END")


def _shows(sql: Expression, omen: Omen, column: Column) -> str:
    cell = cells.cell(sql, column)
    if omen.label is not None:
        return f"{cell} = {cells.key(column, omen.label)}"
    if omen.number is not None:
        return f"{cell} = {number(omen.number)}"
    return f"{cell} IS NOT NULL" if omen.usual is None else f"{cell} <> {number(omen.usual)}"


def _looked_up(sql: Expression, relation: Relation, columns: dict[str, Column], cell: str, results: list[str]) -> str:
    source = columns[relation.columns[1]]
    choices = (
        f"WHEN {cells.key(source, label)} THEN {results[int(code)] if code >= 0 else 'NULL'}"
        for label, code in zip(source.levels, relation.coefficients, strict=True)
    )
    return sql.let("rules", f"CASE {cell} {' '.join(choices)} END")


def _implied(sql: Expression, relation: Relation, others: list[str]) -> str:
    terms = relation.split(others)[0]
    others = [x for _, x in terms]
    if relation.kind != "product":
        return sql.let("rules", weighted_sum(relation.constant, terms))
    undefined = [f"{x} IS NULL" for x in others]
    undefined += [f"{x} = 0" for power, x in terms if power < 0] + [f"{x} < 0" for power, x in terms if power % 1]
    logs = [(power, f"ln(abs({x}))") for power, x in terms]
    log_constant = math.log(abs(relation.constant) or cells.SMALLEST)
    reach = weighted_sum(abs(log_constant), [(abs(power), f"abs({log})") for power, log in logs])
    factors = [x if power == 1 else f"power({x}, {number(power)})" for power, x in terms]
    signs = [f"sign({number(relation.constant)})", *(f"sign({x})" for power, x in terms if power % 2 == 1)]
    return sql.let(
        "rules",
        f"CASE WHEN {' OR '.join(undefined)} THEN NULL\n"
        f"WHEN {among('0', others)} THEN 0\n"
        f"WHEN {reach} < {number(_LOG_LIMIT)} THEN {' * '.join([number(relation.constant), *factors])}\n"
        f"ELSE {' * '.join(signs)} * exp({clamp(weighted_sum(log_constant, logs), -_LOG_LIMIT, _LOG_LIMIT)}) END",
    )


def _slack(relation: Relation, others: list[str], value: str) -> str:
    """How far the rounding of the other cells can move the value."""
    rounded = [(abs(c) * r, x) for c, r, x in zip(relation.coefficients, relation.roundings, others, strict=True) if r]
    if relation.kind != "product" or not rounded:
        return number(sum(slack for slack, _ in rounded))
    shares = " + ".join(f"{number(slack)} / nullif(abs({x}), 0)" for slack, x in rounded)
    return f"CASE WHEN {shares} > {1 / cells.SMALLEST} THEN NULL ELSE ({shares}) * abs({value}) END"
