"""Whether a new table is fit to load, going by an earlier one."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from typing_extensions import TypeAliasType

from briareus import words
from briareus.arrays import Floats
from briareus.checks.checker import Checker
from briareus.checks.options import VerdictOptions
from briareus.checks.report import CheckTally
from briareus.documents import Document
from briareus.table.columns import NEW_LEVEL, Column
from briareus.table.rows import Table

Verdict = TypeAliasType("Verdict", Literal["pass", "warn", "fail"])

# A column is as good as blank with less than this share of the cells that the earlier table would suggest.
BLANK = 0.1
# Fewer cells cannot show that a whole column has moved.
MIN_CELLS = 10
# A change of units multiplies the middle and the spread alike, to within this factor, and by at least as much.
UNITS = 1.5


class Faults(Document):
    """What is wrong with whole columns. Each is a sentence."""

    failures: list[str] = []
    warnings: list[str] = []
    rescaled: dict[str, str] = {}
    """Columns that may be in other units, or may only have drifted; it is for their rows' flags to tell."""


def column_faults(table: Table, earlier: dict[str, Column], earlier_rows: int, checker: Checker) -> Faults:
    n_rows = len(table.rows)
    if not n_rows:
        return Faults(failures=["The table has no rows."])
    failures = [f"The table has no column {words.listing(table.absent, 'or')}."] if table.absent else []
    warnings, rescaled = [], {}
    for column, ruler in zip(checker.columns, checker.rulers, strict=True):
        name, cells = column.name, table.rows.cells[column.name]
        seen, before = cells[~np.isnan(cells)], earlier[name]
        due = n_rows * (1 - (before.missing + before.unreadable) / earlier_rows)
        if name in table.absent:
            continue
        if len(seen) < BLANK * due and (due >= MIN_CELLS or not before.missing):
            unread = "unreadable or blank" if table.rows.unreadable["column"].eq(name).any() else "blank"
            failures.append(f"{name} is {unread} in {n_rows - len(seen):,} of {words.count(n_rows, 'row')}.")
        elif column.nominal and np.count_nonzero(seen == NEW_LEVEL) > len(seen) / 2:
            warnings.append(f"Most labels of {name} are new, so they could not be checked.")
        elif column.type in ("continuous", "integer") and len(seen := seen[seen != ruler.spike]) >= MIN_CELLS:
            known = ruler.knots[ruler.knots != ruler.spike]
            for factor in _factors(np.quantile(seen, [0.25, 0.5, 0.75]), np.quantile(known, [0.28, 0.5, 0.72])):
                rescaled[name] = (
                    f"{name} seems to be in other units: about {words.number(factor, 2)} times what it was."
                )
                if not known[0] <= np.median(seen) <= known[-1]:
                    failures.append(rescaled[name])
    return Faults(failures=failures, warnings=warnings, rescaled=rescaled)


def _factors(new: Floats, old: Floats) -> Iterator[float]:
    """The one factor that takes the old quartiles to the new, if there is such a factor and it is not about 1."""
    if old[2] > old[0] and new[2] > new[0]:
        stretch = (new[2] - new[0]) / (old[2] - old[0])
        factor = np.abs(new).sum() / np.abs(old).sum()
        if abs(np.log(factor)) > np.log(UNITS) > abs(np.log(stretch / factor)) - 0.3:
            yield float(factor)


def judge_table(faults: Faults, tally: CheckTally, rows: int, options: VerdictOptions) -> tuple[Verdict, str]:
    """The verdict, and the one message that names its cause."""
    if faults.failures:
        return "fail", faults.failures[0]
    share = tally.flagged_rows / rows
    flagged = (
        f"{tally.flagged_rows:,} of {words.count(rows, 'row')} {'is' if tally.flagged_rows == 1 else 'are'} flagged"
    )
    worst = max(tally.flagged_cells, key=tally.flagged_cells.__getitem__, default=None)
    if share > options.fail_above:
        if share > 0.25 and faults.rescaled:
            return "fail", faults.rescaled.get(worst or "", next(iter(faults.rescaled.values())))
        return "fail", f"{flagged}, most often for {worst}; the limit is {words.number(100 * options.fail_above)}%."
    if share > options.warn_above:
        return "warn", f"{flagged}, most often for {worst}."
    return ("warn", faults.warnings[0]) if faults.warnings else ("pass", f"{flagged}.")
