"""What every learner provides."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

from briareus.arrays import Floats
from briareus.documents import Document
from briareus.learners.inputs import Inputs
from briareus.learners.options import LearnerOptions
from briareus.table.columns import Column


@dataclass(frozen=True)
class Wording:
    """What a learner needs in order to describe itself."""

    output: str
    """The scaled output, such as `log(total)`."""
    inputs: dict[str, str]
    """Each input column's scaled form."""
    columns: dict[str, Column]
    spread: float = 1.0
    """The range of the scaled output."""


class Learner(Document):
    """A fitted predictor of one scaled output. Its fields are its stored form, and `learner` names its kind."""

    costly: ClassVar[bool] = False
    """If so, `auto` tries it on fewer scalings, and not on an output with many labels."""

    @classmethod
    @abstractmethod
    def fit(cls, inputs: Inputs, y: Floats, options: LearnerOptions) -> Self:
        """Rows come in random order, and `y` has no missing values. There may be no inputs at all."""

    @abstractmethod
    def predict(self, inputs: Inputs) -> Floats:
        """Finite, and for each row the same whatever other rows are given."""

    @abstractmethod
    def describe(self, wording: Wording) -> str:
        """The predictor as readable lines of text."""

    @property
    @abstractmethod
    def parameter_count(self) -> int:
        """How many numbers it stores."""

    @property
    def node_count(self) -> int:
        return 1


class Basis(Document):
    """Functions of the inputs, chosen on a sample, whose fit needs only sums over rows and so can use them all."""

    @classmethod
    @abstractmethod
    def choose(cls, inputs: Inputs, y: Floats, options: LearnerOptions, all_rows: int) -> Self:
        """From a sample, as for `Learner.fit`, of the `all_rows` that will be summed."""

    @abstractmethod
    def sums(self, inputs: Inputs, y: Floats) -> Floats:
        """A square matrix. Those of any blocks of rows, empty ones too, may be added together."""

    @abstractmethod
    def solve(self, sums: Floats) -> Learner:
        """The predictor that fits the summed rows."""

    @classmethod
    def fit(cls, inputs: Inputs, y: Floats, options: LearnerOptions) -> Learner:
        """On these rows alone."""
        basis = cls.choose(inputs, y, options, len(y))
        return basis.solve(basis.sums(inputs, y))
