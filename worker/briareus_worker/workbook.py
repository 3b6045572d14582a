"""The step that builds a finished job's workbook."""

import tempfile

from briareus.exports.workbook import write_workbook
from briareus.table.columns import Column
from briareus_store import findings, results, tables
from briareus_store.database import Database
from briareus_store.workspace import StoredWorkspace


def build_workbook(database: Database, workspace: StoredWorkspace) -> None:
    job = workspace.job
    with database.read() as connection:
        columns = results.every(connection, tables.columns, Column, job.id)
    flagged = findings.flagged(database, job)
    with tempfile.TemporaryFile() as file:
        write_workbook(file, workspace.source(), job.options, workspace.limits, columns, flagged)
        workspace.put_file(file)
