"""Inputs as plain numbers: a value for each numeric one, and 0 or 1 for each label and for a missing cell."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from briareus import words
from briareus.arrays import Floats
from briareus.documents import Document
from briareus.learners.base import Wording
from briareus.learners.inputs import Inputs

# Rarer labels than the commonest so many get no number of their own.
MAX_LEVELS = 64


class Feature(Document):
    """A number that a plane takes from one input."""

    column: str
    kind: Literal["value", "level", "missing"]
    """The scaled cell; 1 if the cell is `level`; or 1 if it is missing."""
    level: str | None = None

    def of(self, inputs: Inputs) -> Floats:
        place = inputs.places[self.column]
        if self.kind == "value":
            return np.asarray(inputs.scaled[place])
        if self.level is None:
            return np.asarray(inputs.missing[place], float)
        return np.asarray(inputs.raw[place] == inputs.columns[place].levels.index(self.level), float)

    def describe(self, wording: Wording) -> str:
        if self.kind == "value":
            return wording.inputs[self.column]
        return f"[{words.quoted(self.column)} is {'missing' if self.level is None else words.quoted(self.level)}]"


def common_levels(inputs: Inputs, place: int) -> list[str]:
    """The labels that a nominal input has in these rows, commonest first."""
    codes = inputs.raw[place].astype(int)
    counts = np.bincount(codes[codes >= 0])
    order = np.argsort(-counts, kind="stable")[: min(MAX_LEVELS, np.count_nonzero(counts))]
    return [inputs.columns[place].levels[code] for code in order]


def features_of(inputs: Inputs) -> list[Feature]:
    """A column's commonest label is the baseline, which a label never seen shares."""
    features = []
    for place, column in enumerate(inputs.columns):
        if column.nominal:
            levels = sorted(common_levels(inputs, place)[1:])
            features += [Feature(column=column.name, kind="level", level=level) for level in levels]
        else:
            features.append(Feature(column=column.name, kind="value"))
    gaps = np.flatnonzero(inputs.missing.any(axis=1))
    return features + [Feature(column=inputs.columns[place].name, kind="missing") for place in gaps]


def matrix_of(features: Sequence[Feature], inputs: Inputs) -> Floats:
    """(features, rows)."""
    matrix = np.empty((len(features), len(inputs)))
    for values, feature in zip(matrix, features, strict=True):
        values[:] = feature.of(inputs)
    return matrix
