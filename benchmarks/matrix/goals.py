"""The speed and memory goals, held against the matrix's measurements."""

from collections.abc import Iterator
from typing import NamedTuple

SERVICES = "SQLite", "PostgreSQL"
PEER = "OutlierTree"
TIMES_THE_PEER = {(100_000, 10): 2, (1_000_000, 10): 5}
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
    by_shape = {(table.rows, table.columns): table for table in costs if table.name == "meters"}
    for table, own in costs.items():
        seconds = {interface: tasks["job"].seconds for interface, tasks in own.items()}
        if "Python" in own and PEER in own and (times := TIMES_THE_PEER.get((table.rows, table.columns))):
            yield Goal(f"{times}× {PEER}, s", str(table), seconds["Python"], seconds[PEER] / times)
        for service in SERVICES if "Python" in own else ():
            if service in own:
                added, allowed = seconds[service] - seconds["Python"], max(0.3, 0.3 * seconds["Python"])
                yield Goal("The service adds, s", f"{table}, {service}", added, allowed)
        for interface in own.keys() - {PEER}:
            case, allowed = f"{table}, {interface}", 5 * 8 * table.cells / 1e6 + 500
            yield Goal("Peak memory of the job, MB", case, own[interface]["job"].megabytes, allowed)
            # In Python the caller holds the job and every result that it asked for, all at once.
            if interface != "Python" and (others := [c.megabytes for t, c in own[interface].items() if t != "job"]):
                yield Goal("Peak memory of any result, MB", case, max(others), allowed)
    for (rows, columns), table in by_shape.items():
        for interface in costs[table].keys() - {PEER}:
            own, case = costs[table][interface], f"{table}, {interface}"
            if smaller := costs.get(by_shape.get((rows // 10, columns)), {}).get(interface):
                yield Goal("Ten times the rows, times the time", case, own["job"].seconds / smaller["job"].seconds, 12)
            if rows == 1_000_000 and interface in SERVICES and (small := costs.get(by_shape.get((5000, columns)))):
                for page in own.keys() & {"findings", "errors"}:
                    limit = SAME_TIME * small[interface][page].seconds + SAME_SECONDS
                    yield Goal(f"First page of {page} as at 5,000 rows, s", case, own[page].seconds, limit)


def of_starts(costs) -> Iterator[Goal]:
    for name, cost in costs.items():
        yield Goal("Start, s", name, cost.seconds, START_SECONDS[name])
