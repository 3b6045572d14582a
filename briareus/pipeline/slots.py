"""The documents that pass between stages."""

from briareus.arrays import PackedFloats
from briareus.documents import Document, Notice
from briareus.fitted import Fitted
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


class BlockTally(Document):
    by_column: dict[str, Tally]


PLAN = Slot("plan", Plan)
PROFILE = Slot("profile", Profile)
SAMPLE = Slot("sample", Sample)
QUANTILES = Slot("quantiles", ColumnQuantiles)
SCALINGS = Slot("scalings", Scalings)
SELECTION = Slot("selection", Selection)
MODELS = Slot("models", Models)
FITTED = Slot("fitted", Fitted)
TALLY = Slot("tally", BlockTally)
RESULTS = Slot("results", Results)

# What outlives the job's run as a document. The rest is cleared away, or stored in a form of its own.
KEPT = (FITTED,)
