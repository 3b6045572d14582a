"""Hold answers while jobs run. However many clients wait, they share one query and hold no thread or connection."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Annotated, cast

import anyio
from fastapi import Depends, Query, Request

from briareus_service.backend import Backend
from briareus_store import jobs
from briareus_store.errors import Unavailable
from briareus_store.jobs import Activity, Job

MAX_WAIT_SECONDS = 600
WaitSeconds = Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to hold the answer, unless the job ends sooner.")

# Looks are this share of the latest client's wait apart, within bounds: quick jobs answer promptly, slow ones cheaply.
LAG_SHARE, LEAST_LAG, MOST_LAG = 0.02, 0.015, 0.2


@dataclass(eq=False)
class _Waiter:
    job_id: str
    condition: Callable[[Activity], bool]
    since: float = field(default_factory=time.monotonic)
    done: asyncio.Event = field(default_factory=asyncio.Event)


class Watcher:
    def __init__(self, back: Backend) -> None:
        self._back = back
        self._waiters: set[_Waiter] = set()
        self._task: asyncio.Task[None] | None = None
        self.closed = False

    def __len__(self) -> int:
        return len(self._waiters)

    async def until(self, job_id: str, condition: Callable[[Activity], bool], seconds: float) -> None:
        """Return once the condition holds, the job is gone, the time is up or the service is stopping."""
        if self.closed:
            return
        waiter = _Waiter(job_id, condition)
        self._waiters.add(waiter)
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._watch())
        try:
            with anyio.move_on_after(seconds):
                await waiter.done.wait()
        finally:
            self._waiters.discard(waiter)

    async def ended(self, owner: str, job: Job, seconds: float) -> Job:
        """The job at its end, or as it stands after so long."""
        if job.ended or not seconds:
            return job
        await self.until(job.id, lambda activity: activity.ended, seconds)
        # A 503 would tell whoever submitted the job that it had not been accepted.
        with contextlib.suppress(Unavailable):
            job = await self._back.read(jobs.get, owner, job.id)
        return job

    async def changes(self, owner: str, job: Job) -> AsyncIterator[Job]:
        """The job now, and after each change up to its end."""
        yield job
        while not job.ended and not self.closed:
            await self.until(job.id, _differs_from(job), MAX_WAIT_SECONDS)
            latest = await self._back.read(jobs.get, owner, job.id)
            if latest != job:
                yield (job := latest)

    def close(self) -> None:
        self.closed = True
        for waiter in self._waiters:
            waiter.done.set()

    async def _watch(self) -> None:
        while waiters := list(self._waiters):
            with contextlib.suppress(Unavailable):
                found = await self._back.read(jobs.activities, {waiter.job_id for waiter in waiters})
                for waiter in waiters:
                    if waiter.job_id not in found or waiter.condition(found[waiter.job_id]):
                        waiter.done.set()
            waited = time.monotonic() - max(waiter.since for waiter in self._waiters or waiters)
            await asyncio.sleep(min(max(LAG_SHARE * waited, LEAST_LAG), MOST_LAG))


def _differs_from(job: Job) -> Callable[[Activity], bool]:
    return lambda activity: activity.ended or (activity.stage, activity.progress) != (job.stage, job.progress)


async def _watcher(request: Request) -> Watcher:
    return cast(Watcher, request.app.state.watcher)


Watch = Annotated[Watcher, Depends(_watcher)]
