"""What a job learned about the columns."""

from typing import Annotated

from fastapi import APIRouter, Query

from briareus.models.comparison import Comparison, compare
from briareus.models.report import ModelReport
from briareus.results import ScalingReport
from briareus.selection.result import Selection
from briareus.table.columns import Column
from briareus_service.dependencies import DEFAULT_LIMIT, Back, ColumnName, Cursor, Limit, Owner, SucceededJob
from briareus_service.problems import documented
from briareus_store import jobs, results, tables
from briareus_store.paging import Page

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"], responses=documented(404, 409))


@router.get("/columns")
def list_columns(
    back: Back,
    job: SucceededJob,
    column: ColumnName = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[Column]:
    """Each column's type and role, with the reason."""
    with back.database.read() as connection:
        return results.page(connection, tables.columns, Column, job.id, column, limit, cursor)


@router.get("/scalings")
def list_scalings(
    back: Back,
    job: SucceededJob,
    column: ColumnName = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[ScalingReport]:
    """Each numeric column's chosen axis, and the distributions that fit it."""
    with back.database.read() as connection:
        return results.page(connection, tables.scalings, ScalingReport, job.id, column, limit, cursor)


@router.get("/selection")
def get_selection(back: Back, job: SucceededJob) -> Selection:
    """Which columns predict the rest, and how they were found."""
    with back.database.read() as connection:
        return results.selection(connection, job.id)


@router.get("/models")
def list_models(
    back: Back,
    job: SucceededJob,
    column: ColumnName = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[ModelReport]:
    """Each output's model, in words and as data, with its accuracy."""
    with back.database.read() as connection:
        return results.page(connection, tables.models, ModelReport, job.id, column, limit, cursor)


@router.get("/comparison")
def compare_jobs(
    back: Back,
    owner: Owner,
    job: SucceededJob,
    baseline: Annotated[str, Query(description="The job to compare with, by id or alias.")],
) -> Comparison:
    """This job's models against another's, column by column: scaled against unscaled, for example."""
    with back.database.read() as connection:
        ids = job.id, jobs.require_results(jobs.get(connection, owner, baseline)).id
        return compare(*(results.every(connection, tables.models, ModelReport, job_id) for job_id in ids))
