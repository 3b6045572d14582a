"""The whole job in this process, with no server."""

import math
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, Literal

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from briareus import memory
from briareus.checks.reasons import Finding
from briareus.checks.runners_up import RunnersUp
from briareus.errors import InvalidOptions
from briareus.exports.model_file import FORMAT, VERSION, ModelFile
from briareus.exports.sql.export import DEFAULT_TABLE, SqlExport, export_sql
from briareus.fitted import Fitted
from briareus.options import Options
from briareus.pipeline import slots
from briareus.pipeline.plan import FIRST_STAGE, Stage
from briareus.pipeline.steps import STEPS
from briareus.pipeline.workspace import MemoryWorkspace
from briareus.results import Results
from briareus.row_errors import across_outputs, error_frame, in_user_terms, output_positions, worst_first
from briareus.scoring import Scored, score_records
from briareus.table.limits import Limits
from briareus.table.reading import original_cells
from briareus.table.sources import Source, as_source

Progress = Callable[[Stage, float], None]


@dataclass(frozen=True, repr=False)
class Analysis:
    results: Results
    fitted: Fitted
    _workspace: MemoryWorkspace
    _source: Source

    def findings(self, include: Literal["flagged", "all"] = "flagged", min_score: float | None = None) -> list[Finding]:
        """The suspect cells, highest score first. `all` adds every runner-up, and `min_score` moves the threshold."""
        if min_score is None:
            min_score = -math.inf if include == "all" else self.results.summary.threshold or 0
        checked = [applied.checked for _, applied in self._workspace.blocks() if applied.checked]
        found = [finding for block in checked for finding in block.findings if finding.score >= min_score]
        if self.fitted.checker and min_score < self.fitted.checker.threshold:
            rest = RunnersUp.joined([block.runners_up for block in checked if block.runners_up])
            found += rest.findings(self.fitted.checker, np.flatnonzero(rest.suspects["score"] >= min_score))
        places = {column.name: place for place, column in enumerate(self.fitted.columns)}
        return sorted(found, key=lambda finding: (-finding.score, finding.row, places[finding.column]))

    def score(self, records: Sequence[Mapping[str, object]], expect_missing: bool = False) -> list[Scored]:
        """Check records, each a mapping of column names to cells, against what was learned."""
        return score_records(self.fitted, records, expect_missing)

    def check(self, table: Any, options: Mapping[str, Any] | None = None, **settings: Any) -> "Analysis":
        """Check a whole new table against what was learned; see its `results.summary.verdict`."""
        return analyze(table, options, reference=self.fitted, **settings)

    def write_workbook(self, file: BinaryIO) -> None:
        """The table as xlsx, with the flagged cells highlighted and the reasons attached."""
        from briareus.exports.workbook import write_workbook

        options, limits = self._workspace.options, self._workspace.limits
        write_workbook(file, self._source, options, limits, self.results.columns, self.findings())

    def report(self, name: str = "") -> str:
        """Everything found, as one HTML page that works offline. `name` is what it calls the table."""
        from briareus.exports.report.content import RowResults, report_content
        from briareus.exports.report.page import framed

        options, limits = self._workspace.options, self._workspace.limits
        texts = partial(original_cells, self._source, options.reading, options.columns, limits)
        rows = RowResults(self._workspace.blocks(), self.findings(), texts)
        return b"".join(framed([report_content(name, self.results, self.fitted, rows)])).decode()

    def model_file(self, filename: str = "") -> ModelFile:
        """What was learned, as the document that the service imports and `briareus check` takes."""
        contents = {"options": self._workspace.options, "results": self.results, "fitted": self.fitted}
        return ModelFile(format=FORMAT, version=VERSION, filename=filename, **contents)

    def sql(self, table: str = DEFAULT_TABLE) -> SqlExport:
        """Each tree, plane and relation as a PostgreSQL expression, and a query of `table` that selects them all."""
        return export_sql(self.fitted, table)

    def errors(self, column: str | None = None) -> pl.DataFrame:
        """Each row's actual value, prediction and quantile error for one output or all, worst first."""
        positions = output_positions(self.fitted.columns, column)
        frames = (error_frame(rows, applied, positions) for rows, applied in self._workspace.blocks())
        return in_user_terms(worst_first(pl.concat(frames)), self.fitted.columns)

    def row_errors(self) -> pl.DataFrame:
        """Each row's median and largest quantile error across the outputs."""
        frames = []
        for rows, applied in self._workspace.blocks():
            frame = across_outputs(rows.start, list(applied.errors.values()))
            keys = pl.lit(None, pl.String) if rows.keys is None else rows.keys.gather(frame["row"] - rows.start - 1)
            frames.append(frame.select("row", keys.alias("key"), pl.exclude("row")))
        return pl.concat(frames)

    def __repr__(self) -> str:
        return f"Analysis({self.results.summary})"


def analyze(
    table: Any,
    options: Options | Mapping[str, Any] | None = None,
    *,
    reference: Fitted | None = None,
    limits: Limits | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Analyse a polars or pandas frame, a mapping of columns, a file's path, or its bytes.

    `options` are those of the HTTP API. `threads` defaults to one a core, and does not change the results.
    """
    options = options if isinstance(options, Options) else Options.parse(options or {})
    if options.reference and not reference:
        raise InvalidOptions("The reference option names a job of the service; here, use `Analysis.check`.")
    options = options.model_copy(update={"reference": "given"}) if reference else options
    source = as_source(table)
    workspace = MemoryWorkspace(source, options, limits or Limits())
    if reference:
        workspace.put(slots.REFERENCE, reference)
    run_steps(workspace, threads, progress)
    return Analysis(workspace.get(slots.RESULTS), workspace.get(slots.FITTED), workspace, source)


def run_steps(workspace: MemoryWorkspace, threads: int | None, progress: Progress | None) -> None:
    report = progress or (lambda *_: None)
    # Steps are the unit of parallelism; BLAS threads inside them would only fight over the cores.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads or os.cpu_count()) as pool:
        report(FIRST_STAGE, 0)
        STEPS[FIRST_STAGE](workspace, 0)
        plan = workspace.get(slots.PLAN)
        for stage, parts in list(plan.parts.items())[1:]:
            report(stage, plan.progress(stage, 0))
            start = time.monotonic()
            run_all = map if threads == 1 or parts == 1 else pool.map
            for done, _ in enumerate(run_all(partial(STEPS[stage], workspace), range(parts)), 1):
                report(stage, plan.progress(stage, done))
            memory.give_back(time.monotonic() - start)
