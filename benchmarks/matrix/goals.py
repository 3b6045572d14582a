"""The speed and memory goals, held against the matrix's measurements."""

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.matrix.interfaces import RESULTS

SERVICES = "SQLite", "PostgreSQL"
PEER = "OutlierTree"
TIMES_THE_PEER = {(100_000, 10): 2, (1_000_000, 10): 5}
FIRST_PAGES = "findings", "errors"
# What "about the same time" allows a first page.
SAME_TIME, SAME_SECONDS = 1.5, 0.005
START_SECONDS = {"briareus --help": 0.5, "briareus analyze, warm": 2.5, "first job after an install": 60}


class Goal(NamedTuple):
    goal: str
    case: str
    measured: float
    limit: float

    @property
    def holds(self):
        return self.measured <= self.limit


def of_jobs(costs) -> Iterator[Goal]:
    """`costs[table][interface][task]`, for the default job."""
    for table, own in costs.items():
        seconds = {interface: tasks["job"].seconds for interface, tasks in own.items()}
        if "Python" in own and PEER in own and (times := TIMES_THE_PEER.get((table.rows, table.columns))):
            yield Goal(f"{times}× {PEER}, s", str(table), seconds["Python"], seconds[PEER] / times)
        for service in (service for service in SERVICES if service in own):
            case = f"{table}, {service}"
            if "Python" in own:
                added, allowed = seconds[service] - seconds["Python"], max(0.3, 0.3 * seconds["Python"])
                yield Goal("The service adds, s", case, added, allowed)
            if results := [cost.megabytes for task, cost in own[service].items() if task in RESULTS]:
                yield Goal("Peak memory of any result, MB", case, max(results), _megabytes_allowed(table))
            if table.rows == 1_000_000 and (small := _with_rows(costs, table, 5000)):
                for page in own[service].keys() & FIRST_PAGES:
                    limit = SAME_TIME * small[service][page].seconds + SAME_SECONDS
                    yield Goal(f"First page of {page} as at 5,000 rows, s", case, own[service][page].seconds, limit)
    for interface in dict.fromkeys(name for own in costs.values() for name in own if name != PEER):
        yield from of_growth(interface, {table: own[interface]["job"] for table, own in costs.items()})


def of_growth(way, costs) -> Iterator[Goal]:
    """`costs[table]`, for one way of running a job."""
    for table, cost in costs.items():
        yield Goal("Peak memory of the job, MB", f"{table}, {way}", cost.megabytes, _megabytes_allowed(table))
        if smaller := _with_rows(costs, table, table.rows // 10):
            yield Goal("Ten times the rows, times the time", f"{table}, {way}", cost.seconds / smaller.seconds, 12)


def _megabytes_allowed(table):
    return 5 * 8 * table.cells / 1e6 + 500


def _with_rows(costs, table, rows):
    """The entry of the table that differs from this one only in its rows."""
    wanted = table.name, rows, table.columns
    return next((own for other, own in costs.items() if (other.name, other.rows, other.columns) == wanted), None)


def of_starts(costs) -> Iterator[Goal]:
    for name, cost in costs.items():
        yield Goal("Start, s", name, cost.seconds, START_SECONDS[name])


def summary(found):
    for name in dict.fromkeys(goal.goal for goal in found):
        cases = [goal for goal in found if goal.goal == name]
        missed = [goal for goal in cases if not goal.holds]
        for goal in missed or [max(cases, key=lambda goal: goal.measured / goal.limit)]:
            yield goal._asdict() | {"cases that hold": f"{len(cases) - len(missed)} of {len(cases)}"}
