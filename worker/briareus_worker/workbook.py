"""The step that builds a finished job's workbook."""

import tempfile
from itertools import chain

from briareus.table.columns import Column
from briareus.workbook import write_workbook
from briareus_store import results, tables
from briareus_store.database import Database
from briareus_store.findings import FindingQuery
from briareus_store.workspace import StoredWorkspace


def build_workbook(database: Database, workspace: StoredWorkspace) -> None:
    job = workspace.job
    assert job.summary is not None
    with database.read() as connection:
        columns = results.every(connection, tables.columns, Column, job.id)
    flagged = chain.from_iterable(FindingQuery(database, job.id, job.summary.threshold).batches())
    with tempfile.TemporaryFile() as file:
        write_workbook(file, workspace.source(), job.options, workspace.limits, columns, flagged)
        workspace.put_file(file)
