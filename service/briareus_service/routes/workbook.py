"""The user's own table as a workbook, which a worker builds when it is first asked for."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse

from briareus_service.on_demand import OnDemand
from briareus_service.problems import documented
from briareus_service.routes.findings import CheckedJob
from briareus_store.ledger import WORKBOOK

router = APIRouter(prefix="/jobs/{job_id}", tags=["findings"], responses=documented(404, 409, 413, 500))


class WorkbookResponse(StreamingResponse):
    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


_BYTES = {"schema": {"type": "string", "format": "binary"}}
# The general type is for client generators, which would skip a download of a type that they do not know.
XLSX: dict[int | str, dict[str, Any]] = {
    200: {"content": {WorkbookResponse.media_type: _BYTES, "application/octet-stream": _BYTES}}
}


@router.get("/findings.xlsx", response_class=WorkbookResponse, responses=XLSX)
async def download_workbook(job: CheckedJob, on_demand: Annotated[OnDemand, Depends()]) -> WorkbookResponse:
    """The table with its suspect cells highlighted and their reasons attached. It is built once, and kept."""
    size, chunks = await on_demand.file(job, WORKBOOK)
    headers = {"Content-Disposition": 'attachment; filename="findings.xlsx"', "Content-Length": str(size)}
    return WorkbookResponse(chunks, headers=headers)
