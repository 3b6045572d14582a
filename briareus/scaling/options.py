"""Options of the scale stage."""

from typing import Annotated, Literal, get_args

from pydantic import Field
from typing_extensions import TypeAliasType

from briareus.documents import OptionGroup

FamilyName = TypeAliasType(
    "FamilyName",
    Literal[
        "normal",
        "uniform",
        "exponential",
        "pareto",
        "gamma",
        "truncated_normal",
        "generalized_lambda",
        "normal_mixture",
        "truncated_normal_mixture",
    ],
)


class ScalingOptions(OptionGroup):
    """Which scalings are tried on each numeric column."""

    enabled: bool = True
    """When false, models use every column as it is."""
    powers: list[Annotated[float, Field(ge=0, le=1)]] = Field(
        default=[0, 1 / 5, 1 / 4, 1 / 3, 1 / 2, 1], min_length=1, max_length=20
    )
    """The Box-Cox powers to try; 0 is the logarithm."""
    families: list[FamilyName] = Field(
        default=[name for name in get_args(FamilyName.__value__) if name != "truncated_normal_mixture"],
        max_length=20,
    )
    """The distributions to fit after each power."""
