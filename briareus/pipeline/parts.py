"""How a stage's work is shared out among its parts, and their results gathered again."""

from typing import TypeVar

from briareus.models.fitting import Modeller
from briareus.models.model import Model
from briareus.pipeline import slots
from briareus.pipeline.plan import Stage
from briareus.pipeline.workspace import D, Slot, Workspace
from briareus.scaling.search import ColumnScalings

T = TypeVar("T")


def share(workspace: Workspace, stage: Stage, part: int, items: list[T]) -> list[T]:
    return items[part :: workspace.get(slots.PLAN).parts[stage]]


def gather(workspace: Workspace, stage: Stage, slot: Slot[D]) -> list[D]:
    """Empty if the job has no such stage."""
    return [workspace.get(slot, part) for part in range(workspace.get(slots.PLAN).parts.get(stage, 0))]


def all_scalings(workspace: Workspace) -> dict[str, ColumnScalings]:
    return {k: v for part in gather(workspace, "scale", slots.SCALINGS) for k, v in part.by_column.items()}


def all_models(workspace: Workspace) -> dict[str, Model]:
    """Those fitted to every row take the place of the sample's."""
    parts = gather(workspace, "model", slots.MODELS) + gather(workspace, "combine", slots.REFITTED)
    return {k: v for part in parts for k, v in part.by_column.items()}


def modeller_of(workspace: Workspace) -> Modeller:
    columns = {column.name: column for column in workspace.get(slots.PROFILE).usable}
    selection, sample = workspace.get(slots.SELECTION), workspace.get(slots.SAMPLE).cells
    return Modeller(columns, all_scalings(workspace), selection, sample, workspace.options.model)
