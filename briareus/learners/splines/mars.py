"""MARS and B-MARS (Hegland, section 4): sums of products of hinges or of hats, grown greedily and then pruned."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import imul
from typing import ClassVar, Literal, Self, cast

import numpy as np

from briareus import words
from briareus.arrays import Floats
from briareus.documents import Document
from briareus.learners.base import Basis, Learner, Wording
from briareus.learners.inputs import Inputs
from briareus.learners.least_squares import centre_and_spread, gcv, independent
from briareus.learners.options import LearnerOptions
from briareus.learners.splines.components import RUN_ROWS
from briareus.learners.splines.factors import Factor, hats, hinges, label_sets
from briareus.learners.splines.forward import ForwardPass
from briareus.learners.splines.grids import grids_of
from briareus.learners.splines.screening import screened
from briareus.learners.splines.smoothing import ridge_fit

# A power of two and one, so that hats halve evenly.
KNOTS = 65
# With fewer rows than this, the narrowest hats would hold too few to be of use, so there are half as many knots.
FEW_ROWS = 1000


class MarsTerm(Document):
    """A multiple of a product of factors."""

    coefficient: float
    factors: list[Factor]


class AnovaFunction(Document):
    """The terms that share one set of inputs."""

    columns: list[str]
    terms: int
    spread: float
    """The standard deviation of their sum over the rows."""


class Importance(Document):
    """How much one input matters."""

    column: str
    importance: float
    """The root of the squared error that refitting without the input adds; the largest is 100."""


class TermSum(Learner):
    costly = True
    intercept: float
    terms: list[MarsTerm]
    rows: int
    """How many rows it was fitted to."""
    anova: list[AnovaFunction]
    importances: list[Importance]

    def predict(self, inputs: Inputs) -> Floats:
        total = np.full(len(inputs), self.intercept)
        for term in self.terms:
            total += term.coefficient * _product(term.factors, inputs)
        return total

    def describe(self, wording: Wording) -> str:
        lines = [
            f"{wording.output} = {words.formula(self.intercept, [], wording.spread)}  [{words.count(self.rows, 'row')}]"
        ]
        for term in self.terms:
            texts, sizes = zip(*(own.describe(wording, isinstance(self, Mars)) for own in term.factors), strict=True)
            size, factors = abs(term.coefficient) * math.prod(1 / size for size in sizes), " × ".join(texts)
            lines.append(f"  {'−' if term.coefficient < 0 else '+'} {words.number(size)} × {factors}")
        if self.importances:
            shares = [f"{words.quoted(own.column)} {own.importance:.0f}" for own in self.importances]
            lines.append(f"Importance: {', '.join(shares)}.")
        return "\n".join(lines)

    @property
    def parameter_count(self) -> int:
        return 1 + sum(1 + sum(len(own.knots) + len(own.levels) for own in term.factors) for term in self.terms)


class Mars(TermSum):
    """A sum of products of hinges."""

    learner: Literal["mars"] = "mars"

    @classmethod
    def fit(cls, inputs: Inputs, y: Floats, options: LearnerOptions) -> Self:
        return cast(Self, MarsBasis.fit(inputs, y, options))


class Bmars(TermSum):
    """A sum of products of hats, from coarse to fine."""

    learner: Literal["bmars"] = "bmars"

    @classmethod
    def fit(cls, inputs: Inputs, y: Floats, options: LearnerOptions) -> Self:
        return cast(Self, BmarsBasis.fit(inputs, y, options))


class TermBasis(Basis):
    """The forward pass's terms. Their scalar products decide which are kept, and with what coefficients."""

    local: ClassVar[bool]
    """Whether its factors are hats, and not hinges."""
    terms: list[list[Factor]]
    penalty: float
    centre: float
    unit: float

    @classmethod
    def choose(cls, inputs: Inputs, y: Floats, options: LearnerOptions, all_rows: int) -> Self:
        inputs, own, local = screened(inputs, y), options.mars, cls.local
        centre, unit = centre_and_spread(y)
        knots = KNOTS // 2 + 1 if local and all_rows < FEW_ROWS else KNOTS
        target, grids, terms = (y - centre) / unit, grids_of(inputs, knots), []
        if grids:
            numeric = hats if local else hinges
            choices = [numeric(grid) if grid.kind == "value" else label_sets(grid, inputs, target) for grid in grids]
            # Hats come one at a time and each covers less, so it takes more of them.
            most = own.max_terms or round(min(60, 14 + 0.3 * math.sqrt(all_rows)) * (1.5 if local else 1))
            terms = ForwardPass(inputs, target, grids, choices, own.degree, most).run(patience=all_rows / len(y))
        return cls(terms=terms, penalty=own.penalty, centre=centre, unit=unit)

    def sums(self, inputs: Inputs, y: Floats) -> Floats:
        """The scalar products of the constant, the terms and the target."""
        sums = np.zeros((len(self.terms) + 2, len(self.terms) + 2))
        for run, part in inputs.runs(RUN_ROWS):
            values = np.empty((len(sums), len(part)))
            for own, term in zip(values, [[], *self.terms], strict=False):
                own[:] = _product(term, part)
            values[-1] = (y[run] - self.centre) / self.unit
            sums += values @ values.T
        return sums

    def solve(self, sums: Floats) -> TermSum:
        rows, means = float(sums[0, 0]), sums[0, 1:] / sums[0, 0]
        gram = sums[1:, 1:] - rows * np.outer(means, means)
        kept = prune(gram, rows, self.penalty)
        gram, terms = gram[np.ix_([*kept, -1], [*kept, -1])], [self.terms[i] for i in kept]
        coefficients = np.linalg.solve(gram[:-1, :-1], gram[-1, :-1])
        return (Bmars if self.local else Mars)(
            intercept=self.centre + self.unit * (means[-1] - coefficients @ means[kept]),
            terms=[
                MarsTerm(coefficient=self.unit * c, factors=term) for c, term in zip(coefficients, terms, strict=True)
            ],
            rows=round(rows),
            anova=_anova(terms, coefficients, gram / rows, self.unit),
            importances=_importances(terms, gram),
        )


class MarsBasis(TermBasis):
    local = False
    learner: Literal["mars"] = "mars"


class BmarsBasis(TermBasis):
    local = True
    learner: Literal["bmars"] = "bmars"


def prune(gram: Floats, rows: float, penalty: float) -> list[int]:
    """Drop the least useful term again and again, and return the set on the way that has the best GCV."""
    kept = independent(gram[:-1, :-1])
    coefficients, inverse, error, _ = ridge_fit(gram[np.ix_([*kept, -1], [*kept, -1])], np.zeros(len(kept)))
    best, best_score = list(kept), math.inf
    while True:
        freedom = 1 + len(kept) * (1 + penalty / 2)
        if (score := gcv(error, rows, freedom)) <= best_score or freedom >= rows:
            best, best_score = list(kept), score if freedom < rows else math.inf
        if not kept:
            return best
        losses = coefficients**2 / inverse.diagonal()
        worst = int(losses.argmin())
        error += losses[worst]
        along, others = inverse[worst] / inverse[worst, worst], np.arange(len(kept)) != worst
        coefficients = (coefficients - along * coefficients[worst])[others]
        inverse = (inverse - np.outer(along, inverse[worst]))[others][:, others]
        del kept[worst]


def _product(factors: Sequence[Factor], inputs: Inputs) -> Floats:
    return reduce(imul, (factor.of(inputs) for factor in factors)) if factors else np.ones(len(inputs))


def _anova(terms: list[list[Factor]], coefficients: Floats, covariance: Floats, unit: float) -> list[AnovaFunction]:
    places = defaultdict(list)
    for place, term in enumerate(terms):
        places[tuple(sorted(factor.column for factor in term))].append(place)
    functions = []
    for columns, own in places.items():
        variance = abs(float(coefficients[own] @ covariance[np.ix_(own, own)] @ coefficients[own]))
        functions.append(AnovaFunction(columns=list(columns), terms=len(own), spread=unit * math.sqrt(variance)))
    return sorted(functions, key=lambda function: -function.spread)


def _importances(terms: list[list[Factor]], gram: Floats) -> list[Importance]:
    coefficients, inverse, _, _ = ridge_fit(gram, np.zeros(len(terms)))
    losses = {}
    for column in sorted({factor.column for term in terms for factor in term}):
        own = [i for i, term in enumerate(terms) if any(factor.column == column for factor in term)]
        losses[column] = abs(float(coefficients[own] @ np.linalg.solve(inverse[np.ix_(own, own)], coefficients[own])))
    return [
        Importance(column=column, importance=100 * math.sqrt(loss / max(losses.values())))
        for column, loss in sorted(losses.items(), key=lambda item: -item[1])
    ]
