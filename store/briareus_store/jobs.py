"""Jobs as users see them."""

import re
from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import Field
from typing_extensions import TypeAliasType

from briareus.documents import Document, Notice
from briareus.options import Options
from briareus.results import Summary
from briareus_store import datasets, ledger
from briareus_store.column_types import now
from briareus_store.database import clock
from briareus_store.errors import Conflict, DatasetDeleted, NotFound, ResultsNotReady
from briareus_store.paging import ID_CURSOR, Page, new_id, page_of_rows
from briareus_store.tables import aliases, jobs, steps

Status = TypeAliasType("Status", Literal["queued", "running", "succeeded", "failed", "cancelled"])

# The form of an alias or an owner. Every id has it too.
NAME = "[A-Za-z0-9][A-Za-z0-9._-]{0,63}"


class JobError(Document):
    """Why a job failed."""

    code: str = Field(examples=["too_few_rows"])
    detail: str


class Job(Document):
    """One analysis of a table."""

    id: str
    dataset_id: str | None
    """Null once the dataset is deleted, and for an imported model."""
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


FIELDS = [jobs.c[name] for name in Job.model_fields]


class Activity(NamedTuple):
    """What changes while a job is worked on."""

    stage: str | None
    progress: float
    ended: bool
    has_steps: bool


def add(connection: sa.Connection, owner: str, options: Options, **fields: Any) -> Job:
    row = {"status": "queued", "progress": 0, "notices": [], "worker_seconds": 0, "created_at": now(), **fields}
    row |= {"id": new_id(), "owner": owner, "options": options.model_dump(mode="json")}
    insert = jobs.insert().values(turn=clock(connection)).returning(*FIELDS)
    return Job.model_validate(connection.execute(insert, row).one()._mapping)


def named(owner: sa.ColumnElement[str] | str, name: sa.ColumnElement[str] | str) -> sa.ColumnElement[bool]:
    """True of the owner's job that has this id or alias."""
    alias = sa.select(aliases.c.job_id).where(aliases.c.owner == owner, aliases.c.name == name)
    return (jobs.c.owner == owner) & (
        jobs.c.id == sa.func.coalesce(alias.correlate_except(aliases).scalar_subquery(), name)
    )


def storable(name: str) -> str:
    """The name, or one that matches nothing in place of text that PostgreSQL would refuse."""
    return name if re.fullmatch(NAME, name) else ""


def not_found(name: str) -> NotFound:
    return NotFound(f"There is no job with the id or alias {name!r}.")


def get(connection: sa.Connection, owner: str, name: str, lock: bool = False) -> Job:
    """By id or alias. Another owner's job is as absent as one that never was."""
    query = sa.select(*FIELDS).where(named(owner, storable(name)))
    row = connection.execute(query.with_for_update(key_share=True) if lock else query).first()
    if row is None:
        raise not_found(name)
    return Job.model_validate(row._mapping)


def of_claim(connection: sa.Connection, claim: ledger.Claim) -> Job:
    row = connection.execute(sa.select(*FIELDS).where(jobs.c.id == claim.job_id)).one()
    return Job.model_validate(row._mapping)


def require_results(job: Job) -> Job:
    if job.status != "succeeded":
        advice = "it will have none" if job.ended else f"wait for it with GET /v1/jobs/{job.id}?wait=60"
        raise ResultsNotReady(f"The job's status is {job.status}, so it has no results; {advice}.")
    return job


def require_rows(job: Job) -> Job:
    if job.dataset_id is None:
        raise DatasetDeleted(
            "The job has no per-row results, since its dataset was deleted or it was imported. Its models remain."
        )
    return job


def activities(connection: sa.Connection, job_ids: Collection[str]) -> dict[str, Activity]:
    """Of those jobs that still exist."""
    rows = connection.execute(_ACTIVITIES, {"ids": list(job_ids)})
    return {row.id: Activity._make(row[1:]) for row in rows}


_ACTIVITIES = sa.select(
    jobs.c.id,
    jobs.c.stage,
    jobs.c.progress,
    jobs.c.finished_at.is_not(None),
    sa.exists().where(steps.c.job_id == jobs.c.id),
).where(jobs.c.id.in_(sa.bindparam("ids", expanding=True)), jobs.c.owner.is_not(None))


def unfinished(connection: sa.Connection, owner: str | None = None) -> dict[Status, int]:
    """How many jobs are queued, and how many running. Going by their steps keeps the history out of the count."""
    query = sa.select(jobs.c.status, sa.func.count()).group_by(jobs.c.status)
    query = query.where(jobs.c.id.in_(sa.select(steps.c.job_id)), jobs.c.finished_at.is_(None))
    if owner is not None:
        query = query.where(jobs.c.owner == owner)
    return {"queued": 0, "running": 0, **dict(connection.execute(query).all())}


def page(
    connection: sa.Connection, owner: str, status: Status | None, dataset_id: str | None, limit: int, cursor: str | None
) -> Page[Job]:
    query = sa.select(*FIELDS).where(jobs.c.owner == owner)
    if status:
        query = query.where(jobs.c.status == status)
    if dataset_id is not None:
        query = query.where(jobs.c.dataset_id == datasets.get(connection, owner, dataset_id).id)
    rows, total, following = page_of_rows(connection, query, jobs.c.id, ID_CURSOR, limit, cursor, descending=True)
    return Page(items=[Job.model_validate(row._mapping) for row in rows], total=total, next_cursor=following)


def cancel(connection: sa.Connection, owner: str, job_id: str) -> Job:
    ledger.end(connection, get(connection, owner, job_id).id, "cancelled")
    job = get(connection, owner, job_id)
    if job.status != "cancelled":
        raise Conflict(f"The job has already {job.status}, so it cannot be cancelled.")
    return job
