"""What routes are given. Taking a job from here is what confines a route to its caller's jobs."""

from typing import Annotated, cast

from fastapi import Depends, Path, Query, Request

from briareus_service.backend import Backend
from briareus_store import jobs
from briareus_store.keys import Caller

Limit = Annotated[int, Query(ge=1, le=10_000, description="The most items to return.")]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
ColumnName = Annotated[str | None, Query(description="Only this column.")]
DatasetId = Annotated[str, Path(description="A dataset's id.")]
DEFAULT_LIMIT = 100


# All are `async` so that they cost no trip to a thread; the guard has done the lookup.
async def _backend(request: Request) -> Backend:
    return cast(Backend, request.app.state.backend)


async def _owner(request: Request) -> str:
    return cast(Caller, request.state.caller).owner


async def _any_job(
    request: Request, job_id: Annotated[str, Path(description="A job's id or alias.", examples=["orders"])]
) -> jobs.Job:
    if job := cast(Caller, request.state.caller).job:
        return job
    raise jobs.not_found(job_id)


Back = Annotated[Backend, Depends(_backend)]
Owner = Annotated[str, Depends(_owner)]
AnyJob = Annotated[jobs.Job, Depends(_any_job)]


async def _succeeded_job(job: AnyJob) -> jobs.Job:
    return jobs.require_results(job)


SucceededJob = Annotated[jobs.Job, Depends(_succeeded_job)]


async def _job_with_rows(job: SucceededJob) -> jobs.Job:
    return jobs.require_rows(job)


JobWithRows = Annotated[jobs.Job, Depends(_job_with_rows)]
