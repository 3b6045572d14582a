"""The store and its ledger driven by hand, in this process."""

import io

import sqlalchemy as sa

from briareus.options import Options
from briareus.pipeline.steps import STEPS
from briareus.table.limits import Limits
from briareus_store import jobs, ledger, tables
from briareus_store.submissions import Submission
from briareus_store.workspace import StoredWorkspace
from tests.support.tables import csv, orders, with_bad_order

OWNER = "ann"


def submit(database, content=None, owner=OWNER, key=None, room=1000, **options):
    submission = Submission(database, owner, Options.parse(options), key, room)
    return submission.of_upload("table.csv", io.BytesIO(content or csv(with_bad_order(orders()))))


def claim(database, worker="worker", lease_seconds=60):
    with database.write() as connection:
        return ledger.claim_next(connection, worker, lease_seconds)


def compute(database, claimed):
    """A step's workspace, ready to commit."""
    workspace = StoredWorkspace(database, claimed, Limits())
    STEPS[claimed.stage](workspace, claimed.part)
    return workspace


def drain(database):
    while claimed := claim(database):
        compute(database, claimed).commit(0)


def reread(database, job, owner=OWNER):
    with database.read() as connection:
        return jobs.get(connection, owner, job.id)


def row_counts(database):
    """Of every table that has rows, but for the metrics, which name no job."""
    with database.read() as connection:
        counts = {
            table.name: connection.scalar(sa.select(sa.func.count()).select_from(table))
            for table in tables.metadata.sorted_tables
        }
    return {name: count for name, count in counts.items() if count and name != "tallies"}
