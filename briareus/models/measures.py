"""How far predictions are from the actual cells."""

import numpy as np

from briareus.arrays import Floats
from briareus.learners.tree.pruning import BITS_PER_NUMBER
from briareus.models.model import Formula
from briareus.quantile_error import Quantiles
from briareus.table.columns import Column


def errors_of(column: Column, quantiles: Quantiles, actual: Floats, predicted: Floats) -> Floats:
    """Quantile errors; labels have no ranks, so a wrong one counts 1 and a right one 0. NaN if missing."""
    if column.nominal:
        return np.where(np.isnan(actual), np.nan, actual != predicted)
    return quantiles.error(actual, predicted)


def median(errors: Floats) -> float:
    """As `np.median`, in a fraction of its time on a few thousand values."""
    ordered = np.sort(errors)
    return float(ordered[len(errors) // 2] + ordered[(len(errors) - 1) // 2]) / 2


def correction_bits(corrections: Floats) -> float:
    """The length of whole-number corrections in Elias's gamma code, with a sign bit unless 0 (section 4.3.1)."""
    return float((2 * np.floor(np.log2(np.abs(corrections) + 1)) + 1 + (corrections != 0)).sum())


def model_bits(formula: Formula) -> int:
    return BITS_PER_NUMBER * formula.parameter_count
