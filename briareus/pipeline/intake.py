"""The read step: of a table to learn from, or of a new one to check against an earlier job."""

import numpy as np

from briareus import words
from briareus.checks.verdict import Faults, column_faults
from briareus.errors import InvalidOptions, NothingToModel, TooFewRows
from briareus.pipeline import slots
from briareus.pipeline.plan import Plan
from briareus.pipeline.workspace import Workspace
from briareus.quantile_error import Quantiles
from briareus.sample import draw_sample
from briareus.table.inference.roles import MIN_CELLS
from briareus.table.reading import read_like, read_table
from briareus.table.rows import Cells, Table

# Two leaves of the smallest size. With fewer rows, a quiet result would say nothing about the data.
MIN_ROWS = 20


def read(workspace: Workspace, _: int) -> None:
    if workspace.options.reference:
        _read_new(workspace)
    else:
        _read_to_fit(workspace)


def _read_to_fit(workspace: Workspace) -> None:
    options = workspace.options
    table = read_table(workspace.source(), options.reading, options.columns, workspace.limits)
    profile = _profile(table, Faults())
    _require_enough(profile)
    plan = Plan.of(profile.rows, len(profile.usable), options)
    trusted = _without(table, options.exclude_keys)
    workspace.put(slots.PLAN, plan)
    workspace.put(slots.PROFILE, profile)
    # Early, since a store writes the rows while the step goes on.
    workspace.put_rows(table.rows)
    sample = draw_sample(profile.usable, trusted, plan.sample_rows, options.seed)
    workspace.put(slots.SAMPLE, slots.Sample(cells=sample))
    quantiles = {name: Quantiles.of(cells, len(profile.usable)) for name, cells in table.rows.cells.items()}
    workspace.put(slots.QUANTILES, slots.ColumnQuantiles(by_column=quantiles))


def _read_new(workspace: Workspace) -> None:
    options, earlier = workspace.options, workspace.get(slots.REFERENCE)
    if earlier.checker is None:
        raise InvalidOptions("The reference job was run with checks disabled, so it cannot judge a new table.")
    table = read_like(workspace.source(), options.reading, options.columns, workspace.limits, earlier.columns)
    profile = _profile(table, column_faults(table, earlier.by_name, earlier.rows, earlier.checker))
    workspace.put(slots.PLAN, Plan.of(profile.rows, len(profile.usable), options))
    workspace.put(slots.PROFILE, profile)
    workspace.put_rows(table.rows)


def _profile(table: Table, faults: Faults) -> slots.Profile:
    return slots.Profile(
        rows=len(table.rows), columns=table.columns, dialect=table.dialect, notices=table.notices, faults=faults
    )


def _require_enough(profile: slots.Profile) -> None:
    if profile.rows < MIN_ROWS:
        raise TooFewRows(f"Too few rows: the table has {profile.rows}, and at least {MIN_ROWS} are needed.")
    if not profile.usable:
        reasons = words.listing([f"{column.name} ({column.reason})" for column in profile.columns])
        raise NothingToModel(
            f"Nothing to model: at least one column must hold numbers, dates or labels that vary. Set aside: {reasons}."
        )


def _without(table: Table, keys: list[str]) -> Cells:
    """The cells of the rows that do not have one of these keys."""
    if not keys:
        return table.rows.cells
    if table.rows.keys is None:
        raise InvalidOptions('exclude_keys needs a key column; give one the role "key" in the columns option.')
    excluded = table.rows.keys.is_in(keys).fill_null(False)
    if unknown := sorted(set(keys) - set(table.rows.keys.filter(excluded))):
        raise InvalidOptions(f"exclude_keys names keys that no row has: {words.listing(list(map(repr, unknown)))}.")
    kept = ~excluded.to_numpy()
    cells = {name: values[kept] for name, values in table.rows.cells.items()}
    if kept.sum() < MIN_ROWS or any(np.count_nonzero(~np.isnan(values)) < MIN_CELLS for values in cells.values()):
        raise TooFewRows(
            f"Too few rows are left by exclude_keys: at least {MIN_ROWS} are needed, with {MIN_CELLS} cells a column."
        )
    return cells
