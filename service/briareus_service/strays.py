"""Refusing what a route does not take: a misspelt filter or `gate` must not pass for none."""

from collections.abc import Collection, Iterable

from fastapi import Request
from fastapi.dependencies.models import Dependant

from briareus.errors import BriareusError, suggestion
from briareus.options import Options


class InvalidRequest(BriareusError):
    code = "invalid_request"


async def refuse_stray_parameters(request: Request) -> None:
    if request.scope["query_string"]:
        _refuse(request.query_params, _parameters(request.scope["route"].dependant), "query parameter")


async def refuse_stray_fields(request: Request) -> None:
    route = request.scope["route"]
    _refuse(await request.form(), ("file", "options"), "form field", _parameters(route.dependant))


def _parameters(dependant: Dependant) -> set[str]:
    return {field.alias for field in dependant.query_params}.union(*map(_parameters, dependant.dependencies))


def _refuse(given: Iterable[str], known: Collection[str], kind: str, in_address: Collection[str] = ()) -> None:
    for name in (name for name in given if name not in known):
        if name in Options.model_fields and "gate" in (*known, *in_address):
            advice = f' It is an option: put it in the JSON of the options, as {{"{name}": ...}}.'
        else:
            advice = " Put it in the address, after `?`." if name in in_address else suggestion(name, sorted(known))
        raise InvalidRequest(f"There is no {kind} {name!r}.{advice}")
