"""Options of the model stage."""

from typing import TYPE_CHECKING, Literal, Self

from pydantic import model_validator

from briareus.learners.catalogue import LEARNERS
from briareus.learners.options import LearnerOptions, StudyOptions, SubsetOptions

if TYPE_CHECKING:
    LearnerName = str
else:
    # The options and the API's schema list the names.
    LearnerName = Literal[(*LEARNERS, "auto")]


class ModelOptions(LearnerOptions):
    """How each output is modelled."""

    learner: LearnerName = "tree"
    """`auto` tries every other learner on each output, and keeps the best on held-out rows."""
    criterion: Literal["quantile", "bits"] = "quantile"
    """How an output's scaling is chosen. `bits` applies to integer outputs, and counts the model's size too."""
    subsets: SubsetOptions | None = None
    """Give each numeric output its own inputs, the best subset of all other columns. For `linear` and `lav`."""
    study: StudyOptions | None = None
    """Also compare least absolute value with least squares on each numeric output, over all subsets."""

    @model_validator(mode="after")
    def _subsets_need_a_plane(self) -> Self:
        if self.subsets and self.learner not in ("linear", "lav"):
            raise ValueError(f"A subset search needs the learner 'linear' or 'lav', not {self.learner!r}")
        return self
