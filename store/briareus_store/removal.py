"""Deleting, in two parts so that no transaction is long.

A short one takes the thing from its owner, which hides it, and sets its `purge_at`. Purging then removes its rows
in batches; if that is cut short, housekeeping carries on.
"""

import contextlib
import time
from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from briareus import words
from briareus_store import datasets, files, jobs, ledger, tables
from briareus_store.column_types import now
from briareus_store.database import Database, clock, give_way
from briareus_store.errors import Conflict, NotFound

ROWS_PER_BATCH = 250
SECONDS_PER_WRITE = 0.05

_OF_JOBS = [table for table in tables.metadata.sorted_tables if "job_id" in table.primary_key.columns]


def delete_job(database: Database, owner: str, name: str) -> None:
    """Remove a job, its model and every result."""
    with database.write() as connection:
        job_id = jobs.get(connection, owner, name, lock=True).id
        if names := connection.scalars(sa.select(tables.aliases.c.name).filter_by(job_id=job_id)).all():
            raise Conflict(f"The job is in use as {words.listing(sorted(names))}; move or delete its aliases first.")
        _stop(connection, job_id, owner=None)
    _purge_job(database, job_id)


def delete_dataset(database: Database, owner: str, dataset_id: str) -> None:
    """Remove an upload and its jobs' per-row results; cancel its unfinished jobs; keep the models."""
    with database.write() as connection:
        datasets.get(connection, owner, dataset_id, lock=True)
        its_jobs = sa.select(tables.jobs.c.id).filter_by(dataset_id=dataset_id).order_by(tables.jobs.c.id)
        job_ids = connection.scalars(its_jobs.with_for_update(key_share=True)).all()
        for job_id in job_ids:
            _stop(connection, job_id, dataset_id=None)
        disown = tables.datasets.update().filter_by(id=dataset_id)
        connection.execute(disown.values(owner=None, purge_at=clock(connection)))
    for job_id in job_ids:
        _purge_job(database, job_id)
    _purge_dataset(database, dataset_id)


def purge(database: Database) -> None:
    """Clear away what failed and cancelled jobs, broken uploads and interrupted deletions have left."""
    for table, purge_one in (tables.jobs, _purge_job), (tables.datasets, _purge_dataset):
        with database.read() as connection:
            due = connection.scalars(sa.select(table.c.id).where(table.c.purge_at <= clock(connection))).all()
        for item in due:
            purge_one(database, item)


def expire(database: Database, days: float) -> None:
    """Delete the jobs that ended so long ago and have no alias, and the datasets unused for as long."""
    cutoff, job, dataset = now() - timedelta(days=days), tables.jobs.c, tables.datasets.c
    named = sa.exists().where(tables.aliases.c.job_id == job.id)
    used = sa.exists().where(job.dataset_id == dataset.id, job.finished_at.is_(None) | (job.finished_at >= cutoff))
    for columns, old, delete in (
        (job, (job.finished_at < cutoff) & ~named, delete_job),
        (dataset, (dataset.created_at < cutoff) & ~used, delete_dataset),
    ):
        query = sa.select(columns.id, columns.owner).where(old, columns.owner.is_not(None))
        with database.read() as connection:
            candidates = connection.execute(query).all()
        for item, owner in candidates:
            # The list goes stale while it is worked through, so each is looked at again.
            with database.read() as connection:
                still_old = connection.execute(query.where(columns.id == item)).first()
            if still_old:
                with contextlib.suppress(Conflict, NotFound):
                    delete(database, owner, item)


def _stop(connection: sa.Connection, job_id: str, **cleared: None) -> None:
    ledger.end(connection, job_id, "cancelled")
    # A job that had ended may still have a step on demand.
    connection.execute(tables.steps.delete().filter_by(job_id=job_id))
    connection.execute(tables.jobs.update().filter_by(id=job_id).values(purge_at=clock(connection), **cleared))


def _purge_job(database: Database, job_id: str) -> None:
    job = tables.jobs.c
    with database.read() as connection:
        state = connection.execute(sa.select(job.owner, job.status).where(job.id == job_id)).first()
    if state is None:
        return
    keeps_models = state.owner is not None and state.status == "succeeded"
    _delete_in_batches(database, tables.PER_ROW if keeps_models else _OF_JOBS, job_id=job_id)
    with database.write() as connection:
        if state.owner is None:
            connection.execute(tables.jobs.delete().filter_by(id=job_id))
        else:
            # If it has been deleted meanwhile, more remains to purge.
            connection.execute(tables.jobs.update().filter_by(id=job_id, owner=state.owner).values(purge_at=None))


def _purge_dataset(database: Database, dataset_id: str) -> None:
    _delete_in_batches(database, [tables.upload_chunks], dataset_id=dataset_id)
    with database.write() as connection:
        connection.execute(tables.datasets.delete().filter_by(id=dataset_id))


def _delete_in_batches(database: Database, from_tables: Sequence[sa.Table], **key: str) -> None:
    remaining = list(from_tables)
    while remaining:
        with database.write() as connection:
            deadline = time.monotonic() + SECONDS_PER_WRITE
            while remaining and time.monotonic() < deadline:
                table = remaining[-1]
                size = files.CHUNKS_PER_WRITE if "content" in table.c else ROWS_PER_BATCH
                batch = sa.select(*table.primary_key).filter_by(**key).limit(size).correlate(None)
                # A batch may come up short because another purge took part of it, so only an empty table ends it.
                connection.execute(table.delete().where(sa.tuple_(*table.primary_key).in_(batch)))
                if connection.execute(batch.limit(1)).first() is None:
                    remaining.pop()
        give_way()
