"""Files that a worker builds when they are first asked for, and that are then kept."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Query
from fastapi.concurrency import run_in_threadpool

from briareus_service.dependencies import Back, Owner
from briareus_service.problems import JobProblem
from briareus_service.waiting import MAX_WAIT_SECONDS, Watch
from briareus_store import files, jobs, ledger, tables
from briareus_store.errors import Unavailable

Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the file to be built.")]


@dataclass
class OnDemand:
    back: Back
    watcher: Watch
    owner: Owner
    wait: Wait = MAX_WAIT_SECONDS

    async def file(self, job: jobs.Job, name: ledger.Task) -> tuple[int, Iterator[bytes]]:
        """Its size and its chunks."""
        back = self.back

        def order() -> None:
            with back.database.write() as connection:
                jobs.require_rows(jobs.get(connection, self.owner, job.id, lock=True))
                files.order(connection, job.id, name)
            back.dispatcher.steps_added()

        built = await back.read(files.built, job.id, name)
        if built is None or built.error:
            await run_in_threadpool(order)
            await self.watcher.until(job.id, lambda activity: not activity.has_steps, self.wait)
            jobs.require_rows(await back.read(jobs.get, self.owner, job.id))
            built = await back.read(files.built, job.id, name)
        if built is None:
            raise Unavailable(f"The {name} is still being built; ask again shortly.")
        if built.error:
            raise JobProblem(job, built.error.code, built.error.detail)
        size = built.bytes or 0
        return size, files.read(back.database, tables.file_chunks, size, job_id=job.id, name=name)
