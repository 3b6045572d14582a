"""What deleting and retention remove, table by table, on both databases."""

import io
from datetime import timedelta

import pytest

from briareus.table.limits import Limits
from briareus_store import aliases, datasets, files, jobs, ledger, removal, tables
from briareus_store.column_types import now
from briareus_store.errors import Conflict, NotFound
from briareus_store.workspace import StoredWorkspace
from tests.support.ledger import OWNER, claim, compute, drain, reread, row_counts, submit

UPLOAD = {"datasets", "upload_chunks"}
# Spelt out, so that a new table of per-row results fails this test until deleting a dataset clears it.
MODEL = {"jobs", "documents", "columns", "scalings", "selections", "models", "relations"}


def finished(database):
    """A job with rows in every table that it can have, a workbook's included."""
    job = submit(database)
    drain(database)
    with database.write() as connection:
        files.order(connection, job.id, ledger.WORKBOOK)
    workspace = StoredWorkspace(database, claim(database), Limits())
    workspace.put_file(io.BytesIO(b"a workbook"))
    workspace.commit(0)
    return job


def test_deleting_a_dataset_and_then_its_job_leaves_nothing_and_touches_no_other(database, monkeypatch):
    monkeypatch.setattr(removal, "ROWS_PER_BATCH", 2)
    finished(database)
    other = row_counts(database)
    assert set(tables.metadata.tables) - set(other) <= {"api_keys", "aliases", "steps", "tallies", "relations"}
    job = finished(database)
    removal.delete_dataset(database, OWNER, job.dataset_id)
    assert row_counts(database) == {name: count * (2 if name in MODEL else 1) for name, count in other.items()}
    assert (reread(database, job).status, reread(database, job).dataset_id) == ("succeeded", None)
    removal.delete_job(database, OWNER, job.id)
    assert row_counts(database) == other


def test_deleting_a_job_leaves_only_its_upload(database):
    removal.delete_job(database, OWNER, finished(database).id)
    assert set(row_counts(database)) == UPLOAD


def test_a_finished_job_keeps_no_sample_of_its_rows_among_its_documents(database):
    finished(database)
    with database.read() as connection:
        assert "sample" not in {row.slot for row in connection.execute(tables.documents.select())}


def test_what_a_cancelled_job_had_stored_is_purged(database):
    job = submit(database)
    compute(database, claim(database)).commit(0)
    assert "cell_chunks" in row_counts(database)
    with database.write() as connection:
        jobs.cancel(connection, OWNER, job.id)
    removal.purge(database)
    assert set(row_counts(database)) == UPLOAD | {"jobs"}


def test_a_deletion_that_is_cut_short_hides_at_once_and_is_finished_later(database, monkeypatch):
    job = finished(database)
    with monkeypatch.context() as patch:
        patch.setattr(removal, "_delete_in_batches", lambda *_, **__: 1 / 0)
        for delete, item in (removal.delete_dataset, job.dataset_id), (removal.delete_job, job.id):
            with pytest.raises(ZeroDivisionError):
                delete(database, OWNER, item)
            with pytest.raises(NotFound):
                delete(database, OWNER, item)
    assert "cell_chunks" in row_counts(database)
    removal.purge(database)
    assert row_counts(database) == {}


def test_an_upload_is_unseen_until_it_is_whole_and_is_purged_if_its_process_dies(database):
    class Dying(io.BytesIO):
        def read(self, size):
            if self.tell() == files.CHUNKS_PER_WRITE * files.CHUNK_BYTES:
                raise SystemExit
            return super().read(size)

    with pytest.raises(SystemExit), datasets.adding(database, OWNER, "table.csv", Dying(bytes(9 * 2**20))):
        pass
    removal.purge(database)
    assert row_counts(database) == {"datasets": 1, "upload_chunks": files.CHUNKS_PER_WRITE}
    with database.write() as connection:
        assert datasets.page(connection, OWNER, 10, None).total == 0
        later = tables.datasets.c.purge_at - datasets.ABANDONED_SECONDS
        connection.execute(tables.datasets.update().values(purge_at=later))
    removal.purge(database)
    assert row_counts(database) == {}


def test_retention_spares_recent_named_and_unfinished_jobs(database):
    old, named, recent = (submit(database) for _ in range(3))
    drain(database)
    unfinished, long_ago = submit(database), now() - timedelta(days=31)
    with database.write() as connection:
        aliases.put(connection, OWNER, "orders", named.id)
        connection.execute(tables.datasets.update().values(created_at=long_ago))
        connection.execute(tables.jobs.update().values(created_at=long_ago))
        for job in old, named:
            connection.execute(tables.jobs.update().filter_by(id=job.id).values(finished_at=long_ago))
    removal.expire(database, days=30)
    with database.read() as connection:
        left = {job.id: job.dataset_id for job in jobs.page(connection, OWNER, None, None, 10, None).items}
    assert left == {named.id: None, recent.id: recent.dataset_id, unfinished.id: unfinished.dataset_id}
    assert row_counts(database)["datasets"] == 2
    with pytest.raises(Conflict, match="orders"):
        removal.delete_job(database, OWNER, named.id)
