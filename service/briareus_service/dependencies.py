"""What routes are given."""

from dataclasses import dataclass
from typing import Annotated, cast

from fastapi import Depends, Path, Query, Request

from briareus_store import jobs
from briareus_store.database import Database
from briareus_store.settings import Settings
from briareus_worker.dispatcher import Dispatcher


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    dispatcher: Dispatcher


async def _backend(request: Request) -> Backend:
    return cast(Backend, request.app.state.backend)


Back = Annotated[Backend, Depends(_backend)]
JobId = Annotated[str, Path(description="The job's id.")]
Limit = Annotated[int, Query(ge=1, le=10_000, description="The most items to return.")]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
ColumnName = Annotated[str | None, Query(description="Only this column.")]
DEFAULT_LIMIT = 100


def _succeeded_job(back: Back, job_id: JobId) -> jobs.Job:
    with back.database.read() as connection:
        return jobs.with_results(connection, job_id)


SucceededJob = Annotated[jobs.Job, Depends(_succeeded_job)]


async def _job_with_rows(job: SucceededJob) -> jobs.Job:
    return jobs.require_rows(job)


JobWithRows = Annotated[jobs.Job, Depends(_job_with_rows)]
