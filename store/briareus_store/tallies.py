"""Counts of what workers have done, kept in the database so that one address reports on them all.

Each event adds a row in its own transaction: updating a shared counter would make all workers queue for it.
"""

import bisect
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from briareus_store.tables import tallies

Event = Literal["step", "loss", "failure", "job"]
# The upper ends of the buckets in which steps are counted, in seconds. One more takes the rest.
BUCKETS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


class Tally(NamedTuple):
    event: Event
    label: str
    bucket: int
    times: int
    seconds: float


def add(connection: sa.Connection, event: Event, label: str, seconds: float = 0) -> None:
    tally = Tally(event, label, bisect.bisect_left(BUCKETS, seconds), 1, seconds)
    connection.execute(tallies.insert(), tally._asdict())


def totals(connection: sa.Connection) -> list[Tally]:
    return _summed(connection.execute(tallies.select()))


def fold(connection: sa.Connection) -> None:
    """Replace the rows by their sums."""
    if sums := _summed(connection.execute(tallies.delete().returning(tallies))):
        connection.execute(tallies.insert(), [tally._asdict() for tally in sums])


def _summed(rows: Iterable[sa.Row[Any]]) -> list[Tally]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.event, row.label, row.bucket].append(row)
    return [
        Tally(*kind, sum(row.times for row in group), sum(row.seconds for row in group))
        for kind, group in sorted(groups.items())
    ]
