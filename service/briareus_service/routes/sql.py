"""A job's rules, to run in the user's own database."""

from typing import Annotated

from fastapi import APIRouter, Query

from briareus.exports.sql import export
from briareus.pipeline import slots
from briareus_service.dependencies import Back, SucceededJob
from briareus_service.problems import documented
from briareus_store.workspace import load_document

router = APIRouter(prefix="/jobs/{job_id}", tags=["models"], responses=documented(404, 409))

TableName = Annotated[
    str, Query(max_length=200, description="The table that `query` reads.", examples=["sales.orders"])
]


@router.get("/sql", summary="Export SQL")
def export_sql(back: Back, job: SucceededJob, table: TableName = export.DEFAULT_TABLE) -> export.SqlExport:
    """Each tree, plane and relation as a PostgreSQL expression, and one query that selects them all."""
    with back.database.read() as connection:
        fitted = load_document(connection, job.id, slots.FITTED)
    return export.export_sql(fitted, table)
