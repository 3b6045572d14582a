"""The tree as a learner."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np

from briareus import words
from briareus.arrays import Floats
from briareus.learners.base import Learner, Wording
from briareus.learners.inputs import Inputs
from briareus.learners.options import LearnerOptions
from briareus.learners.tree.fitting import fit_nodes
from briareus.learners.tree.nodes import Leaf, Node


class Tree(Learner):
    """A piecewise-linear regression tree."""

    learner: Literal["tree"] = "tree"
    nodes: list[Node]
    """The root first. A node's `id` is its place in this list."""

    @classmethod
    def fit(cls, inputs: Inputs, y: Floats, options: LearnerOptions) -> Self:
        if options.validation == "none" or len(y) < 8:
            return cls(nodes=fit_nodes(inputs, y, options))
        # Appendix D.3: two quarters build, one prunes, and the last chooses among the four trials.
        trials = []
        for first in range(4):
            quarter = (np.arange(len(y)) + first) % 4
            build, prune, choose = map(np.flatnonzero, (quarter < 2, quarter == 2, quarter == 3))
            rows = np.concatenate([build, prune])
            tree = cls(nodes=fit_nodes(inputs.take(rows), y[rows], options, len(prune)))
            trials.append((np.mean((tree.predict(inputs.take(choose)) - y[choose]) ** 2), tree))
        return min(trials, key=lambda trial: trial[0])[1]

    def predict(self, inputs: Inputs) -> Floats:
        predicted = np.empty(len(inputs))
        waiting = [(0, np.arange(len(inputs)))]
        while waiting:
            number, rows = waiting.pop()
            node = self.nodes[number]
            if isinstance(node, Leaf):
                predicted[rows] = node.predict(inputs, rows)
            else:
                holds = node.holds(inputs, rows)
                waiting += [side for side in ((node.yes, rows[holds]), (node.no, rows[~holds])) if len(side[1])]
        return predicted

    def describe(self, wording: Wording) -> str:
        return "\n".join(self._lines(0, "", wording))

    def _lines(self, number: int, indent: str, wording: Wording) -> Iterator[str]:
        node = self.nodes[number]
        if isinstance(node, Leaf):
            yield f"{indent}{wording.output} = {node.formula(wording.inputs)}  [{words.count(node.rows, 'row')}]"
            return
        yield f"{indent}if {node.question(wording.columns[node.column])}:"
        yield from self._lines(node.yes, indent + "  ", wording)
        yield f"{indent}else:"
        yield from self._lines(node.no, indent + "  ", wording)

    @property
    def parameter_count(self) -> int:
        return sum(1 + len(node.coefficients) if isinstance(node, Leaf) else 1 for node in self.nodes)

    @property
    def node_count(self) -> int:
        return len(self.nodes)
