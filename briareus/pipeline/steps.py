"""What each stage does. A step is one part of one stage."""

from collections.abc import Callable

from briareus import words
from briareus.errors import NothingToModel, TooFewRows
from briareus.fitted import Fitted
from briareus.models.report import ModelReport, Tally
from briareus.pipeline import every_row, searching, slots
from briareus.pipeline.parts import all_models, all_scalings, gather, modeller_of, share
from briareus.pipeline.plan import Plan, Stage
from briareus.pipeline.workspace import Workspace
from briareus.quantile_error import Quantiles
from briareus.results import Results, ScalingReport, Summary
from briareus.sample import draw_sample
from briareus.scaling.search import find_scalings
from briareus.selection.select import select_inputs
from briareus.table.reading import read_table

# Two leaves of the smallest size. With fewer rows, a quiet result would say nothing about the data.
MIN_ROWS = 20


def read(workspace: Workspace, _: int) -> None:
    options = workspace.options
    table = read_table(workspace.source(), options.reading, options.columns, workspace.limits)
    profile = slots.Profile(rows=len(table.rows), columns=table.columns, dialect=table.dialect, notices=table.notices)
    _require_enough(profile)
    plan = Plan.of(profile.rows, len(profile.usable), options)
    sample = draw_sample(profile.usable, table.rows.cells, plan.sample_rows, options.seed)
    quantiles = {name: Quantiles.of(cells) for name, cells in table.rows.cells.items()}
    workspace.put(slots.PLAN, plan)
    workspace.put(slots.PROFILE, profile)
    workspace.put(slots.SAMPLE, slots.Sample(cells=sample))
    workspace.put(slots.QUANTILES, slots.ColumnQuantiles(by_column=quantiles))
    workspace.put_rows(table.rows)


def scale(workspace: Workspace, part: int) -> None:
    sample, options = workspace.get(slots.SAMPLE).cells, workspace.options.scaling
    columns = share(workspace, "scale", part, workspace.get(slots.PROFILE).usable)
    found = {column.name: find_scalings(column, sample[column.name], options) for column in columns}
    workspace.put(slots.SCALINGS, slots.Scalings(by_column=found), part)


def select(workspace: Workspace, _: int) -> None:
    columns, sample = workspace.get(slots.PROFILE).usable, workspace.get(slots.SAMPLE).cells
    options = workspace.options
    workspace.put(
        slots.SELECTION, select_inputs(columns, all_scalings(workspace), sample, options.selection, options.seed)
    )


def model(workspace: Workspace, part: int) -> None:
    modeller, inputs = modeller_of(workspace), searching.best_inputs(workspace)
    outputs = share(workspace, "model", part, modeller.selection.outputs)
    models = {name: modeller.fit(name, inputs.get(name)) for name in outputs}
    workspace.put(slots.MODELS, slots.Models(by_column=models), part)


def apply(workspace: Workspace, part: int) -> None:
    fitted, size = _fitted(workspace), workspace.get(slots.PLAN).block_rows
    rows = workspace.rows(part * size, (part + 1) * size)
    applied = fitted.apply(rows)
    tallies = {}
    for own in fitted.models:
        name = own.column
        tallies[name] = Tally.of(
            fitted.by_name[name],
            own.formula.classes,
            rows.cells[name],
            applied.predicted[name],
            applied.errors[name],
        )
    workspace.put_applied(rows, applied)
    workspace.put(slots.TALLY, slots.BlockTally(by_column=tallies), part)


def summarise(workspace: Workspace, _: int) -> None:
    profile, fitted = workspace.get(slots.PROFILE), _fitted(workspace)
    blocks, selection = gather(workspace, "apply", slots.TALLY), fitted.selection
    searches = searching.all_searches(workspace)
    results = Results(
        summary=Summary(rows=profile.rows, inputs=selection.inputs, outputs=selection.outputs, dialect=profile.dialect),
        notices=profile.notices + selection.notices,
        columns=fitted.columns,
        scalings=[ScalingReport.of(own, fitted) for own in fitted.scalings],
        selection=selection,
        models=[
            ModelReport.of(own, fitted.by_name, [block.by_column[own.column] for block in blocks])
            for own in fitted.models
        ],
        subsets=searches.subsets,
        studies=searches.studies,
    )
    workspace.put(slots.FITTED, fitted)
    workspace.put(slots.RESULTS, results)


STEPS: dict[Stage, Callable[[Workspace, int], None]] = {
    "read": read,
    "scale": scale,
    "select": select,
    "search": searching.search,
    "model": model,
    "prepare": every_row.prepare,
    "partition": every_row.partition,
    "sum": every_row.sum_block,
    "combine": every_row.combine,
    "apply": apply,
    "summarise": summarise,
}


def _require_enough(profile: slots.Profile) -> None:
    if profile.rows < MIN_ROWS:
        raise TooFewRows(f"Too few rows: the table has {profile.rows}, and at least {MIN_ROWS} are needed.")
    if not profile.usable:
        reasons = words.listing([f"{column.name} ({column.reason})" for column in profile.columns])
        raise NothingToModel(
            f"Nothing to model: at least one column must hold numbers, dates or labels that vary. Set aside: {reasons}."
        )


def _fitted(workspace: Workspace) -> Fitted:
    profile, selection = workspace.get(slots.PROFILE), workspace.get(slots.SELECTION)
    scalings, quantiles = all_scalings(workspace), workspace.get(slots.QUANTILES).by_column
    models = all_models(workspace)
    roles = dict.fromkeys(selection.inputs, "input") | dict.fromkeys(selection.outputs, "output")
    return Fitted(
        columns=[
            column.model_copy(update={"role": roles.get(column.name, "unused")}) if column.usable else column
            for column in profile.columns
        ],
        scalings=[scalings[column.name] for column in profile.usable if not column.nominal],
        selection=selection,
        models=[models[name] for name in selection.outputs],
        quantiles={name: quantiles[name] for name in selection.outputs},
    )
