"""Every row's quantile errors."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query

from briareus.documents import Document
from briareus.row_errors import in_user_terms
from briareus.table.columns import CellValue
from briareus_service.dependencies import DEFAULT_LIMIT, Back, ColumnName, Cursor, JobWithRows, Limit
from briareus_service.downloads import CSV, CsvResponse, csv_download
from briareus_service.problems import documented
from briareus_store.paging import Page
from briareus_store.row_results import ErrorQuery, Order

router = APIRouter(prefix="/jobs/{job_id}", tags=["results"], responses=documented(404, 409))

RowNumber = Annotated[int | None, Query(ge=1, le=2**31 - 1, description="Only this row, counting data rows from 1.")]
ErrorOrder = Annotated[Order, Query(description="The largest error first, or in row order.")]


class QuantileError(Document):
    """One output's prediction for a row."""

    row: int
    key: str | None
    column: str
    actual: CellValue | None
    """Null for a label that the model never saw."""
    predicted: CellValue
    quantile_error: float
    """How far apart in rank the two values are, from 0 to 1. For a label, 0 if right and 1 if wrong."""


class RowErrors(Document):
    """One row's errors across the outputs."""

    row: int
    key: str | None
    outputs: int
    """How many outputs the row has a value for."""
    median_quantile_error: float
    max_quantile_error: float


def _query(
    back: Back,
    job: JobWithRows,
    column: ColumnName = None,
    row: RowNumber = None,
    min_error: Annotated[float, Query(ge=0, le=1, description="Only quantile errors of at least this.")] = 0,
) -> ErrorQuery:
    return ErrorQuery.of(back.database, job, column, row, min_error)


Errors = Annotated[ErrorQuery, Depends(_query)]


@router.get("/errors")
def list_errors(
    query: Errors, order: ErrorOrder = "worst", limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[QuantileError]:
    """An item for each row and output, unless the row lacks that output."""
    found, total, following = query.page(order, limit, cursor)
    items = []
    for row, key, position, actual, predicted, error in found.iter_rows():
        column = query.columns[position]
        values = {"actual": column.value(actual), "predicted": column.value(predicted)}
        items.append(QuantileError(row=row, key=key, column=column.name, quantile_error=error, **values))
    return Page(items=items, total=total, next_cursor=following)


@router.get("/errors.csv", response_class=CsvResponse, responses=CSV)
def download_errors(query: Errors, order: ErrorOrder = "worst") -> CsvResponse:
    """Every match, at full precision."""
    return csv_download((in_user_terms(frame, query.columns) for frame in query.everything(order)), "errors.csv")


@router.get("/rows")
def list_row_errors(
    back: Back,
    job: JobWithRows,
    row: RowNumber = None,
    order: Annotated[Literal["median", "max", "row"], Query(description="What to sort by.")] = "median",
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[RowErrors]:
    """Each row's median and largest error across the outputs; the highest first, or in row order."""
    query = ErrorQuery.of(back.database, job, row=row)
    by = "max_quantile_error" if order == "max" else "median_quantile_error"
    found, total, following = query.page_of_rows("row" if order == "row" else "worst", by, limit, cursor)
    items = [RowErrors.model_validate(entry) for entry in found.iter_rows(named=True)]
    return Page(items=items, total=total, next_cursor=following)
