"""Every learner. A new one is added here, and its name to `ModelOptions.learner`."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypeAliasType

from briareus.learners.linear import Linear
from briareus.learners.tree.learner import Tree

Predictor = TypeAliasType("Predictor", Annotated[Tree | Linear, Field(discriminator="learner")])

LEARNERS: dict[str, type[Predictor]] = {"tree": Tree, "linear": Linear}
