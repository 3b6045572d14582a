"""Every request gets an id, a line in the log and a place in the metrics."""

import logging
import re
import secrets
import time

from polars.exceptions import PanicException
from prometheus_client import Histogram
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from briareus_service.problems import problem
from briareus_worker import logs

# Polled all day by programs, so worth a line only when they fail.
QUIET = ("/healthz", "/readyz", "/metrics")
_REQUEST_ID = re.compile("[A-Za-z0-9._-]{1,64}")

log = logging.getLogger(__name__)


class Observer:
    def __init__(self, app: ASGIApp, seconds: Histogram) -> None:
        self._app, self._seconds = app, seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8)
        start, status = time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
            await send(message)

        with logs.about(request_id=request_id):
            try:
                await self._app(scope, receive, send_with_id)
            except (Exception, PanicException):
                if status:
                    # Only a broken connection can tell the caller that a download is incomplete.
                    raise
                log.exception("A request met a fault")
                detail = f"Briareus met a fault of its own; the service's log has it under request {request_id}."
                await problem("internal_error", detail)(scope, receive, send_with_id)
            finally:
                self._record(scope, status, time.perf_counter() - start)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The operation stands in for the address, which holds whatever the caller typed.
        operation = getattr(scope.get("endpoint"), "__name__", "none")
        self._seconds.labels(operation, status).observe(seconds)
        if status >= 400 or scope["path"] not in QUIET:
            caller = scope["state"].get("caller")
            job = caller and caller.job
            about = {"owner": caller and caller.owner, "job_id": job and job.id}
            log.info(operation, extra=logs.fields(status=status, seconds=round(seconds, 4), **about))
