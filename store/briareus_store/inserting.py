"""Writing a job's records."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from briareus_store.database import insert

# A table, and one of its rows less the job's id.
Record = tuple[sa.Table, dict[str, Any]]
# Each column's place in the user's table, by name.
Positions = dict[str, int]


def insert_records(connection: sa.Connection, job_id: str, records: Iterable[Record]) -> None:
    """Rows that are there already stay: an earlier attempt at the same step wrote the same values."""
    by_table = defaultdict(list)
    for table, row in records:
        by_table[table].append({"job_id": job_id, **row})
    for table, rows in by_table.items():
        connection.execute(insert(connection, table).on_conflict_do_nothing(), rows)
