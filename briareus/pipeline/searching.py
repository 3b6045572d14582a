"""The search stage: each numeric output's best subsets of all other columns, and the study of LAV."""

import numpy as np

from briareus.learners.subsets.search import search_subsets
from briareus.learners.subsets.study import run_study
from briareus.models.fitting import Scaled
from briareus.pipeline import slots
from briareus.pipeline.parts import gather, modeller_of, share
from briareus.pipeline.workspace import Workspace


def search(workspace: Workspace, part: int) -> None:
    modeller, options, seed = modeller_of(workspace), workspace.options.model, workspace.options.seed
    subsets, studies = [], []
    for name in share(workspace, "search", part, modeller.selection.outputs):
        others = [other for other in modeller.columns if other != name]
        if modeller.columns[name].nominal or not others:
            continue
        rows = np.flatnonzero(~np.isnan(modeller.sample[name]))
        y = modeller.sample[name][rows]
        if options.subsets:
            scaled: Scaled = "fitted" if options.subsets.scaled else "raw"
            inputs, target = modeller.space(others, scaled).inputs.take(rows), modeller.scaling(name, scaled).forward(y)
            quantile = options.lav.quantile if options.learner == "lav" else None
            subsets.append(search_subsets(name, inputs, target, options.subsets, quantile, seed))
        if options.study:
            studies.append(run_study(name, modeller.space(others, "raw").inputs.take(rows), y, options.study, seed))
    workspace.put(slots.SEARCHES, slots.Searches(subsets=subsets, studies=studies), part)


def all_searches(workspace: Workspace) -> slots.Searches:
    return slots.Searches.merged(gather(workspace, "search", slots.SEARCHES))


def best_inputs(workspace: Workspace) -> dict[str, list[str]]:
    return {own.column: own.subsets[0].columns for own in all_searches(workspace).subsets}
