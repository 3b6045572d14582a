"""Wimble, Yoder and Ro's study: after a search over subsets, does LAV or least squares forecast better?"""

import math

import numpy as np

from briareus import words
from briareus.arrays import Bools, Floats
from briareus.documents import Document
from briareus.learners.inputs import Inputs
from briareus.learners.least_squares import standardise
from briareus.learners.options import StudyOptions
from briareus.learners.subsets.planes import Planes, all_subsets, first_by
from briareus.learners.subsets.search import most_subsets

TOP_PERCENTS = (1, 2, 5)
STUDY_ROWS = 2000


class StudyComparison(Document):
    """The best LAV fits against the best least-squares fits, on the rows held out. Errors are in the output's units."""

    top_percent: int
    models: int
    """How many of each kind that is."""
    lav_mean_absolute_deviation: float
    least_squares_mean_absolute_deviation: float
    share_lav_closer: float
    """Of forecasts, pairing the fits by rank. A tie counts half."""
    relative_efficiency: float
    """LAV's root mean squared error over least squares'. Below 1, LAV is the better."""
    lav_error_deviation: float
    """The standard deviation of the absolute errors. The lower is the more consistent."""
    least_squares_error_deviation: float


class Study(Document):
    """Least absolute value against least squares, on one output."""

    column: str
    text: str
    candidates: list[str]
    size: int
    subsets: int
    enumerated: bool
    """False if there were too many subsets, and these were drawn at random."""
    training_rows: int
    validation_rows: int
    splits: int
    skewness: float
    normality_p_value: float
    """Of the output, by the Jarque-Bera test. The paper expects LAV to win where this is small."""
    comparisons: list[StudyComparison]


def run_study(column: str, inputs: Inputs, y: Floats, options: StudyOptions, seed: int) -> Study:
    """There must be at least one input."""
    planes, rng = Planes.of(inputs, y), np.random.default_rng(seed)
    count, rows = len(planes.columns), min(len(y), STUDY_ROWS)
    size, half = min(options.size, count), rows // 2
    possible, most = math.comb(count, size), most_subsets(count, half * options.splits)
    if possible <= most:
        subsets = all_subsets(count, size)
    else:
        subsets = np.unique(first_by(rng.random((most, count)), np.full(most, size)), axis=0)
    tops = [max(1, round(len(subsets) * percent / 100)) for percent in TOP_PERCENTS]

    moments = np.zeros((len(tops), 5))
    for _ in range(options.splits):
        order = rng.permutation(len(y))
        training, validation = planes.on(order[:half]), planes.on(order[half:rows])
        lav, squares = (_errors_of_best(training, validation, subsets, tops[-1], own) for own in (0.5, None))
        closer = np.where(np.isclose(lav, squares, rtol=1e-9, atol=1e-12), 0.5, lav < squares)
        moments += [[own[:top].mean() for own in (lav, squares, lav**2, squares**2, closer)] for top in tops]
    comparisons = [
        _comparison(percent, top, own / options.splits, planes.unit)
        for percent, top, own in zip(TOP_PERCENTS, tops, moments, strict=True)
    ]
    z = standardise(y[None])[0][0]
    skewness, excess = np.mean(z**3), np.mean(z**4) - 3
    middle = comparisons[1]
    drawn = "" if possible <= most else f", drawn at random from {possible:,}"
    return Study(
        column=column,
        text=(
            f"In the best {middle.top_percent}% of {words.count(len(subsets), 'subset')}{drawn}, LAV's forecasts of "
            f"{words.quoted(column)} are the closer {middle.share_lav_closer:.0%} of the time. They miss by "
            f"{words.number(middle.lav_mean_absolute_deviation)} on average, and least squares' by "
            f"{words.number(middle.least_squares_mean_absolute_deviation)}."
        ),
        candidates=planes.columns,
        size=size,
        subsets=len(subsets),
        enumerated=possible <= most,
        training_rows=half,
        validation_rows=rows - half,
        splits=options.splits,
        skewness=skewness,
        normality_p_value=math.exp(-len(y) / 12 * (skewness**2 + excess**2 / 4)),
        comparisons=comparisons,
    )


def _errors_of_best(training: Planes, validation: Planes, subsets: Bools, top: int, quantile: float | None) -> Floats:
    """(top, validation rows): the absolute errors of the fits that did best, by their own loss, in training."""
    best = np.argsort(training.losses(subsets, quantile), kind="stable")[:top]
    return np.abs(validation.residuals(training.fit(subsets[best], quantile)[0]))


def _comparison(percent: int, models: int, moments: Floats, unit: float) -> StudyComparison:
    lav, squares, lav_squared, squares_squared, closer = moments
    return StudyComparison(
        top_percent=percent,
        models=models,
        lav_mean_absolute_deviation=unit * lav,
        least_squares_mean_absolute_deviation=unit * squares,
        share_lav_closer=closer,
        # Two exact fits are equally efficient, whatever their rounding.
        relative_efficiency=math.sqrt((lav_squared + 1e-20) / (squares_squared + 1e-20)),
        lav_error_deviation=unit * math.sqrt(max(lav_squared - lav**2, 0)),
        least_squares_error_deviation=unit * math.sqrt(max(squares_squared - squares**2, 0)),
    )
