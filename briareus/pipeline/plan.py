"""The order of a job's stages, and how far each fans out.

A plan depends only on the table's shape and the options, never on the workers, so neither do the results.
"""

import math
from typing import Literal, Self

from typing_extensions import TypeAliasType

from briareus.documents import Document
from briareus.learners.catalogue import BASES
from briareus.models.options import ModelOptions
from briareus.options import Options
from briareus.pipeline.workspace import CHUNK_ROWS

Stage = TypeAliasType(
    "Stage",
    Literal[
        "read",
        "scale",
        "select",
        "search",
        "model",
        "prepare",
        "partition",
        "sum",
        "combine",
        "check",
        "calibrate",
        "apply",
        "summarise",
    ],
)
FIRST_STAGE: Stage = "read"

# Each is sized for a step of a few tenths of a second: long beside its bookkeeping, short beside a job.
COLUMNS_PER_SCALE_STEP = 16
SAMPLE_CELLS_PER_FIT_STEP = 60_000
CELLS_PER_BLOCK = 1_000_000
# Very wide tables get fewer sampled rows, so that every step can still load the sample.
MAX_SAMPLE_CELLS = 5_000_000
# Bounds what the step that adds up the blocks' sums must load.
MAX_SUM_STEPS = 32
# Each of these steps first reads the whole sample on the checks' scales, which takes a while on a wide table.
MAX_CHECK_STEPS = 8


class Plan(Document):
    parts: dict[Stage, int]
    """The stages in order. A stage's parts may run at the same time, once the stage before has ended."""
    sample_rows: int
    block_rows: int

    @classmethod
    def of(cls, rows: int, columns: int, options: Options) -> Self:
        sample_rows = min(rows, options.sample_rows, MAX_SAMPLE_CELLS // columns)
        block_rows = _block_rows(rows, columns)
        blocks = max(1, math.ceil(rows / block_rows))
        if options.reference:
            return cls(parts={"read": 1, "apply": blocks, "summarise": 1}, sample_rows=0, block_rows=block_rows)
        fit_steps = min(columns, math.ceil(sample_rows * columns / SAMPLE_CELLS_PER_FIT_STEP))
        check_steps = min(MAX_CHECK_STEPS, math.ceil(columns / (4 if rows > 2000 else 12)))
        checks: dict[Stage, int] = {"check": check_steps, "calibrate": 1} if options.checks.enabled else {}
        # The other learners, and searches, take far longer on each output than a tree.
        fit_steps = fit_steps if options.model.learner == "tree" and not options.model.study else columns
        parts: dict[Stage, int] = {
            "read": 1,
            "scale": math.ceil(columns / COLUMNS_PER_SCALE_STEP),
            "select": 1,
            **_model_parts(options.model, fit_steps, blocks, sampled=rows > sample_rows),
            **checks,
            "apply": blocks,
            "summarise": 1,
        }
        return cls(parts=parts, sample_rows=sample_rows, block_rows=block_rows)

    def after(self, stage: Stage) -> Stage | None:
        stages = list(self.parts)
        return next(iter(stages[stages.index(stage) + 1 :]), None)

    def progress(self, stage: Stage, parts_done: int) -> float:
        """The share of all steps done, once so many of `stage` are."""
        counts = list(self.parts.values())
        return (sum(counts[: list(self.parts).index(stage)]) + parts_done) / sum(counts)


def _block_rows(rows: int, columns: int) -> int:
    """For equal blocks, an even number of them unless the table is small, so that no worker is left with a sliver."""
    blocks = 2 * math.ceil(rows * columns / (2 * CELLS_PER_BLOCK)) if 4 * rows * columns > CELLS_PER_BLOCK else 1
    return CHUNK_ROWS * max(1, math.ceil(rows / (blocks * CHUNK_ROWS)))


def _model_parts(options: ModelOptions, fit_steps: int, blocks: int, sampled: bool) -> dict[Stage, int]:
    parts: dict[Stage, int] = {"search": fit_steps} if options.subsets or options.study else {}
    parts["model"] = fit_steps
    if sampled and options.learner in (*BASES, "auto"):
        sum_steps = math.ceil(blocks / math.ceil(blocks / MAX_SUM_STEPS))
        parts["prepare"] = fit_steps
        if options.learner in ("additive", "auto") and options.additive.method == "backfitting":
            parts["partition"] = sum_steps
        parts |= {"sum": sum_steps, "combine": fit_steps}
    return parts
