"""A job's results as one HTML page."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from briareus.exports.report import page
from briareus.exports.report.content import report_content
from briareus_service.dependencies import Back, SucceededJob
from briareus_service.on_demand import OnDemand
from briareus_service.problems import documented
from briareus_service.routes.home import page_headers
from briareus_store import model_files
from briareus_store.ledger import REPORT

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"], responses=documented(404, 409, 500))


class PageResponse(StreamingResponse):
    media_type = "text/html"


HTML: dict[int | str, dict[str, Any]] = {200: {"content": {"text/html": {"schema": {"type": "string"}}}}}


@router.get("/report", response_class=PageResponse, responses=HTML)
async def download_report(back: Back, job: SucceededJob, on_demand: Annotated[OnDemand, Depends()]) -> PageResponse:
    """One page that works offline. It is built once, and kept. Without its dataset, a job shows only its models."""

    def without_rows() -> list[bytes]:
        with back.database.read() as connection:
            model = model_files.export(connection, job)
        return [report_content(job.filename, model.results, model.fitted, None)]

    content = (await on_demand.file(job, REPORT))[1] if job.dataset_id else await run_in_threadpool(without_rows)
    return PageResponse(page.framed(content), headers=page_headers(await run_in_threadpool(page.policy)))
