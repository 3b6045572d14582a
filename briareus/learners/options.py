"""Options of single learners, and of the searches over subsets."""

from typing import Literal, Self

from pydantic import Field, model_validator

from briareus.documents import OptionGroup


class LavOptions(OptionGroup):
    """Options of the learner `lav`."""

    quantile: float = Field(default=0.5, ge=0.001, le=0.999)
    """The share of rows to leave below the plane; 0.5 gives least absolute value."""
    bootstrap: int = Field(default=0, ge=0, le=2000)
    """How many resamples to draw for each coefficient's interval. 200 is usual; 0 gives no intervals."""
    confidence: float = Field(default=0.95, gt=0, lt=1)


class MarsOptions(OptionGroup):
    """Options of the learners `mars` and `bmars`."""

    degree: int = Field(default=2, ge=1, le=5)
    """How many inputs one term may multiply together."""
    max_terms: int | None = Field(default=None, ge=1, le=200)
    """Where the forward pass stops. By default it grows with the rows."""
    penalty: float = Field(default=3.0, ge=0, le=100)
    """The degrees of freedom that pruning charges for each knot."""


class AdditiveOptions(OptionGroup):
    """Options of the learner `additive`."""

    method: Literal["direct", "backfitting"] = "direct"
    """`direct` solves the normal equations; `backfitting` fits random partitions, averages and smooths."""
    knots: int = Field(default=24, ge=3, le=100)
    """The most hat functions for one input."""
    pairs: int = Field(default=0, ge=0, le=20)
    """The most pairwise terms. Only those that stand out from the noise are added."""
    lasso: bool = False
    """Select the inputs along the block LASSO path."""
    link: Literal["auto", "identity"] = "auto"
    """`auto` uses the logistic link where the output is one of two classes."""


class ThinPlateOptions(OptionGroup):
    """Options of the learner `thin_plate`."""

    nodes: int | None = Field(default=None, ge=3, le=50)
    """Nodes along each side of the grid. By default it grows with the rows, up to 33."""


class RbfOptions(OptionGroup):
    """Options of the learner `rbf`."""

    kernel: Literal["gaussian", "thin_plate", "multiquadric"] = "multiquadric"
    degree: int = Field(default=1, ge=0, le=2)
    """Of the polynomial term."""
    centres: int = Field(default=300, ge=10, le=2000)
    """The most centres. A table with no more distinct rows than this is solved exactly."""

    @model_validator(mode="after")
    def _thin_plates_need_a_plane(self) -> Self:
        if self.kernel == "thin_plate" and self.degree == 0:
            raise ValueError("The thin_plate kernel needs a degree of 1 or 2")
        return self


class SubsetOptions(OptionGroup):
    """The search for each output's best inputs."""

    search: Literal["exhaustive", "stepwise", "genetic"] = "exhaustive"
    """An exhaustive search that is too large gives way to a genetic one, and the result says so."""
    min_size: int = Field(default=1, ge=1, le=30)
    max_size: int = Field(default=4, ge=1, le=30)
    keep: int = Field(default=10, ge=1, le=1000)
    """How many of the best subsets to return."""
    scaled: bool = False
    """Search on each column's best scaling, and not in the table's own units."""

    @model_validator(mode="after")
    def _sizes_are_in_order(self) -> Self:
        if self.min_size > self.max_size:
            raise ValueError(f"min_size is {self.min_size}, so max_size must be at least that; it is {self.max_size}")
        return self


class StudyOptions(OptionGroup):
    """The study of least absolute value against least squares."""

    size: int = Field(default=4, ge=1, le=10)
    """Columns in each subset."""
    splits: int = Field(default=1, ge=1, le=100)
    """How many random halvings of the rows to average over."""


class LearnerOptions(OptionGroup):
    """Those that a learner is given."""

    splitter: Literal["exact", "secret"] = "exact"
    """How a tree finds splits: by least squares on both sides, or by the thesis's pseudo-classes."""
    pruner: Literal["balanced", "accuracy"] = "balanced"
    """`balanced` keeps a split only if it saves more bits than it takes; `accuracy`, if it predicts better."""
    validation: Literal["none", "four_fold"] = "none"
    """`four_fold` builds a tree on half the rows, prunes it on a quarter and keeps the best of four."""
    lav: LavOptions = LavOptions()
    mars: MarsOptions = MarsOptions()
    """For `mars` and `bmars`."""
    additive: AdditiveOptions = AdditiveOptions()
    thin_plate: ThinPlateOptions = ThinPlateOptions()
    rbf: RbfOptions = RbfOptions()
