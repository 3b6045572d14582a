"""Find each column's relations, and then keep the simplest set that says it all."""

from collections.abc import Iterator, Sequence

import numpy as np

from briareus.arrays import Ints
from briareus.checks.amendments import amended
from briareus.checks.check import Check
from briareus.checks.identities import MIN_SHARE, IdentitySearch
from briareus.checks.neighbours import Neighbours
from briareus.checks.relation import Omen, Relation, Within
from briareus.checks.sample import CheckSample
from briareus.learners.tree.grower import LEAF
from briareus.table.columns import Column
from briareus.table.rows import Cells

# Identities are sought only for columns that a tree foresees to within this share of their range.
# A leaf's noise is drawn toward its parent's, so a split on a sparse column hides how exact the other rows are.
WORTH_SEARCHING, AFTER_A_SPARSE_SPLIT = 0.012, 0.06
MAX_CATEGORIES = 20
# An order or a lookup must remove all but this share of the exceptions that chance would give it.
LEFT_OF_CHANCE = 0.1
# A column given to fewer steps than this can round to nearly any formula, so it is no evidence of being derived.
PRECISE = 50


def relations_of(neighbours: Neighbours, column: int, candidates: list[int], check: Check) -> list[Relation]:
    sample = neighbours.sample
    if sample.levels[column]:
        return list(_lookups(sample, column, [other for other in candidates if sample.levels[other]]))
    found = list(_orders(sample, column, candidates))
    ranges = np.ptp(sample.ground.ends[:, column], axis=1)
    noises = [np.median(tree.noise[tree.branches.left == LEAF]) / ranges[tree.scale] for tree in check.numbers]
    first_splits = {sample.columns[tree.branches.column[0]].name for tree in check.numbers if len(tree.noise) > 1}
    if min(noises, default=1) > (AFTER_A_SPARSE_SPLIT if first_splits & neighbours.omens.sparse else WORTH_SEARCHING):
        return found
    places = [column, *(other for other in candidates if not sample.levels[other])]
    rows = sample.cells[column] != sample.rulers[column].spike
    if identities := _identities(sample, places, np.flatnonzero(rows), with_rates=True):
        return found + identities
    for category in sorted(other for other in check.uses if 0 < sample.levels[other] <= MAX_CATEGORIES):
        for code, label in enumerate(sample.columns[category].levels):
            within = Within(column=sample.columns[category].name, label=label)
            inside = _identities(sample, places, np.flatnonzero(rows & (sample.cells[category] == code)))
            found += [relation.model_copy(update={"within": within}) for relation in inside]
    return found


def _identities(sample: CheckSample, places: list[int], rows: Ints, with_rates: bool = False) -> list[Relation]:
    columns, cells = [sample.columns[i] for i in places], sample.cells[places][:, rows[:2000]]
    found = list(IdentitySearch("sum", columns, cells).relations())
    if columns[0].type != "datetime":
        undated = [i for i, column in enumerate(columns) if column.type != "datetime"]
        products = IdentitySearch("product", [columns[i] for i in undated], cells[undated])
        found += products.relations()
        if with_rates and (rated := products.with_rates()).rates:
            # So many factors would fit most trends roughly.
            found += [relation for relation in rated.relations() if relation.rates and relation.exact]
    return [_as_copy(relation) for relation in found]


def _as_copy(relation: Relation) -> Relation:
    unit = relation.coefficients == [1] and relation.constant == (relation.kind == "product")
    if relation.exact and unit and not relation.rates:
        return relation.model_copy(update={"kind": "copy", "constant": 0})
    return relation


def _orders(sample: CheckSample, column: int, candidates: list[int]) -> Iterator[Relation]:
    for other in candidates:
        if sample.columns[column].type == sample.columns[other].type == "datetime":
            later, earlier = sample.cells[[column, other]][:, ~np.isnan(sample.cells[[column, other]]).any(axis=0)]
            by_chance = np.count_nonzero(later < np.roll(earlier, 1))
            if by_chance >= 10 and np.count_nonzero(later < earlier) <= LEFT_OF_CHANCE * by_chance:
                names = [sample.columns[column].name, sample.columns[other].name]
                yield Relation(kind="order", columns=names, coefficients=[1], roundings=[0])


def _lookups(sample: CheckSample, column: int, candidates: list[int]) -> Iterator[Relation]:
    for other in candidates:
        pairs = sample.cells[[other, column]][:, ~np.isnan(sample.cells[[other, column]]).any(axis=0)].astype(int)
        shape = sample.levels[other], sample.levels[column]
        counts = np.bincount(pairs[0] * shape[1] + pairs[1], minlength=shape[0] * shape[1]).reshape(shape)
        # It takes three rows for two to outvote one.
        counts[counts.sum(axis=1) < 3] = 0
        by_chance = counts.sum() - counts.sum(axis=0).max()
        if by_chance >= 10 and counts.sum() - counts.max(axis=1).sum() <= LEFT_OF_CHANCE * by_chance:
            table = np.where(2 * counts.max(axis=1) > counts.sum(axis=1), counts.argmax(axis=1), -1)
            names = [sample.columns[column].name, sample.columns[other].name]
            yield Relation(kind="lookup", columns=names, coefficients=table.tolist())


def settled(found: Sequence[Relation], neighbours: Neighbours, columns: dict[str, Column]) -> list[Relation]:
    """The table's rules, amended and counted on the sample. `columns` is in the file's order."""
    sample = neighbours.sample
    cells, place = sample.source, {name: i for i, name in enumerate(columns)}
    whole = [amended(own, neighbours.omens, cells, columns) for own in _simplest_set(found, columns, cells)]
    spikes = {column.name: ruler.spike for column, ruler in zip(sample.columns, sample.rulers, strict=True)}
    rules = []
    for relation in _simplest_set(whole, columns, cells):
        broken, target = relation.broken(cells, columns), relation.columns[0]
        if np.sum(broken == 0) < MIN_SHARE * np.sum(~np.isnan(broken)) and spikes[target] is not None:
            # It was found without the rows that have the spike, such as the sales with no commission.
            relation = relation.without(Omen(column=target, number=spikes[target]))
            broken = relation.broken(cells, columns)
        counts = {"rows": int(np.count_nonzero(~np.isnan(broken))), "obeying": int(np.count_nonzero(broken == 0))}
        rules.append(_in_file_order(relation.model_copy(update=counts), place))
    return rules


def _simplest_set(relations: Sequence[Relation], columns: dict[str, Column], sample: Cells) -> list[Relation]:
    """One form of each rule, and none that follows from simpler ones."""
    place = {name: i for i, name in enumerate(columns)}
    precision = {
        name: np.nanmedian(np.abs(sample[name])) / columns[name].step if columns[name].step else np.inf
        for name in {relation.columns[0] for relation in relations}
    }

    def awkwardness(relation: Relation) -> tuple[float, ...]:
        """A rule reads best with the derived column first: the one that rounds the rest, or has most digits."""
        target = relation.columns[0]
        derived = relation.exact and not any(relation.roundings) and precision[target] >= PRECISE
        subtracts = relation.kind == "sum" and min(relation.coefficients) < 0
        odd = sum(abs(coefficient) != 1 for coefficient in relation.coefficients) * (len(relation.columns) > 2)
        odd += relation.constant not in (0, 1) and len(relation.columns) > 2
        by_reach = (relation.within is not None, len(relation.columns), not relation.optional)
        by_name = (not derived, subtracts, -precision[target], relation.kind == "sum", -place[target])
        return (*by_reach, relation.kind != "copy", odd, *by_name)

    # A coarse column's rounding can hide a small rate or charge in most rows.
    parts = [set(own.columns).difference(own.rates, own.added) for own in relations if own.rates or own.added]
    kept: list[Relation] = []
    for relation in sorted((own for own in relations if set(own.columns) not in parts), key=awkwardness):
        wider = [other for other in kept if other.within in (None, relation.within)]
        if not _follows(relation, wider):
            kept.append(relation)
    return kept


def _follows(relation: Relation, others: Sequence[Relation]) -> bool:
    if any(set(other.columns) == set(relation.columns) for other in others):
        return True
    if relation.kind not in ("sum", "product") or relation.added:
        return False
    # A rough rule that takes in all the columns of an exact one is that rule again, with noise.
    exact = [other for other in others if other.exact and other.kind in ("sum", "product", "copy")]
    if not relation.exact and any(set(other.columns) < set(relation.columns) for other in exact):
        return True
    # A proportion is both a sum and a product.
    equations = [
        dict(zip(other.terms, [-1, *(other.coefficients if other.kind == relation.kind else [1])], strict=True))
        for other in (*others, relation)
        if (other.kind in (relation.kind, "copy") and not other.added) or _is_proportion(other, relation.kind)
    ]
    names = sorted({name for equation in equations for name in equation})
    matrix = np.array([[equation.get(name, 0) for name in names] for equation in equations], float)
    return len(matrix) > 1 and bool(
        np.linalg.matrix_rank(matrix, rtol=1e-3) == np.linalg.matrix_rank(matrix[:-1], rtol=1e-3)
    )


def _is_proportion(relation: Relation, as_kind: str) -> bool:
    return as_kind == "product" and relation.kind == "sum" and len(relation.columns) == 2 and not relation.constant


def _in_file_order(relation: Relation, place: dict[str, int]) -> Relation:
    if len(relation.columns) == 2:
        return relation
    terms = zip(relation.columns[1:], relation.coefficients, relation.roundings, strict=True)
    names, coefficients, roundings = map(list, zip(*sorted(terms, key=lambda term: place[term[0]]), strict=True))
    return relation.model_copy(
        update={"columns": [relation.columns[0], *names], "coefficients": coefficients, "roundings": roundings}
    )
