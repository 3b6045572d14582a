"""The step that builds a finished job's report."""

import io
from collections.abc import Iterator

from briareus.exports.report.content import RowResults, report_content
from briareus.fitted import Applied
from briareus.pipeline.plan import CELLS_PER_BLOCK
from briareus.pipeline.workspace import CHUNK_ROWS
from briareus.results import Results
from briareus.table.reading import original_cells
from briareus.table.rows import Rows
from briareus_store import chunks, findings, model_files
from briareus_store.database import Database
from briareus_store.workspace import StoredWorkspace


def build_report(database: Database, workspace: StoredWorkspace) -> None:
    job = workspace.job
    with database.read() as connection:
        model = model_files.export(connection, job)
    rows = RowResults(
        blocks=_blocks(database, job.id, model.results),
        flagged=findings.flagged(database, job),
        texts=lambda: original_cells(workspace.source(), job.options.reading, job.options.columns, workspace.limits),
    )
    workspace.put_file(io.BytesIO(report_content(job.filename, model.results, model.fitted, rows)))


def _blocks(database: Database, job_id: str, results: Results) -> Iterator[tuple[Rows, Applied]]:
    usable = {column.name: position for position, column in enumerate(results.columns) if column.usable}
    outputs = {name: usable[name] for name in results.summary.outputs}
    size = max(1, CELLS_PER_BLOCK // (CHUNK_ROWS * len(usable)))
    for start in range(0, -(-results.summary.rows // CHUNK_ROWS), size):
        with database.read() as connection:
            rows = chunks.load_rows(connection, job_id, range(start, start + size), usable)
            applied = chunks.load_applied(connection, job_id, range(start, start + size), outputs)
        yield rows, applied
