"""Stable names for jobs."""

from typing import Annotated

from fastapi import APIRouter, Path
from pydantic import Field

from briareus.documents import OptionGroup
from briareus_service.dependencies import DEFAULT_LIMIT, Back, Cursor, Limit, Owner
from briareus_service.problems import documented
from briareus_store import aliases, jobs
from briareus_store.aliases import Alias
from briareus_store.paging import Page

router = APIRouter(prefix="/aliases", tags=["aliases"])

Name = Annotated[str, Path(pattern=f"^{jobs.NAME}$", description="The alias.", examples=["orders"])]


class AliasTarget(OptionGroup):
    """What an alias is to name."""

    job_id: str = Field(examples=["065a1c3f9e2b4d71a8c05e6f3b92d4c7"])
    """A job that has succeeded, by its id or by another alias."""


@router.put("/{name}", responses=documented(400, 404, 409, 413))
def put_alias(back: Back, owner: Owner, name: Name, target: AliasTarget) -> Alias:
    """Create an alias or move it, at once. It works wherever the job's id does, and keeps the job from deletion."""
    with back.database.write() as connection:
        return aliases.put(connection, owner, name, target.job_id)


@router.get("")
def list_aliases(back: Back, owner: Owner, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> Page[Alias]:
    """In order of name."""
    with back.database.read() as connection:
        return aliases.page(connection, owner, limit, cursor)


@router.get("/{name}", responses=documented(404))
def get_alias(back: Back, owner: Owner, name: Name) -> Alias:
    """Which job the alias names now."""
    with back.database.read() as connection:
        return aliases.get(connection, owner, name)


@router.delete("/{name}", status_code=204, responses=documented(404))
def delete_alias(back: Back, owner: Owner, name: Name) -> None:
    """Remove the name. Its job stays."""
    with back.database.write() as connection:
        aliases.delete(connection, owner, name)
