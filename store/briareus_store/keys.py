"""API keys, and who is calling.

Datasets, jobs and aliases belong to an owner, which is the name that a key was created under.
"""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from briareus.documents import Document
from briareus.errors import InvalidOptions
from briareus_store import jobs, tables
from briareus_store.column_types import now
from briareus_store.database import Database
from briareus_store.errors import Conflict, NotFound
from briareus_store.glances import Glance
from briareus_store.tables import api_keys

# Owns what is stored before the first key exists.
KEYLESS_OWNER = "local"
CALLERS_KEPT = 256


class Key(Document):
    id: str
    """Not secret: it is also the part of the key between its first two underscores."""
    owner: str
    created_at: datetime
    revoked_at: datetime | None


@dataclass(frozen=True)
class Caller:
    owner: str
    keyless: bool
    """No key has ever been created, so none was needed."""
    job: jobs.Job | None
    """The job that was asked about, if it is this owner's."""


def create(connection: sa.Connection, owner: str, another: bool = False) -> str:
    """A new key. Only its hash is stored; being 256 random bits, it needs no salt or stretching."""
    if not re.fullmatch(jobs.NAME, owner):
        raise InvalidOptions("A key's name has up to 64 letters, digits, dots, hyphens and underscores.")
    if not another and any(key.owner == owner for key in every(connection)):
        raise Conflict(f"The name {owner!r} is taken. For a further key that sees the same data, add --another.")
    key_id = secrets.token_hex(4)
    key = f"briareus_{key_id}_{secrets.token_hex(32)}"
    connection.execute(api_keys.insert(), {"id": key_id, "owner": owner, "digest": _digest(key), "created_at": now()})
    return key


def every(connection: sa.Connection) -> list[Key]:
    rows = connection.execute(api_keys.select().order_by(api_keys.c.created_at))
    return [Key.model_validate(row._mapping) for row in rows]


def has_stranded_jobs(connection: sa.Connection) -> bool:
    """Whether there are jobs from before the first key, and no key to them."""
    jobs_exist, key_exists = (sa.exists().where(table.c.owner == KEYLESS_OWNER) for table in (tables.jobs, api_keys))
    return bool(connection.scalar(sa.select(jobs_exist & ~key_exists)))


def revoke(connection: sa.Connection, key_id: str) -> None:
    """The key's row stays, so that revoking the last key does not open the service to everyone."""
    revoked_at = sa.func.coalesce(api_keys.c.revoked_at, sa.literal(now(), api_keys.c.revoked_at.type))
    if not connection.execute(api_keys.update().where(api_keys.c.id == key_id).values(revoked_at=revoked_at)).rowcount:
        raise NotFound("No key has that id; `briareus keys list` shows the ids.")


def identify(connection: sa.Connection, key: str, job_name: str = "") -> Caller | None:
    """Check a key and find a job by id or alias, in one query. None if the key is missing, unknown or revoked."""
    row = connection.execute(_IDENTIFY, _parameters(key, job_name)).one()
    if row.caller is None:
        return None
    return Caller(row.caller, row.keyless, jobs.Job.model_validate(row._asdict()) if row.id else None)


class KnownCallers:
    """The callers of jobs that have ended. Of such a job, a glance shows all that can still change."""

    def __init__(self, database: Database) -> None:
        self.glance = Glance(database, _identifying_query([tables.jobs.c.id, tables.jobs.c.dataset_id]))
        self._known: dict[tuple[str, str], Caller] = {}

    async def confirmed(self, key: str, job_name: str) -> Caller | None:
        """What `identify` gave before, if it would give the same now."""
        caller = self._known.get((key, job_name))
        if caller is None or caller.job is None:
            return None
        before = caller.owner, caller.keyless, caller.job.id, caller.job.dataset_id
        return caller if await self.glance.row(_parameters(key, job_name)) == before else None

    def remember(self, key: str, job_name: str, caller: Caller | None) -> None:
        if len(self._known) >= CALLERS_KEPT:
            self._known.clear()
        if caller and caller.job and caller.job.ended:
            self._known[key, job_name] = caller


def _parameters(key: str, job_name: str) -> dict[str, str]:
    return {"digest": _digest(key), "name": jobs.storable(job_name)}


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def _identifying_query(fields: Sequence[sa.Column[Any]]) -> sa.Select[*tuple[Any, ...]]:
    keyless = ~sa.exists(api_keys.select())
    valid = sa.select(api_keys.c.owner).where(api_keys.c.digest == sa.bindparam("digest"))
    owner = sa.case((keyless, KEYLESS_OWNER), else_=valid.where(api_keys.c.revoked_at.is_(None)).scalar_subquery())
    who = sa.select(owner.label("caller"), keyless.label("keyless")).subquery()
    named = jobs.named(who.c.caller, sa.bindparam("name", type_=sa.Text))
    return sa.select(who, *fields).select_from(who.outerjoin(tables.jobs, named))


# Built once: building it takes longer than running it.
_IDENTIFY = _identifying_query(jobs.FIELDS)
