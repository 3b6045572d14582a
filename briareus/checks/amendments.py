"""A robust fit takes a fee, a discount or a cap that few rows have for errors. This puts them back into a rule."""

from collections.abc import Iterable, Iterator

import numpy as np

from briareus.arrays import Bools, Floats
from briareus.checks.omens import MOST, Omens
from briareus.checks.relation import Relation, possible_rates
from briareus.table.columns import Column
from briareus.table.rows import Cells

MAX_AMENDMENTS = 6
# Any gap is some multiple of a cell, so a multiple other than ±1 needs this many rows to bear it out.
ROWS_FOR_A_MULTIPLE = 4
ROWS_FOR_A_LIMIT = 3


def amended(relation: Relation, omens: Omens, cells: Cells, columns: dict[str, Column]) -> Relation:
    """With the terms and limits that mend its exceptions, or else without the rows where an omen foretells them."""
    for _ in range(MAX_AMENDMENTS if relation.kind in ("sum", "product", "copy") else 0):
        broken = relation.broken(cells, columns)
        behind = list(omens.behind(broken, relation.columns))
        sparse = [omen.column for omen, _ in behind if columns[omen.column].type in ("continuous", "integer")]
        if longer := completed(relation, broken, sparse, cells, columns) or _limited(relation, broken, cells, columns):
            relation = longer
        elif omen := next((omen for omen, beyond_chance in behind if beyond_chance), None):
            relation = relation.without(omen)
        else:
            break
    return relation


def completed(
    relation: Relation, broken: Floats, names: Iterable[str], cells: Cells, columns: dict[str, Column]
) -> Relation | None:
    """The rule with a term for one of these columns, if that mends most of the rows that it changes."""
    for name in names:
        neutral = 1 if np.mean(cells[name] == 1) > 0.5 else 0
        changed = (np.abs(cells[name] - neutral) > 0) & ~np.isnan(broken)
        if changed.any() and broken[changed].mean() >= MOST:
            own = _with_factor(relation, name, cells) if neutral else _with_term_or_rate(relation, name, cells, changed)
            for longer in own:
                if np.mean(longer.broken(cells, columns)[changed] == 0) >= MOST:
                    return longer
    return None


def _limited(relation: Relation, broken: Floats, cells: Cells, columns: dict[str, Column]) -> Relation | None:
    """The rule with a floor or a ceiling, if the rows that it would take past one value nearly all have that value."""
    if columns[relation.columns[0]].type == "datetime":
        return None
    actual, implied = cells[relation.columns[0]], relation.implied(cells)[0]
    values, counts = np.unique(actual[broken == 1], return_counts=True)
    for limit in values[np.argsort(-counts)[:2]].tolist():
        for side, past in ("floor", implied < limit), ("ceiling", implied > limit):
            held = past & (actual == limit)
            mended, spoilt = np.count_nonzero(held & (broken == 1)), np.count_nonzero(past & ~held & (broken == 0))
            if mended >= ROWS_FOR_A_LIMIT and not spoilt and held.sum() >= MOST * np.sum(past & ~np.isnan(broken)):
                return relation.model_copy(update={side: limit})
    return None


def _with_factor(relation: Relation, name: str, cells: Cells) -> Iterator[Relation]:
    if product := _as_kind(relation, "product"):
        yield from (_with(product, name, power, cells[name]) for power in (1, -1))


def _with_term_or_rate(relation: Relation, name: str, cells: Cells, changed: Bools) -> Iterator[Relation]:
    form = _as_kind(relation, "sum") or relation.model_copy(update={"added": [*relation.added, name]})
    yield from (_with(form, name, sign, cells[name]) for sign in (1, -1))
    if product := _as_kind(relation, "product"):
        for rate in possible_rates(cells[name]):
            rated = product.model_copy(update={"rates": product.rates | {name: rate}})
            yield from _with_factor(rated, name, cells)
    if changed.sum() >= ROWS_FOR_A_MULTIPLE:
        gaps = cells[relation.columns[0]] - relation.implied(cells)[0]
        multiple = np.median(gaps[changed] / cells[name][changed])
        yield from (_with(form, name, float(f"{multiple:.{digits}g}"), cells[name]) for digits in range(1, 6))


def _with(relation: Relation, name: str, coefficient: float, cells: Floats) -> Relation:
    return relation.model_copy(
        update={
            "columns": [*relation.columns, name],
            "coefficients": [*relation.coefficients, coefficient],
            "roundings": [*relation.roundings, 0],
            "optional": relation.optional + [name] * bool(np.isnan(cells).mean() > 0.5),
        }
    )


def _as_kind(relation: Relation, kind: str) -> Relation | None:
    """A proportion can be written as a sum or as a product."""
    if relation.kind == kind:
        return relation
    if len(relation.columns) > 2:
        return None
    if relation.kind == "product":
        factor, proportion = relation.constant, relation.coefficients == [1] and not relation.rates
    else:
        factor, proportion = relation.coefficients[0], not relation.constant
    constant, coefficient = (factor, 1) if kind == "product" else (0, factor)
    changes = {"kind": kind, "constant": constant, "coefficients": [coefficient]}
    return relation.model_copy(update=changes) if proportion else None
