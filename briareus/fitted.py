"""Everything that a job learned, with the one `apply` that serves its own rows and any others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from briareus import words
from briareus.arrays import Floats
from briareus.checks.checker import Checker
from briareus.checks.findings import Checked, check_rows
from briareus.checks.relation import Relation
from briareus.documents import Document, Notice
from briareus.learners.inputs import Inputs
from briareus.models.measures import errors_of
from briareus.models.model import Model
from briareus.quantile_error import Quantiles
from briareus.scaling.search import ColumnScalings
from briareus.selection.result import Selection
from briareus.table.columns import Column
from briareus.table.rows import Rows

FEW_ROWS = 100


@dataclass(frozen=True)
class Applied:
    """Results for some rows, by output. An error is NaN where the row lacks the output."""

    predicted: dict[str, Floats]
    errors: dict[str, Floats]
    checked: Checked | None = None


class Fitted(Document):
    rows: int
    """Of the fitted table."""
    columns: list[Column]
    scalings: list[ColumnScalings]
    selection: Selection
    models: list[Model]
    quantiles: dict[str, Quantiles]
    """Of each output, over all the rows of the fitted table."""
    checker: Checker | None

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def ranges(self) -> tuple[list[Column], Floats, Floats]:
        """The usable columns, with the least and the greatest of each numeric one; the others have no bounds."""
        columns = [column for column in self.columns if column.usable]
        ends = [(c.minimum, c.maximum) if isinstance(c.minimum, float) else (-np.inf, np.inf) for c in columns]
        low, high = np.array(ends, float).T
        return columns, low, high

    @cached_property
    def _spaces(self) -> list[tuple[str, ...]]:
        """How each model scales its inputs. There are few ways, and models that agree share the work."""
        return [tuple(axis.label for axis in model.formula.input_axes) for model in self.models]

    @property
    def relations(self) -> list[Relation]:
        return self.checker.relations if self.checker else []

    @property
    def notices(self) -> list[Notice]:
        """What a quiet result does not show."""
        if self.checker is None:
            return []
        notices = []
        if self.rows < FEW_ROWS:
            message = f"With only {self.rows} rows, just gross errors can be flagged; a quiet result proves little."
            notices.append(Notice(code="few_rows", message=message))
        pairs = zip(self.checker.columns, self.checker.checks, strict=True)
        if alone := {column.name for column, check in pairs if not check.uses}:
            names = words.listing([column.name for column in self.columns if column.name in alone])
            message = f"No other column tells what {names} should be, so only extreme values can be flagged there."
            notices.append(Notice(code="checked_alone", message=message))
        return notices

    def apply(self, rows: Rows, runners_up: bool = True) -> Applied:
        """A row's results depend on that row and on nothing else given."""
        predicted, errors = {}, {}
        spaces: dict[tuple[str, ...], Inputs] = {}
        for model, space in zip(self.models, self._spaces, strict=True):
            name, axes = model.column, model.formula.input_axes
            if space not in spaces:
                spaces[space] = Inputs.of(axes, self.by_name, rows.cells, len(rows))
            predicted[name] = model.formula.predict(self.by_name[name], spaces[space])
            errors[name] = errors_of(self.by_name[name], self.quantiles[name], rows.cells[name], predicted[name])
        return Applied(predicted, errors, check_rows(self.checker, rows, runners_up) if self.checker else None)
