"""The stages that refit a sample's models to every row, for learners whose fit is a sum over rows.

`prepare` chooses the bases on the sample, `sum` takes their scalar products a block of rows at a time, and
`combine` adds those up and solves. For backfitting, `partition` first deals the rows out at random.
"""

import math

import numpy as np

from briareus.arrays import Floats
from briareus.learners.catalogue import BASES
from briareus.learners.inputs import Inputs
from briareus.learners.products import Products, total
from briareus.models.model import Formula
from briareus.models.trials import targets_of
from briareus.pipeline import slots
from briareus.pipeline.workspace import Workspace
from briareus.table.rows import Cells


def prepare(workspace: Workspace, part: int) -> None:
    profile, sample = workspace.get(slots.PROFILE), workspace.get(slots.SAMPLE).cells
    bases = {}
    for name, model in workspace.get(slots.MODELS, part).by_column.items():
        if kind := BASES.get(model.formula.predictors[0].learner):
            inputs, targets = _examples(profile, model.formula, sample)
            column = next(column for column in profile.columns if column.name == name)
            all_rows = profile.rows - column.missing - column.unreadable
            bases[name] = [kind.choose(inputs, y, workspace.options.model, all_rows) for y in targets]
    workspace.put(slots.BASES, slots.Bases(by_column=bases), part)


def partition(workspace: Workspace, part: int) -> None:
    """A block of a sorted table would show each partition only a slice of an input's range."""
    cells, count = _block(workspace, part), workspace.get(slots.PLAN).parts["sum"]
    shuffled = np.random.default_rng([workspace.options.seed, part]).permutation(len(next(iter(cells.values()))))
    for hand in range(count):
        dealt = slots.Sample(cells={name: values[shuffled[hand::count]] for name, values in cells.items()})
        workspace.put(slots.DEALT, dealt, part * count + hand)


def sum_block(workspace: Workspace, part: int) -> None:
    profile, parts = workspace.get(slots.PROFILE), workspace.get(slots.PLAN).parts
    if "partition" in parts:
        hands = [workspace.get(slots.DEALT, block * parts["sum"] + part).cells for block in range(parts["partition"])]
        cells = {name: np.concatenate([hand[name] for hand in hands]) for name in hands[0]}
    else:
        cells = _block(workspace, part)
    for share in range(parts["prepare"]):
        models, sums = workspace.get(slots.MODELS, share).by_column, {}
        for name, bases in workspace.get(slots.BASES, share).by_column.items():
            inputs, targets = _examples(profile, models[name].formula, cells)
            sums[name] = [Products.of(basis.sums(inputs, y)) for basis, y in zip(bases, targets, strict=True)]
        workspace.put(slots.SUMS, slots.Sums(by_column=sums), part * parts["prepare"] + share)


def combine(workspace: Workspace, part: int) -> None:
    parts, refitted = workspace.get(slots.PLAN).parts, {}
    blocks = [workspace.get(slots.SUMS, block * parts["prepare"] + part).by_column for block in range(parts["sum"])]
    for name, bases in workspace.get(slots.BASES, part).by_column.items():
        predictors = [basis.solve(total([block[name][i] for block in blocks])) for i, basis in enumerate(bases)]
        model = workspace.get(slots.MODELS, part).by_column[name]
        formula = model.formula.model_copy(update={"predictors": predictors})
        refitted[name] = model.model_copy(update={"formula": formula})
    workspace.put(slots.REFITTED, slots.Models(by_column=refitted), part)


def _block(workspace: Workspace, part: int) -> Cells:
    plan = workspace.get(slots.PLAN)
    size = plan.block_rows * math.ceil(plan.parts["apply"] / plan.parts["sum"])
    return workspace.rows(part * size, (part + 1) * size).cells


def _examples(profile: slots.Profile, formula: Formula, cells: Cells) -> tuple[Inputs, list[Floats]]:
    """The inputs and targets of the rows that have the output."""
    columns, name = {column.name: column for column in profile.usable}, formula.output_axis.column
    rows = np.flatnonzero(~np.isnan(cells[name]))
    own = {axis.column: cells[axis.column][rows] for axis in formula.input_axes}
    inputs = Inputs.of(formula.input_axes, columns, own, len(rows))
    return inputs, targets_of(columns[name], formula.output_axis, formula.classes, cells[name][rows])
