"""Everything that a job learned, with the one `apply` that serves its own rows and any others."""

from dataclasses import dataclass
from functools import cached_property

from briareus.arrays import Floats
from briareus.documents import Document
from briareus.learners.inputs import Inputs
from briareus.models.measures import errors_of
from briareus.models.model import Model
from briareus.quantile_error import Quantiles
from briareus.scaling.search import ColumnScalings
from briareus.selection.result import Selection
from briareus.table.columns import Column
from briareus.table.rows import Rows


@dataclass(frozen=True)
class Applied:
    """Results for some rows, by output. An error is NaN where the row lacks the output."""

    predicted: dict[str, Floats]
    errors: dict[str, Floats]


class Fitted(Document):
    columns: list[Column]
    scalings: list[ColumnScalings]
    selection: Selection
    models: list[Model]
    quantiles: dict[str, Quantiles]
    """Of each output, over all the rows of the fitted table."""

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def apply(self, rows: Rows) -> Applied:
        """A row's results depend on that row and on nothing else given."""
        predicted, errors = {}, {}
        # Models share the few ways in which the inputs are scaled.
        spaces: dict[tuple[str, ...], Inputs] = {}
        for model in self.models:
            name, axes = model.column, model.formula.input_axes
            space = tuple(axis.label for axis in axes)
            if space not in spaces:
                spaces[space] = Inputs.of(axes, self.by_name, rows.cells, len(rows))
            predicted[name] = model.formula.predict(self.by_name[name], spaces[space])
            errors[name] = errors_of(self.by_name[name], self.quantiles[name], rows.cells[name], predicted[name])
        return Applied(predicted, errors)
