"""The one translation from errors to HTTP: RFC 9457 problems, each with a stable `code`."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import Field
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from briareus.documents import Document
from briareus.errors import BriareusError
from briareus.options import describe_faults
from briareus_store.errors import Unavailable
from briareus_store.jobs import Job
from briareus_store.settings import Settings
from briareus_worker import logs

MEDIA_TYPE = "application/problem+json"

# Any other code is a fault in what was sent, and so 422.
STATUS = {
    "unauthorized": 401,
    "foreign_origin": 403,
    "not_found": 404,
    "wait_expired": 408,
    "conflict": 409,
    "results_not_ready": 409,
    "dataset_deleted": 409,
    "checks_disabled": 409,
    "job_cancelled": 409,
    "verdict_fail": 412,
    "limit_exceeded": 413,
    "queue_full": 429,
    "internal_error": 500,
    "out_of_memory": 500,
    "time_limit": 500,
    "worker_lost": 500,
    "unavailable": 503,
}
MEANINGS = {
    400: "The body cannot be parsed.",
    401: "The API key is missing, unknown or revoked.",
    403: "A service without keys was called by another name than localhost, or from another site's page.",
    404: "Something named does not exist, or is another key's.",
    408: "A gate had no verdict when its wait ended.",
    409: "The state of the job does not allow this.",
    412: "The table failed its gate.",
    413: "The request or the table is past a limit.",
    422: "Something sent is wrong; `detail` names the cause and the cure.",
    429: "Too many jobs are unfinished. Retry after `Retry-After` seconds.",
    500: "The service or a worker met a fault.",
    503: "The service cannot answer just now. Retry after `Retry-After` seconds.",
}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "5"}}

log = logging.getLogger(__name__)


class Problem(Document):
    """What went wrong, and what to do about it."""

    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    code: str = Field(examples=["unknown_column"])
    """Stable, for programs to act on."""
    detail: str = Field(examples=["There is no column named 'totl'. The nearest is 'total'."])
    job_id: str | None = None
    """The job, if the problem is that job's."""


class JobProblem(Exception):
    """A job that was waited for did not come out as its caller needs."""

    def __init__(self, job: Job, code: str, detail: str) -> None:
        self.job, self.code, self.detail = job, code, detail


def problem(
    code: str,
    detail: str,
    status: int | None = None,
    job_id: str | None = None,
    headers: dict[str, str] | None = None,
) -> JSONResponse:
    status = status or STATUS.get(code, 422)
    body = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail, job_id=job_id)
    return JSONResponse(
        body.model_dump(exclude_none=True), status, HEADERS.get(status, {}) | (headers or {}), MEDIA_TYPE
    )


def problem_of(error: BriareusError) -> JSONResponse:
    if isinstance(error, Unavailable):
        log.warning("%s", error, extra=logs.outage(error))
    return problem(error.code, str(error))


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """OpenAPI entries for the problems that a route can give."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": MEANINGS[status], "content": content} for status in statuses}


class _ReplacingPlain413:
    """A body that announces too great a length is refused in plain text, past every exception handler."""

    def __init__(self, app: ASGIApp, replacement: JSONResponse) -> None:
        self._app, self._replacement = app, replacement

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        replaced = False

        async def send_or_replace(message: Message) -> None:
            nonlocal replaced
            if message.get("status") == 413 and Headers(raw=message["headers"])["content-type"] != MEDIA_TYPE:
                replaced = True
                await self._replacement(scope, receive, send)
            elif not replaced:
                await send(message)

        await self._app(scope, receive, send_or_replace)


def _describe_invalid(error: RequestValidationError) -> str:
    """The usual slips with curl get their cure."""
    match error.errors()[0]:
        case {"type": "json_invalid", "loc": (_, place)}:
            return f"The body is not valid JSON, at character {place}."
        case {"loc": ("body",), "input": bytes()}:
            return "Send the body with `Content-Type: application/json`, as curl's `--json` does."
        case {"loc": ("body", "file")}:
            return "Send the table as the multipart file `file`, as curl's `-F file=@table.csv` does."
    return describe_faults({**fault, "loc": fault["loc"][1:] or fault["loc"]} for fault in error.errors())


def install(app: FastAPI, settings: Settings) -> None:
    too_large = problem(
        "limit_exceeded",
        f"The body is too large: a file may have {settings.limits.upload_bytes:,} bytes, and JSON "
        f"{settings.max_json_bytes:,}. Send less, or raise BRIAREUS_LIMITS__UPLOAD_BYTES or BRIAREUS_MAX_JSON_BYTES.",
    )
    app.add_middleware(_ReplacingPlain413, replacement=too_large)

    @app.exception_handler(BriareusError)
    async def _own(_: Request, error: BriareusError) -> JSONResponse:
        return problem_of(error)

    @app.exception_handler(JobProblem)
    async def _job(_: Request, error: JobProblem) -> JSONResponse:
        return problem(error.code, error.detail, job_id=error.job.id, headers={"Location": f"/v1/jobs/{error.job.id}"})

    @app.exception_handler(RequestValidationError)
    async def _invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return problem("invalid_request", _describe_invalid(error).encode(errors="replace").decode())

    @app.exception_handler(HTTPException)
    async def _http(_: Request, error: HTTPException) -> JSONResponse:
        # An upload waits in a temporary file, and FastAPI blames the caller if that cannot be written.
        if isinstance(error.__cause__, OSError):
            return problem_of(Unavailable("The service has no room for the upload just now; try again later."))
        status = HTTPStatus(error.status_code)
        if status == 413:
            return too_large
        advice = {
            404: "There is no such path; /docs lists them all.",
            405: "This path takes another method; see /docs.",
        }
        detail = advice.get(status, error.detail)
        return problem(status.name.lower(), detail, status, headers=dict(error.headers or {}))
