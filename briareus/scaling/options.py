"""Options of the scale stage."""

from typing import Annotated

from pydantic import Field

from briareus.documents import OptionGroup
from briareus.scaling.families import FAMILIES, FamilyName


class ScalingOptions(OptionGroup):
    """Which scalings are tried on each numeric column."""

    enabled: bool = True
    """When false, models use every column as it is."""
    powers: list[Annotated[float, Field(ge=0, le=1)]] = Field(
        default=[0, 1 / 5, 1 / 4, 1 / 3, 1 / 2, 1], min_length=1, max_length=20
    )
    """The Box-Cox powers to try; 0 is the logarithm."""
    families: list[FamilyName] = Field(
        default=[name for name, family in FAMILIES.items() if family.by_default], max_length=20
    )
    """The distributions to fit after each power."""
