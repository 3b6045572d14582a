"""What the select stage decided, and how it got there."""

from typing import Literal

from briareus.documents import Document, Notice
from briareus.selection.options import Method


class Step(Document):
    """One change to the set of inputs."""

    action: Literal["add", "drop", "swap"]
    column: str
    replaced: str | None = None
    fractal_dimension: float | None = None
    """Of the numeric inputs after a step of a fractal search."""
    error: float | None = None
    """The outputs' mean unexplained share of rank variance, after a refining step."""


class LogLogPoint(Document):
    """One point of the plot that gives the fractal dimension."""

    log2_radius: float
    log2_pairs: float
    fitted: bool
    """Whether the point is in the straightest stretch, whose slope is the dimension."""


class Selection(Document):
    """Which columns predict the rest."""

    method: Method
    inputs: list[str]
    outputs: list[str]
    fractal_dimension: float | None
    """D2 of the numeric inputs as scaled; null if there are none, or they are not self-similar."""
    points: list[LogLogPoint]
    steps: list[Step]
    projections: int
    """How many sets of scaled columns had their dimension estimated."""
    rejected_projections: int
    """How many of those were not self-similar."""
    versions: dict[str, int]
    """For each input, the place of its scaling among the column's versions."""
    notices: list[Notice]
