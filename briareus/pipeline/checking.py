"""The steps that fit the checks."""

from threading import Lock
from weakref import WeakValueDictionary

from briareus.checks.calibration import assemble
from briareus.checks.checker import Checker
from briareus.checks.fitting import fit_column
from briareus.checks.neighbours import Neighbours
from briareus.checks.sample import CheckSample
from briareus.pipeline import slots
from briareus.pipeline.parts import gather, share
from briareus.pipeline.workspace import Workspace

# Steps that run at once in one process share their view of the sample, which is nine times its size. The view holds
# the sample, so the sample's id is a safe key.
_in_use: WeakValueDictionary[int, Neighbours] = WeakValueDictionary()
_building = Lock()


def check(workspace: Workspace, part: int) -> None:
    neighbours = _neighbours(workspace)
    places = share(workspace, "check", part, list(range(len(neighbours.sample.columns))))
    workspace.put(slots.CHECKS, slots.Checks(by_place={place: fit_column(neighbours, place) for place in places}), part)


def calibrate(workspace: Workspace, _: int) -> None:
    profile = workspace.get(slots.PROFILE)
    checks = {place: own for part in gather(workspace, "check", slots.CHECKS) for place, own in part.by_place.items()}
    checker = assemble(
        _neighbours(workspace),
        [checks[place] for place in sorted(checks)],
        {column.name: column for column in profile.usable},
        profile.rows,
        workspace.options.seed,
    )
    workspace.put(slots.CHECKER, checker)


def checker_of(workspace: Workspace) -> Checker | None:
    return workspace.get(slots.CHECKER) if "calibrate" in workspace.get(slots.PLAN).parts else None


def _neighbours(workspace: Workspace) -> Neighbours:
    columns, cells = workspace.get(slots.PROFILE).usable, workspace.get(slots.SAMPLE).cells
    with _building:
        if (neighbours := _in_use.get(id(cells))) is None:
            neighbours = _in_use[id(cells)] = Neighbours.of(CheckSample.of(columns, cells), [c.name for c in columns])
    return neighbours
