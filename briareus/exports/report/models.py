"""What the report shows of each model: its rules, what it leans on, and where it misses."""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from briareus import words
from briareus.arrays import Floats
from briareus.exports.report.plotted import Json, plotted, shares
from briareus.exports.report.survey import Allowance, Misses, Survey, clipped
from briareus.fitted import Fitted
from briareus.learners.inputs import MARGIN, Axis, Inputs
from briareus.learners.tree.learner import Tree
from briareus.learners.tree.nodes import Leaf
from briareus.models.measures import errors_of
from briareus.models.report import ModelReport
from briareus.scaling.transform import IDENTITY, Scaling
from briareus.table.columns import Column
from briareus.table.rows import Cells

CURVE_POINTS, SURFACE_POINTS, PROBE_ROWS = 48, 24, 256
CURVE_LABELS = 12
# How many of its inputs an output can be drawn against.
PARTNERS = 4
# With less of the pull on a model than this, an input is not worth a mention.
NOTABLE = 0.05
# Neighbouring values have no quantile error, so with this few of them it cannot tell a good model from none.
FEW_VALUES = 10
# The learners in which one input's effect can depend on another's value.
_WITH_SURFACES = ("thin_plate", "mars", "bmars", "rbf")


@dataclass(frozen=True)
class Portrait:
    """A model, studied by asking it for predictions, which works for any learner and needs no rows."""

    model: ModelReport
    fitted: Fitted
    survey: Survey | None

    @property
    def output(self) -> Column:
        return self.fitted.by_name[self.model.column]

    @cached_property
    def skill(self) -> float | None:
        """The share that it removes of the error of always guessing the usual value; None without rows."""
        model = self.model
        if not model.rows:
            return None
        if model.classification:
            error = 1 - model.classification.accuracy
            baseline = 1 - max(map(sum, model.classification.confusion[:-1])) / model.rows
        else:
            known = self.fitted.quantiles[model.column]
            weights = np.diff(known.highest, prepend=-1)
            if len(known.values) > FEW_VALUES:
                # The mean, since ties can make the median error none for a poor model.
                error = float(np.trapezoid(model.error_percentiles, dx=0.01))
                guessed = known.error(known.values, np.full(len(weights), known.at(0.5)))
                baseline = float(np.average(guessed, weights=weights))
            else:
                error = math.sqrt(model.mean_squared_error or 0)
                baseline = math.sqrt(np.cov(known.values, fweights=weights, ddof=0))
        return max(0, 1 - error / baseline) if baseline else None

    @cached_property
    def pulls(self) -> dict[str, float]:
        """Each input's share of how far the predictions move when one input is shuffled; the largest first."""
        names, count = self.model.inputs, PROBE_ROWS
        if not names:
            return {}
        cells = {name: np.tile(np.resize(self._rows[name], count), len(names) + 1) for name in names}
        for number, name in enumerate(names, 1):
            np.random.default_rng(0).shuffle(cells[name][number * count : (number + 1) * count])
        predicted = self._predict(cells)
        quantiles, usual = self.fitted.quantiles[self.model.column], np.tile(predicted[:count], len(names))
        moves = errors_of(self.output, quantiles, usual, predicted[count:]).reshape(-1, count).mean(axis=1)
        return {names[place]: moves[place] / moves.sum() for place in np.argsort(-moves, kind="stable") if moves[place]}

    @property
    def notable(self) -> list[str]:
        return [name for name, pull in self.pulls.items() if pull >= NOTABLE] or list(self.pulls)[:1]

    def scalings(self, usual: dict[str, Scaling]) -> dict[str, Scaling]:
        """Of the output and then each input that it is drawn against: its own, or if it has none, the `usual`."""
        formula, names = self.model.formula, [self.model.column, *list(self.pulls)[:PARTNERS]]
        own = {axis.column: axis.scaling for axis in (formula.output_axis, *formula.input_axes)}
        chosen = own if any(own[name] != IDENTITY for name in names) else usual
        return {name: chosen[name] for name in names}

    def view(self, scalings: dict[str, Scaling], allowance: Allowance) -> Json:
        """`scalings` are as the method of that name gives them."""
        model, lines = self.model, self.model.text.splitlines()
        view = model.model_dump(include={"column", "learner", "rows", "median_quantile_error", "classification"})
        if left_out := len(lines[allowance.rule_lines :]):
            lines = [*lines[: allowance.rule_lines], f"… and {words.count(left_out, 'more line')}"]
        view |= {
            "skill": self.skill,
            "baseline": model.baseline_median_quantile_error,
            "held_out": model.held_out.median_quantile_error,
            "pulls": [[name, round(pull, 3)] for name, pull in self.pulls.items()],
            "partners": list(scalings)[1:],
            "scalings": [scaling.describe(name) for name, scaling in scalings.items()],
            "percentiles": shares(np.array(model.error_percentiles)),
            "text": "\n".join(clipped(line, 2000) for line in lines),
        }
        if model.learner == "tree":
            view["trees"] = self._trees(allowance.rule_lines)
        else:
            view["curves"] = [self._curve(name) for name in list(self.pulls)[: allowance.curves]]
            numeric = [name for name in self.pulls if not self.fitted.by_name[name].nominal]
            if model.learner in _WITH_SURFACES and min(len(numeric), allowance.curves) > 1 and not self.output.nominal:
                view["surface"] = self._surface(numeric[0], numeric[1], SURFACE_POINTS if allowance.curves > 2 else 8)
        if self.survey:
            drawn = self.survey.drawn
            view["predicted"] = plotted(self._predict(drawn.cells, len(drawn.numbers)))
            view |= self._misses(self.survey.misses[model.column], scalings)
        return view

    def _misses(self, misses: Misses, scalings: dict[str, Scaling]) -> Json:
        cells = {name: misses.worst.cells[name] for name in scalings}
        empty = np.where(misses.counts, 0, np.nan)
        return {
            "worst": {
                "labels": misses.worst.labels,
                "rows": misses.worst.numbers.tolist(),
                "errors": shares(misses.errors),
                "predicted": plotted(misses.predicted),
                # The output's, and then each partner's.
                "cells": [plotted(values, extra_digits=1) for values in cells.values()],
                "scaled": [plotted(scalings[name].forward(values)) for name, values in cells.items()],
            },
            "order": {
                "rows": misses.stretch_rows,
                "mean": shares(misses.sums / np.maximum(misses.counts, 1) + empty),
                "largest": shares(misses.largest + empty),
            },
        }

    def _trees(self, most_nodes: int) -> list[Json]:
        """One, or one for each label. Each is cut off, level by level, at its share of the nodes."""
        formula, views = self.model.formula, []
        labels = {axis.column: axis.label for axis in formula.input_axes}
        outputs = [f"share of {words.quoted(label)}" for label in formula.classes] or [formula.output_axis.label]
        for tree, output in list(zip(formula.predictors, outputs, strict=True))[:most_nodes]:
            assert isinstance(tree, Tree)
            root: Json = {}
            waiting, room = deque([(tree.nodes[0], root)]), most_nodes // len(outputs) - 1
            while waiting:
                node, view = waiting.popleft()
                view["rows"] = node.rows
                if isinstance(node, Leaf):
                    view["formula"] = node.formula(labels)
                elif (room := room - 2) >= 0:
                    view |= {"question": clipped(node.question(self.fitted.by_name[node.column])), "yes": {}, "no": {}}
                    waiting += (tree.nodes[node.yes], view["yes"]), (tree.nodes[node.no], view["no"])
            views.append({"output": output, "root": root})
        return views

    def _curve(self, name: str) -> Json:
        x = self._steps(name, CURVE_POINTS)
        return {"input": name, "x": plotted(x), "y": plotted(self._predict({name: x}))}

    def _surface(self, across: str, up: str, points: int) -> Json:
        x, y = self._steps(across, points), self._steps(up, points)
        z = plotted(self._predict({across: np.tile(x, len(y)), up: np.repeat(y, len(x))}))
        rows = [z[start : start + len(x)] for start in range(0, len(z), len(x))]
        return {"inputs": [across, up], "x": plotted(x), "y": plotted(y), "z": rows}

    def _steps(self, name: str, count: int) -> Floats:
        """Values across an input's usual range, closer together where its cells are."""
        cells = self._rows[name][~np.isnan(self._rows[name])]
        if self.fitted.by_name[name].nominal or not len(cells):
            codes, counts = np.unique(cells[cells >= 0], return_counts=True)
            return np.sort(codes[np.argsort(-counts, kind="stable")[:CURVE_LABELS]])
        usual = np.quantile(cells, np.linspace(0.01, 0.99, count // 2))
        return np.unique(
            self.fitted.by_name[name].rounded(np.append(usual, np.linspace(usual[0], usual[-1], count // 2)))
        )

    def _predict(self, cells: Cells, count: int | None = None) -> Floats:
        """An input that is not given is held at its median, or its commonest label."""
        count, axes = count or len(next(iter(cells.values()))), self.model.formula.input_axes
        cells = {axis.column: np.full(count, axis.fill) for axis in axes} | cells
        return self.model.formula.predict(self.output, Inputs.of(axes, self.fitted.by_name, cells, count))

    @cached_property
    def _rows(self) -> Cells:
        """In random order: the table's own, or stand-ins if it is gone."""
        random = np.random.default_rng(1)
        if not self.survey:
            return {axis.column: self._stand_ins(axis, random) for axis in self.model.formula.input_axes}
        cells, order = self.survey.drawn.cells, random.permutation(len(self.survey.drawn.numbers))
        return {name: cells[name][order] for name in self.model.inputs}

    def _stand_ins(self, axis: Axis, random: np.random.Generator) -> Floats:
        column = self.fitted.by_name[axis.column]
        if column.nominal:
            return random.integers(len(column.levels), size=PROBE_ROWS).astype(float)
        margin = (axis.high - axis.low) * MARGIN / (1 + 2 * MARGIN)
        return axis.unscaled(random.uniform(axis.low + margin, axis.high - margin, PROBE_ROWS))
