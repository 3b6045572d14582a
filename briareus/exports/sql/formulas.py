"""`Formula.predict`, for trees and planes."""

from textwrap import indent

from briareus.exports.sql import cells, scalings
from briareus.exports.sql.syntax import Expression, among, clamp, literal, number, weighted_sum
from briareus.learners.features import Feature
from briareus.learners.plane import Plane
from briareus.learners.tree.learner import Tree
from briareus.learners.tree.nodes import Leaf, Split
from briareus.models.model import Formula
from briareus.table.columns import Column


def prediction(formula: Formula, columns: dict[str, Column]) -> str | None:
    """None if the formula is of another learner."""
    writer = _Writer(formula, columns)
    rules = [writer.rule(predictor) for predictor in formula.predictors if isinstance(predictor, Tree | Plane)]
    if len(rules) < len(formula.predictors):
        return None
    sql, output = writer.sql, columns[formula.output_axis.column]
    if output.nominal:
        shares = [sql.let("rules", f"({rule})::float8") for rule in rules]
        choices = (f"WHEN {share} THEN {literal(label)}" for share, label in zip(shares, formula.classes, strict=True))
        return sql.giving(f"CASE greatest({', '.join(shares)}) {' '.join(choices)} END")
    value = scalings.unscaled(sql, formula.output_axis, rules[0])
    return sql.giving(f"round({value}) + 0" if output.type == "integer" else cells.in_user_terms(output, value))


class _Writer:
    """Reads and scales only the inputs that the rules mention."""

    def __init__(self, formula: Formula, columns: dict[str, Column]) -> None:
        self.sql, self._columns = Expression(), columns
        self._axes = {axis.column: axis for axis in formula.input_axes}
        self._cells: dict[str, str] = {}
        self._scaled_cells: dict[str, str] = {}

    def rule(self, predictor: Tree | Plane) -> str:
        if isinstance(predictor, Tree):
            return self._node(predictor, 0)
        return weighted_sum(predictor.intercept, [(t.coefficient, self._feature(t.feature)) for t in predictor.terms])

    def _node(self, tree: Tree, place: int) -> str:
        node = tree.nodes[place]
        if isinstance(node, Leaf):
            terms = [(coefficient, self._scaled(name)) for name, coefficient in node.coefficients.items()]
            return clamp(weighted_sum(node.intercept, terms), node.low, node.high)
        yes, no = (indent(self._node(tree, side), "  ") for side in (node.yes, node.no))
        return f"CASE WHEN {self._question(node)} THEN\n{yes}\nELSE\n{no}\nEND"

    def _question(self, split: Split) -> str:
        if split.threshold is not None:
            return f"{self._filled(split.column)} <= {number(split.threshold)}"
        return self._is(split.column, split.levels)

    def _feature(self, feature: Feature) -> str:
        if feature.kind == "value":
            return self._scaled(feature.column)
        return f"({self._is(feature.column, None if feature.level is None else [feature.level])})::integer::float8"

    def _is(self, name: str, labels: list[str] | None) -> str:
        """Whether the cell is one of `labels`; with None, whether it is missing."""
        if labels is None:
            return f"{self._cell(name)} IS NULL"
        return among(self._filled(name), (cells.key(self._columns[name], label) for label in labels))

    def _cell(self, name: str) -> str:
        if name not in self._cells:
            self._cells[name] = cells.cell(self.sql, self._columns[name])
        return self._cells[name]

    def _filled(self, name: str) -> str:
        column, fill = self._columns[name], self._axes[name].fill
        stand_in = cells.key(column, column.levels[int(fill)]) if column.nominal else number(fill)
        return self.sql.let("filled", f"coalesce({self._cell(name)}, {stand_in})")

    def _scaled(self, name: str) -> str:
        if name not in self._scaled_cells:
            self._scaled_cells[name] = scalings.scaled(self.sql, self._axes[name], self._filled(name))
        return self._scaled_cells[name]
