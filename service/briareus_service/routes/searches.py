"""What a job found among subsets of the columns."""

from fastapi import APIRouter

from briareus.learners.subsets.search import SubsetSearch
from briareus.learners.subsets.study import Study
from briareus_service.dependencies import DEFAULT_LIMIT, Back, ColumnName, Cursor, Limit, SucceededJob
from briareus_service.problems import documented
from briareus_store import searches
from briareus_store.paging import Page

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"], responses=documented(404, 409))


@router.get("/subsets")
def list_subsets(
    back: Back, job: SucceededJob, column: ColumnName = None, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[SubsetSearch]:
    """Each numeric output's best subsets of the other columns. Empty without the option `model.subsets`."""
    with back.database.read() as connection:
        return searches.page(searches.load(connection, job.id).subsets, column, limit, cursor)


@router.get("/studies")
def list_studies(
    back: Back, job: SucceededJob, column: ColumnName = None, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[Study]:
    """Least absolute value against least squares, for each numeric output. Empty without `model.study`."""
    with back.database.read() as connection:
        return searches.page(searches.load(connection, job.id).studies, column, limit, cursor)
