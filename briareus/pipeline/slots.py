"""The documents that pass between stages."""

from collections.abc import Sequence
from typing import Self

from briareus.arrays import PackedFloats
from briareus.checks.checker import Checker
from briareus.checks.fitting import ColumnCheck
from briareus.checks.report import CheckTally
from briareus.checks.verdict import Faults
from briareus.documents import Document, Notice
from briareus.fitted import Fitted
from briareus.learners.catalogue import AnyBasis
from briareus.learners.products import Products
from briareus.learners.subsets.search import SubsetSearch
from briareus.learners.subsets.study import Study
from briareus.models.model import Model
from briareus.models.report import Tally
from briareus.pipeline.plan import Plan
from briareus.pipeline.workspace import Slot
from briareus.quantile_error import Quantiles
from briareus.results import Results
from briareus.scaling.search import ColumnScalings
from briareus.selection.result import Selection
from briareus.table.columns import Column
from briareus.table.rows import Dialect


class Profile(Document):
    rows: int
    columns: list[Column]
    dialect: Dialect
    notices: list[Notice]
    faults: Faults

    @property
    def usable(self) -> list[Column]:
        return [column for column in self.columns if column.usable]


class Sample(Document):
    cells: dict[str, PackedFloats]


class ColumnQuantiles(Document):
    by_column: dict[str, Quantiles]


class Scalings(Document):
    by_column: dict[str, ColumnScalings]


class Models(Document):
    by_column: dict[str, Model]


class Searches(Document):
    subsets: list[SubsetSearch]
    studies: list[Study]

    @classmethod
    def merged(cls, parts: Sequence[Self]) -> Self:
        """In the order of the outputs' names."""
        return cls(
            subsets=sorted((own for part in parts for own in part.subsets), key=lambda own: own.column),
            studies=sorted((own for part in parts for own in part.studies), key=lambda own: own.column),
        )


class Bases(Document):
    by_column: dict[str, list[AnyBasis]]


class Sums(Document):
    by_column: dict[str, list[Products]]


class Checks(Document):
    by_place: dict[int, ColumnCheck]


class BlockTally(Document):
    by_column: dict[str, Tally]
    checks: CheckTally


PLAN = Slot("plan", Plan)
PROFILE = Slot("profile", Profile)
SAMPLE = Slot("sample", Sample)
QUANTILES = Slot("quantiles", ColumnQuantiles)
SCALINGS = Slot("scalings", Scalings)
SELECTION = Slot("selection", Selection)
SEARCHES = Slot("searches", Searches)
MODELS = Slot("models", Models)
BASES = Slot("bases", Bases)
DEALT = Slot("dealt", Sample)
SUMS = Slot("sums", Sums)
REFITTED = Slot("refitted", Models)
CHECKS = Slot("checks", Checks)
CHECKER = Slot("checker", Checker)
# What the job named by the `reference` option learned. It is put there before the first step.
REFERENCE = Slot("reference", Fitted)
FITTED = Slot("fitted", Fitted)
TALLY = Slot("tally", BlockTally)
RESULTS = Slot("results", Results)

# What outlives the job's run as a document. The rest is cleared away, or stored in a form of its own.
KEPT = (FITTED, SEARCHES)
