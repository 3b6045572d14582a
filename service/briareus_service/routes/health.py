"""Liveness and readiness."""

from typing import Literal

from fastapi import APIRouter

import briareus_migrations
from briareus.documents import Document
from briareus_service.dependencies import Back
from briareus_service.problems import documented

router = APIRouter(tags=["operation"])


class Health(Document):
    """The answer of a service that is well."""

    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def get_health() -> Health:
    """The process lives."""
    return Health()


@router.get("/readyz", responses=documented(503))
async def get_readiness(back: Back) -> Health:
    """The service can take jobs: its database answers, and has this version's schema."""
    await back.read(briareus_migrations.require_current)
    return Health()
