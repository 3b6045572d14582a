"""Who may call. This runs before any body is read, so a caller without a key cannot make the service store one."""

import ipaddress
import re
from typing import cast

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from briareus.errors import BriareusError
from briareus_service.backend import Backend
from briareus_service.problems import problem_of
from briareus_store import keys

# The rest is the same for everyone: health checks, and the API's description.
GUARDED = ("/v1", "/metrics")
_JOB_PATH = re.compile("/v1/jobs/([^/]+)")
_HOST = re.compile(r"(?:\[(?P<six>[^]]+)\]|(?P<name>[^:]+))(?::\d+)?")


class Unauthorized(BriareusError):
    code = "unauthorized"


class ForeignOrigin(BriareusError):
    code = "foreign_origin"


class Guard:
    """Leaves a `Caller` in the request's state, with the job that the path names, before any route runs."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"].startswith(GUARDED):
            try:
                scope["state"]["caller"] = await _caller(scope)
            except BriareusError as error:
                await problem_of(error)(scope, receive, send)
                return
        await self._app(scope, receive, send)


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


async def _caller(scope: Scope) -> keys.Caller:
    back, headers = cast(Backend, scope["app"].state.backend), Headers(scope=scope)
    scheme, _, key = headers.get("authorization", "").partition(" ")
    named = _JOB_PATH.match(scope["path"])
    asked = key.strip() if scheme.lower() == "bearer" else "", named[1] if named else ""
    if (caller := await back.callers.confirmed(*asked)) is None:
        caller = await back.read(keys.identify, *asked)
        back.callers.remember(*asked, caller)
    # The keys could vanish under a running service, if an older backup were restored.
    if caller is None or (caller.keyless and not is_loopback(back.settings.host)):
        raise Unauthorized("Send a valid API key as `Authorization: Bearer KEY`; `briareus keys create` makes one.")
    if caller.keyless:
        _refuse_web_pages(headers)
    return caller


def _refuse_web_pages(headers: Headers) -> None:
    """Any site can make a browser call loopback, under a name of the site's own or with the site as `Origin`."""
    host = headers.get("host", "")
    parts = _HOST.fullmatch(host)
    own_origin = f"http://{host}"
    if not parts or not is_loopback(parts["six"] or parts["name"]) or headers.get("origin", own_origin) != own_origin:
        raise ForeignOrigin(
            "Without keys, the service answers only at a loopback address, and not to other sites' pages. "
            "Call it as localhost, or make a key with `briareus keys create`."
        )
