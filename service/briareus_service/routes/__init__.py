"""Routes by resource. A route parses, calls one operation and shapes the answer; its name is its operation id."""

from briareus_service.routes import (
    aliases,
    datasets,
    errors,
    findings,
    health,
    home,
    jobs,
    metrics,
    model_files,
    report,
    results,
    scoring,
    searches,
    sql,
    submissions,
    workbook,
)

UNVERSIONED = home.router, health.router, metrics.router
# These may have a body as large as a table.
UPLOADS = submissions.uploads, datasets.uploads
# Routes are tried in order, and scoring is the one whose callers count microseconds.
V1 = (
    scoring.router,
    *UPLOADS,
    submissions.router,
    jobs.router,
    datasets.router,
    aliases.router,
    results.router,
    searches.router,
    errors.router,
    findings.router,
    workbook.router,
    report.router,
    model_files.router,
    sql.router,
)
