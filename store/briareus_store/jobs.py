"""Jobs as users see them."""

from datetime import datetime
from typing import Literal

import sqlalchemy as sa
from pydantic import Field
from typing_extensions import TypeAliasType

from briareus.documents import Document, Notice
from briareus.options import Options
from briareus.pipeline.plan import FIRST_STAGE
from briareus.results import Summary
from briareus_store import datasets, ledger, tables
from briareus_store.column_types import now
from briareus_store.errors import Conflict, DatasetDeleted, NotFound, ResultsNotReady
from briareus_store.paging import Page, new_id, page_of_rows

Status = TypeAliasType("Status", Literal["queued", "running", "succeeded", "failed", "cancelled"])


class JobError(Document):
    code: str = Field(examples=["too_few_rows"])
    detail: str


class Job(Document):
    id: str
    dataset_id: str | None
    """Null once the dataset is deleted."""
    filename: str
    status: Status
    stage: str | None = Field(examples=["model"])
    """What a running job is doing. `compiling kernels` happens once after an install."""
    progress: float
    """From 0 to 1."""
    error: JobError | None
    options: Options
    summary: Summary | None
    notices: list[Notice]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.finished_at is not None


def add(connection: sa.Connection, dataset_id: str, options: Options) -> tuple[Job, list[ledger.StepId]]:
    """A queued job, and the steps to send once the transaction is committed."""
    dataset = datasets.get(connection, dataset_id, lock=True)
    job_id = new_id()
    row = {"id": job_id, "dataset_id": dataset.id, "filename": dataset.filename, "created_at": now()}
    row |= {"status": "queued", "progress": 0, "options": options.model_dump(mode="json"), "notices": []}
    connection.execute(tables.jobs.insert(), row)
    return get(connection, job_id), ledger.add_steps(connection, job_id, FIRST_STAGE, 1)


def get(connection: sa.Connection, job_id: str) -> Job:
    query = tables.jobs.select().where(tables.jobs.c.id == job_id)
    row = connection.execute(query).first() if job_id.isalnum() else None
    if row is None:
        raise NotFound(f"There is no job {job_id!r}.")
    return Job.model_validate(row._mapping)


def with_results(connection: sa.Connection, job_id: str) -> Job:
    job = get(connection, job_id)
    if job.status != "succeeded":
        advice = "it will have none" if job.ended else f"wait for it with GET /v1/jobs/{job.id}?wait=60"
        raise ResultsNotReady(f"The job's status is {job.status}, so it has no results; {advice}.")
    return job


def require_rows(job: Job) -> Job:
    if job.dataset_id is None:
        raise DatasetDeleted("The job has no dataset any more, and so no per-row results. Its models remain.")
    return job


def page(
    connection: sa.Connection, status: Status | None, dataset_id: str | None, limit: int, cursor: str | None
) -> Page[Job]:
    table, query = tables.jobs, tables.jobs.select()
    if status:
        query = query.where(table.c.status == status)
    if dataset_id is not None:
        query = query.where(table.c.dataset_id == datasets.get(connection, dataset_id).id)
    rows, total, following = page_of_rows(connection, query, table.c.id, datasets.ID, limit, cursor, descending=True)
    return Page(items=[Job.model_validate(row._mapping) for row in rows], total=total, next_cursor=following)


def cancel(connection: sa.Connection, job_id: str) -> Job:
    ledger.end(connection, get(connection, job_id).id, "cancelled")
    job = get(connection, job_id)
    if job.status != "cancelled":
        raise Conflict(f"The job has already {job.status}, so it cannot be cancelled.")
    return job


def delete(connection: sa.Connection, job_id: str) -> None:
    connection.execute(tables.jobs.delete().where(tables.jobs.c.id == get(connection, job_id).id))
