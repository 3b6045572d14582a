"""The user's own table as a workbook, which a worker builds when it is first asked for."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from briareus_service.dependencies import Back, Owner
from briareus_service.problems import JobProblem, documented
from briareus_service.routes.findings import CheckedJob
from briareus_service.waiting import MAX_WAIT_SECONDS, Watch
from briareus_store import files, jobs, tables
from briareus_store.errors import Unavailable
from briareus_store.ledger import WORKBOOK

router = APIRouter(prefix="/jobs/{job_id}", tags=["findings"], responses=documented(404, 409, 413, 500))


class WorkbookResponse(StreamingResponse):
    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


_BYTES = {"schema": {"type": "string", "format": "binary"}}
# The general type is for client generators, which would skip a download of a type that they do not know.
XLSX: dict[int | str, dict[str, Any]] = {
    200: {"content": {WorkbookResponse.media_type: _BYTES, "application/octet-stream": _BYTES}}
}
Wait = Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the workbook to be built.")]


@router.get("/findings.xlsx", response_class=WorkbookResponse, responses=XLSX)
async def download_workbook(
    back: Back, watcher: Watch, owner: Owner, job: CheckedJob, wait: Wait = MAX_WAIT_SECONDS
) -> WorkbookResponse:
    """The table with its suspect cells highlighted and their reasons attached. It is built once, and kept."""

    def order() -> None:
        with back.database.write() as connection:
            jobs.require_rows(jobs.get(connection, owner, job.id, lock=True))
            files.order(connection, job.id, WORKBOOK)
        back.dispatcher.steps_added()

    built = await back.read(files.built, job.id, WORKBOOK)
    if built is None or built.error:
        await run_in_threadpool(order)
        await watcher.until(job.id, lambda activity: not activity.has_steps, wait)
        jobs.require_rows(await back.read(jobs.get, owner, job.id))
        built = await back.read(files.built, job.id, WORKBOOK)
    if built is None:
        raise Unavailable("The workbook is still being built; ask again shortly.")
    if built.error:
        raise JobProblem(job, built.error.code, built.error.detail)
    headers = {"Content-Disposition": 'attachment; filename="findings.xlsx"', "Content-Length": str(built.bytes)}
    chunks = files.read(back.database, tables.file_chunks, built.bytes or 0, job_id=job.id, name=WORKBOOK)
    return WorkbookResponse(chunks, headers=headers)
