"""Liveness and readiness."""

from typing import Literal

from fastapi import APIRouter

import briareus_migrations
from briareus.documents import Document
from briareus.errors import BriareusError
from briareus_service.dependencies import Back
from briareus_service.problems import documented

router = APIRouter(tags=["health"])


class Health(Document):
    status: Literal["ok"] = "ok"


class NotMigrated(BriareusError):
    code = "unavailable"


@router.get("/healthz")
async def get_health() -> Health:
    """The process lives."""
    return Health()


@router.get("/readyz", responses=documented(503))
def get_readiness(back: Back) -> Health:
    """The service can take jobs."""
    with back.database.read() as connection:
        if not briareus_migrations.is_current(connection):
            raise NotMigrated("The database's schema is not this version's; run `briareus migrate`.")
    return Health()
