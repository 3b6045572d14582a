"""The select stage."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from briareus import words
from briareus.documents import Notice
from briareus.errors import InvalidOptions
from briareus.scaling.search import ColumnScalings
from briareus.selection.dimension import boxes_of, by_box_counting, by_tug_of_war
from briareus.selection.fractal import Projection, Projections, hill_climb, reduce_dimension
from briareus.selection.options import SelectionOptions
from briareus.selection.quick_models import QuickModels
from briareus.selection.refine import Refiner
from briareus.selection.result import LogLogPoint, Selection, Step
from briareus.table.columns import Column
from briareus.table.rows import Cells

# Enough for a dimension to within about 0.1, and for quick models to rank columns.
ROWS = 2000
THESIS_GAIN = 0.7
# "A few columns", unless `max_inputs` says otherwise.
MOST_INPUTS = 16


def select_inputs(
    columns: Sequence[Column],
    scalings: dict[str, ColumnScalings],
    sample: Cells,
    options: SelectionOptions,
    seed: int,
) -> Selection:
    # Ties are broken by name, so that the order of the file's columns does not matter.
    by_name = sorted(columns, key=lambda column: column.name)
    cells = {name: values[:ROWS] for name, values in sample.items()}
    pinned = [column.name for column in by_name if column.role == "input"]
    most = options.max_inputs or max(MOST_INPUTS, len(pinned))
    if len(pinned) > most:
        raise InvalidOptions(f"{len(pinned)} columns are marked input; raise selection.max_inputs, now {most}.")
    projections = _projections(by_name, scalings, cells, options, seed)

    projection, steps = _search(by_name, projections, options, most)
    chosen = {*pinned, *(name for name, _ in projection)}
    if options.method != "manual":
        nominal = [column.name for column in by_name if column.nominal and column.role == "auto"]
        chosen.update(nominal[: most - len(chosen)])
    if options.method == "refined":
        chosen, more_steps = _refine(by_name, cells, chosen, options, most)
        steps += more_steps

    inputs = [column.name for column in columns if column.name in chosen]
    versions = dict.fromkeys(inputs, 0) | {name: place for name, place in projection if name in chosen}
    others = [column for column in columns if column.name not in chosen]
    outputs = [c.name for c in others if not c.nominal or c.role == "output" or options.method == "manual"]
    numeric = sorted(version for version in versions.items() if version in projections.boxes)
    dimension = projections.dimension(numeric) if numeric else None
    return Selection(
        method=options.method,
        inputs=inputs,
        outputs=outputs,
        fractal_dimension=dimension.value if dimension and dimension.self_similar else None,
        points=[
            LogLogPoint(log2_radius=-level, log2_pairs=pairs, fitted=dimension.first <= level < dimension.stop)
            for level, pairs in enumerate(dimension.log2_pairs)
        ]
        if dimension
        else [],
        steps=steps,
        projections=len(projections.self_similar),
        rejected_projections=projections.self_similar.count(False),
        versions=versions,
        notices=list(_notices(inputs, outputs, [c.name for c in others if c.name not in outputs], options)),
    )


def _refine(
    columns: Sequence[Column], cells: Cells, start: set[str], options: SelectionOptions, most: int
) -> tuple[set[str], list[Step]]:
    models = QuickModels(columns, cells)
    spends_budget = options.min_gain is None and options.max_inputs
    refiner = Refiner(columns, models, 0.0 if spends_budget else _min_gain(options), most)
    places, steps = refiner.refine([i for i, column in enumerate(columns) if column.name in start])
    if not places and options.min_gain is None:
        # Columns that are nearly all ties have too little error to pay for an input, however related they are.
        places, more_steps = Refiner(columns, models, 0.0, 1).refine([])
        steps += more_steps
    return {columns[i].name for i in places}, steps


def _min_gain(options: SelectionOptions) -> float:
    return THESIS_GAIN if options.min_gain is None else options.min_gain


def _projections(
    columns: Sequence[Column],
    scalings: dict[str, ColumnScalings],
    cells: Cells,
    options: SelectionOptions,
    seed: int,
) -> Projections:
    boxes = {}
    for column in (column for column in columns if not column.nominal):
        values = cells[column.name]
        seen = values[~np.isnan(values)]
        # Missing cells borrow other rows' values, since one fill would pile them into one box.
        filled = np.where(np.isnan(values), np.resize(seen, len(values)), values)
        # Only the hill climb chooses among versions; the rest take each column's best fit.
        for place, scaling in enumerate(scalings[column.name].versions[: None if options.method == "fractal" else 1]):
            boxes[column.name, place] = boxes_of(scaling.forward(filled))
    counting = options.estimator == "box_counting"
    return Projections(boxes, by_box_counting if counting else partial(by_tug_of_war, seed=seed))


def _search(
    columns: Sequence[Column], projections: Projections, options: SelectionOptions, most: int
) -> tuple[Projection, list[Step]]:
    """The numeric inputs, by fractal dimension."""
    roles = {column.name: column.role for column in columns}
    pinned = tuple((name, 0) for name, place in projections.boxes if roles[name] == "input" and place == 0)
    candidates = [version for version in projections.boxes if roles[version[0]] == "auto"]
    room = most - sum(column.nominal and column.role == "input" for column in columns)
    match options.method:
        case "manual":
            return pinned, []
        case "fdr":
            return reduce_dimension(projections, pinned, candidates, _min_gain(options), room)
        case method:
            # Refining does better than extra states would, so it starts from a plain greedy climb.
            states = len(columns) if method == "fractal" else 1
            return hill_climb(projections, pinned, candidates, _min_gain(options), room, states)


def _notices(inputs: list[str], outputs: list[str], unused: list[str], options: SelectionOptions) -> Iterator[Notice]:
    if not outputs:
        cause = "Labels are modelled only on request" if unused else "Every column became an input"
        yield Notice(code="no_outputs", message=f"{cause}, so there are no models. Mark a column as an output.")
    elif not inputs and options.method == "manual":
        yield Notice(code="no_inputs", message="No column is marked input, so each model is a constant.")
    elif not inputs and (options.method != "refined" or options.min_gain is not None):
        message = f"No column adds {_min_gain(options):g}, so each model is a constant. Lower selection.min_gain."
        yield Notice(code="no_inputs", message=message)
    elif not inputs:
        yield Notice(
            code="nothing_predicts", message="No column by itself predicts another, so each model is a constant."
        )
    elif options.method != "manual" and not options.max_inputs and len(inputs) == MOST_INPUTS:
        message = f"The search stopped at {MOST_INPUTS} inputs. Raise selection.max_inputs to allow more."
        yield Notice(code="input_limit", message=message)
    if unused and outputs:
        message = f"No model uses {words.listing(unused)}. Mark a column as an input or output to include it."
        yield Notice(code="unused_columns", message=message)
