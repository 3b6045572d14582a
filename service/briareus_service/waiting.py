"""Hold an answer until a job ends."""

import time
from typing import Annotated

import anyio
from fastapi import Query
from fastapi.concurrency import run_in_threadpool

from briareus_service.dependencies import Backend
from briareus_store import jobs

Wait = Annotated[float, Query(ge=0, le=600, description="Seconds to hold the answer, unless the job ends sooner.")]


async def job_after(back: Backend, job_id: str, seconds: float) -> jobs.Job:
    def look() -> jobs.Job:
        with back.database.read() as connection:
            return jobs.get(connection, job_id)

    start = time.monotonic()
    while not (job := await run_in_threadpool(look)).ended and (waited := time.monotonic() - start) < seconds:
        await anyio.sleep(min(0.01 + waited / 50, 0.25, seconds - waited))
    return job
