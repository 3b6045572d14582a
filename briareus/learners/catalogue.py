"""Every learner. A new one is added here, and its name to `ModelOptions.learner`."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypeAliasType

from briareus.learners.lav import Lav
from briareus.learners.linear import Linear
from briareus.learners.splines.additive import Additive, AdditiveBasis
from briareus.learners.splines.mars import Bmars, BmarsBasis, Mars, MarsBasis
from briareus.learners.splines.rbf import Rbf
from briareus.learners.splines.thin_plate import ThinPlate, ThinPlateBasis
from briareus.learners.tree.learner import Tree

Predictor = TypeAliasType(
    "Predictor",
    Annotated[Tree | Linear | Lav | Mars | Bmars | Additive | ThinPlate | Rbf, Field(discriminator="learner")],
)
AnyBasis = Annotated[MarsBasis | BmarsBasis | AdditiveBasis | ThinPlateBasis, Field(discriminator="learner")]

# The simplest to read comes first, and wins a tie.
LEARNERS: dict[str, type[Predictor]] = {
    "linear": Linear,
    "lav": Lav,
    "tree": Tree,
    "additive": Additive,
    "thin_plate": ThinPlate,
    "mars": Mars,
    "bmars": Bmars,
    "rbf": Rbf,
}

# The learners that can be fitted to every row, block by block.
BASES: dict[str, type[AnyBasis]] = {
    "additive": AdditiveBasis,
    "thin_plate": ThinPlateBasis,
    "mars": MarsBasis,
    "bmars": BmarsBasis,
}
