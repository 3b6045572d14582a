"""docs/sql.md names only what exists, and its examples run."""

import re
from pathlib import Path

import pytest

from briareus_store import aliases
from tests.support import ledger

PAGE = (Path(__file__).parents[2] / "docs" / "sql.md").read_text()


@pytest.mark.parametrize("env", ["postgresql"], indirect=True)
def test_every_documented_column_exists_and_every_example_finds_rows(database):
    job = ledger.submit(database, owner="local")
    ledger.drain(database)
    described = re.findall(r"^\| `(\w+)` \|[^|]+\|([^|]+)\|", PAGE, re.MULTILINE)
    examples = re.findall("```sql\n(.*?)```", PAGE, re.DOTALL)
    assert len(described) >= 10
    assert len(examples) >= 3
    with database.write() as connection:
        aliases.put(connection, "local", "orders", job.id)
        for table, columns in described:
            connection.exec_driver_sql(f"SELECT {columns.replace('`', chr(34))} FROM {table}")
        for example in examples:
            assert connection.exec_driver_sql(example).all(), example
