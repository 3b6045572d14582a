"""Every learner. A new one is named here and nowhere else."""

from typing import Annotated, Any, get_args

from pydantic import Field
from typing_extensions import TypeAliasType

from briareus.learners.lav import Lav
from briareus.learners.linear import Linear
from briareus.learners.splines.additive import Additive, AdditiveBasis
from briareus.learners.splines.mars import Bmars, BmarsBasis, Mars, MarsBasis
from briareus.learners.splines.rbf import Rbf
from briareus.learners.splines.thin_plate import ThinPlate, ThinPlateBasis
from briareus.learners.tree.learner import Tree

# The simplest to read comes first, and wins a tie under `auto`.
_Learners = Linear | Lav | Tree | Additive | ThinPlate | Mars | Bmars | Rbf
# Of the learners that can be fitted to every row, block by block.
_Bases = AdditiveBasis | ThinPlateBasis | MarsBasis | BmarsBasis


def _by_name(kinds: object) -> dict[str, Any]:
    return {kind.model_fields["learner"].default: kind for kind in get_args(kinds)}


Predictor = TypeAliasType("Predictor", Annotated[_Learners, Field(discriminator="learner")])
AnyBasis = Annotated[_Bases, Field(discriminator="learner")]
LEARNERS: dict[str, type[Predictor]] = _by_name(_Learners)
BASES: dict[str, type[AnyBasis]] = _by_name(_Bases)
