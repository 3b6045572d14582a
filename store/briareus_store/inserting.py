"""Writing a job's records."""

from collections import defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from briareus_store import tables
from briareus_store.chunks import Record
from briareus_store.database import insert, is_sqlite


def insert_records(connection: sa.Connection, job_id: str, records: Iterable[Record]) -> None:
    """Rows that are there already stay: an earlier attempt at the same step wrote the same values."""
    by_table = defaultdict(list)
    for table, row in records:
        by_table[table].append({"job_id": job_id, **row})
    for table, rows in by_table.items():
        if table is tables.findings:
            _insert_findings(connection, rows)
        else:
            connection.execute(insert(connection, table).on_conflict_do_nothing(), rows)


def _insert_findings(connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
    """There may be a hundred thousand, and binding each field through SQLAlchemy would take most of the time."""
    if is_sqlite(connection):
        names = [column.name for column in tables.findings.c if column.name != "alternatives"]
        fields = itemgetter(*names)
        connection.exec_driver_sql(
            f"INSERT INTO findings ({', '.join(names)}, alternatives) VALUES ({'?, ' * len(names)}?) "
            "ON CONFLICT DO NOTHING",
            [(*fields(row), to_json(row["alternatives"]).decode()) for row in rows],
        )
    else:
        connection.exec_driver_sql(
            "INSERT INTO findings SELECT * FROM json_populate_recordset(NULL::findings, %s) ON CONFLICT DO NOTHING",
            (to_json(rows, inf_nan_mode="strings").decode(),),
        )
