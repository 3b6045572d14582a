"""Options of the select stage."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypeAliasType

from briareus.documents import OptionGroup

Method = TypeAliasType("Method", Literal["refined", "fractal", "fdr", "manual"])


class SelectionOptions(OptionGroup):
    """How the inputs are chosen."""

    method: Method = "refined"
    """`manual` takes the columns marked `input`, and makes every other usable one an output."""
    estimator: Literal["box_counting", "tug_of_war"] = "box_counting"
    """How the fractal dimension is estimated."""
    max_inputs: int | None = Field(default=None, ge=1, le=1000)
    """Counts pinned and nominal inputs too."""
    min_gain: float | None = Field(default=None, ge=0, le=100)
    """What a numeric input must add, in dimensions or in columns explained. By default 0.7, except that
    `refined` spends a given `max_inputs` on any input that lowers the outputs' error."""
