"""Following jobs, and ending them."""

import contextlib
from collections.abc import AsyncIterable
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.sse import EventSourceResponse

from briareus_service.dependencies import DEFAULT_LIMIT, AnyJob, Back, Cursor, Limit, Owner
from briareus_service.problems import documented
from briareus_service.waiting import WaitSeconds, Watch
from briareus_store import jobs, removal
from briareus_store.errors import NotFound, Unavailable
from briareus_store.jobs import Job, Status
from briareus_store.paging import Page

router = APIRouter(prefix="/jobs", tags=["jobs"], responses=documented(404))


@router.get("")
def list_jobs(
    back: Back,
    owner: Owner,
    status: Annotated[Status | None, Query(description="Only jobs with this status.")] = None,
    dataset_id: Annotated[str | None, Query(description="Only this dataset's jobs.")] = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[Job]:
    """Newest first."""
    with back.database.read() as connection:
        return jobs.page(connection, owner, status, dataset_id, limit, cursor)


@router.get("/{job_id}")
async def get_job(watcher: Watch, owner: Owner, job: AnyJob, wait: Annotated[float, WaitSeconds] = 0) -> Job:
    """The job's status and progress, and its summary once it has succeeded."""
    return await watcher.ended(owner, job, wait)


@router.get("/{job_id}/events", response_class=EventSourceResponse)
async def follow_job(watcher: Watch, owner: Owner, job: AnyJob) -> AsyncIterable[Job]:
    """Server-sent events: the job now, and again at each change. If the last has no `finished_at`, connect again."""
    # The answer has begun, so it is the next connection that gets the problem.
    with contextlib.suppress(NotFound, Unavailable):
        async for latest in watcher.changes(owner, job):
            yield latest


@router.post("/{job_id}/cancel", responses=documented(409))
def cancel_job(back: Back, owner: Owner, job: AnyJob) -> Job:
    """Stop a job that has not finished."""
    with back.database.write() as connection:
        return jobs.cancel(connection, owner, job.id)


@router.delete("/{job_id}", status_code=204, responses=documented(409))
def delete_job(back: Back, owner: Owner, job: AnyJob) -> None:
    """Remove the job, its model and every result, unless an alias names it. Its dataset stays."""
    removal.delete_job(back.database, owner, job.id)
