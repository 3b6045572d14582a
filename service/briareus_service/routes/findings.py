"""Which cells are wrong, and the rules that they break."""

import math
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query

from briareus.checks.reasons import Finding
from briareus.checks.report import RelationReport
from briareus.errors import InvalidOptions
from briareus.exports.csv_files import finding_frame
from briareus_service.dependencies import DEFAULT_LIMIT, Back, ColumnName, Cursor, JobWithRows, Limit, SucceededJob
from briareus_service.downloads import CSV, CsvResponse, csv_download
from briareus_service.problems import documented
from briareus_service.routes.errors import RowNumber
from briareus_store import results, tables
from briareus_store.errors import Conflict
from briareus_store.findings import FindingQuery
from briareus_store.jobs import Job
from briareus_store.paging import Page

router = APIRouter(prefix="/jobs/{job_id}", tags=["findings"], responses=documented(404, 409))

Include = Annotated[
    Literal["flagged", "all"] | None,
    Query(description="`all` adds the unflagged runners-up. The default is `flagged`, unless `min_score` is given."),
]
MinScore = Annotated[float | None, Query(ge=-1e6, le=1e6, description="A threshold in place of the job's own.")]
MinDeviation = Annotated[
    list[str],
    Query(
        max_length=200,
        description="`COLUMN:AMOUNT` leaves out that column's cells that are nearer than this to the expected value.",
        examples=[["total:0.5"]],
    ),
]


class ChecksDisabled(Conflict):
    code = "checks_disabled"


async def _checked_job(job: JobWithRows) -> Job:
    if not job.summary or job.summary.threshold is None:
        raise ChecksDisabled("The job was run with checks disabled, so it has no findings. Run it again with them.")
    return job


CheckedJob = Annotated[Job, Depends(_checked_job)]


def _query(
    back: Back,
    job: CheckedJob,
    include: Include = None,
    min_score: MinScore = None,
    min_deviation: MinDeviation = [],  # noqa: B006
    column: ColumnName = None,
    row: RowNumber = None,
) -> FindingQuery:
    assert job.summary is not None
    assert job.summary.threshold is not None
    if include == "flagged" or (include is None and min_score is None):
        min_score = max(job.summary.threshold, min_score or 0)
    query = FindingQuery(back.database, job, min_score, column, row, dict(map(_deviation, min_deviation)))
    query.require_known_columns()
    return query


def _deviation(given: str) -> tuple[str, float]:
    name, _, amount = given.rpartition(":")
    try:
        if name and math.isfinite(float(amount)):
            return name, float(amount)
    except ValueError:
        pass
    raise InvalidOptions(f"min_deviation takes COLUMN:AMOUNT, such as total:0.5; got {given!r}.")


Findings = Annotated[FindingQuery, Depends(_query)]


@router.get("/findings")
def list_findings(query: Findings, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> Page[Finding]:
    """One item for each suspect cell, highest score first."""
    found, following = query.page(limit, cursor)
    return Page(items=found, total=query.total(), next_cursor=following)


@router.get("/findings.csv", response_class=CsvResponse, responses=CSV)
def download_findings(query: Findings) -> CsvResponse:
    """Every match, at full precision."""
    return csv_download(map(finding_frame, query.batches()), "findings.csv")


@router.get("/relations")
def list_relations(
    back: Back, job: SucceededJob, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None
) -> Page[RelationReport]:
    """The sums, products, copies, orders and lookups that nearly every row obeys."""
    with back.database.read() as connection:
        return results.page(connection, tables.relations, RelationReport, job.id, None, limit, cursor)
