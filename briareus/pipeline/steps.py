"""What each stage does. A step is one part of one stage."""

from collections.abc import Callable

from briareus.checks.report import CheckTally, RelationReport
from briareus.checks.verdict import judge_table
from briareus.fitted import Fitted
from briareus.models.report import ModelReport, Tally
from briareus.pipeline import checking, every_row, intake, searching, slots
from briareus.pipeline.parts import all_models, all_scalings, gather, modeller_of, share
from briareus.pipeline.plan import Stage
from briareus.pipeline.workspace import Workspace
from briareus.results import Results, ScalingReport, Summary
from briareus.scaling.search import find_scalings
from briareus.selection.select import select_inputs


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
    checks = CheckTally.of(applied.checked) if applied.checked else CheckTally()
    workspace.put_applied(rows, applied)
    workspace.put(slots.TALLY, slots.BlockTally(by_column=tallies, checks=checks), part)


def summarise(workspace: Workspace, _: int) -> None:
    profile, fitted = workspace.get(slots.PROFILE), _fitted(workspace)
    blocks, selection = gather(workspace, "apply", slots.TALLY), fitted.selection
    searches = searching.all_searches(workspace)
    checks, relations = CheckTally.total([block.checks for block in blocks]), fitted.relations
    results = Results(
        summary=_summary(workspace, fitted, checks),
        notices=profile.notices + ([] if workspace.options.reference else selection.notices + fitted.notices),
        columns=profile.columns if workspace.options.reference else fitted.columns,
        relations=list(map(RelationReport.of, relations, checks.relation_rows, checks.relation_obeying)),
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
    "read": intake.read,
    "scale": scale,
    "select": select,
    "search": searching.search,
    "model": model,
    "prepare": every_row.prepare,
    "partition": every_row.partition,
    "sum": every_row.sum_block,
    "combine": every_row.combine,
    "check": checking.check,
    "calibrate": checking.calibrate,
    "apply": apply,
    "summarise": summarise,
}


def _summary(workspace: Workspace, fitted: Fitted, checks: CheckTally) -> Summary:
    profile, options = workspace.get(slots.PROFILE), workspace.options
    verdict = judge_table(profile.faults, checks, profile.rows, options.verdict) if options.reference else (None, None)
    return Summary(
        rows=profile.rows,
        inputs=fitted.selection.inputs,
        outputs=fitted.selection.outputs,
        flagged_rows=checks.flagged_rows if fitted.checker else None,
        flagged_cells=checks.flagged_cells,
        threshold=fitted.checker.threshold if fitted.checker else None,
        checked_rows=checks.checked_rows,
        partly_checked_rows=checks.partly_checked_rows,
        unchecked_rows=profile.rows - checks.checked_rows - checks.partly_checked_rows,
        verdict=verdict[0],
        verdict_reason=verdict[1],
        dialect=profile.dialect,
    )


def _fitted(workspace: Workspace) -> Fitted:
    if workspace.options.reference:
        return workspace.get(slots.REFERENCE)
    profile, selection = workspace.get(slots.PROFILE), workspace.get(slots.SELECTION)
    scalings, quantiles = all_scalings(workspace), workspace.get(slots.QUANTILES).by_column
    models = all_models(workspace)
    roles = dict.fromkeys(selection.inputs, "input") | dict.fromkeys(selection.outputs, "output")
    return Fitted(
        rows=profile.rows,
        checker=checking.checker_of(workspace),
        columns=[
            column.model_copy(update={"role": roles.get(column.name, "unused")}) if column.usable else column
            for column in profile.columns
        ],
        scalings=[scalings[column.name] for column in profile.usable if not column.nominal],
        selection=selection,
        models=[models[name] for name in selection.outputs],
        quantiles={name: quantiles[name] for name in selection.outputs},
    )
