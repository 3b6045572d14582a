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
# It is worth a warning under this share, by more than chance could explain.
THIN, CHANCE_DEVIATIONS = 0.8, 3
# Fewer cells cannot show that a whole column has moved.
MIN_CELLS = 10
# A change of units multiplies the middle and the spread alike, to within this factor, and by at least as much.
UNITS = 1.5


class Rescaled(Document):
    factor: float
    certain: bool
    """If not, the column may only have drifted; it is for its rows' flags to tell."""


class Faults(Document):
    """What is wrong with whole columns. Each is a sentence."""

    failures: list[str] = []
    warnings: list[str] = []
    rescaled: dict[str, Rescaled] = {}
    """Columns that may be in other units."""


def column_faults(table: Table, earlier: dict[str, Column], earlier_rows: int, checker: Checker) -> Faults:
    n_rows = len(table.rows)
    if not n_rows:
        return Faults(failures=["The table has no rows."])
    failures: list[str] = []
    rescaled: dict[str, Rescaled] = {}
    warnings = [notice.message for notice in table.notices if notice.code == "uneven_lines"]
    if table.absent:
        instead = f" It has {words.listing(table.extra)}, which the earlier table lacks." if table.extra else ""
        only_set_aside = all(earlier[name].role == "ignore" for name in table.absent)
        message = f"The table has no column {words.listing(table.absent, 'or')}.{instead}"
        (warnings if only_set_aside else failures).append(message)
    for column in table.columns:
        name, before = column.name, earlier[column.name]
        if name in table.absent or name in table.ignored or column.role == "ignore":
            continue
        filled = n_rows - column.missing - column.unreadable
        due = n_rows * (1 - (before.missing + before.unreadable) / earlier_rows)
        unread = "unreadable or blank" if column.unreadable else "blank"
        blank = f"{name} is {unread} in {n_rows - filled:,} of {words.count(n_rows, 'row')}."
        if filled < BLANK * due and (due >= MIN_CELLS or not before.missing):
            failures.append(blank)
        elif filled < THIN * due - CHANCE_DEVIATIONS * np.sqrt(due * (1 - due / n_rows)):
            warnings.append(blank)
        elif column.usable and column.nominal and np.count_nonzero(table.rows.cells[name] == NEW_LEVEL) > filled / 2:
            warnings.append(f"Most labels of {name} are new, so they could not be checked.")
    for column, ruler in zip(checker.columns, checker.rulers, strict=True):
        seen = table.rows.cells[column.name]
        seen, known = seen[~np.isnan(seen) & (seen != ruler.spike)], ruler.knots[ruler.knots != ruler.spike]
        if column.type in ("continuous", "integer") and len(seen) >= MIN_CELLS:
            for factor in _factors(np.quantile(seen, [0.25, 0.5, 0.75]), np.quantile(known, [0.28, 0.5, 0.72])):
                rescaled[column.name] = Rescaled(factor=factor, certain=not known[0] <= np.median(seen) <= known[-1])
    if certain := [name for name, own in rescaled.items() if own.certain]:
        failures.append(_in_other_units(certain[0], rescaled))
    return Faults(failures=failures, warnings=warnings, rescaled=rescaled)


def _in_other_units(name: str, rescaled: dict[str, Rescaled]) -> str:
    factor = rescaled[name].factor
    others = [other for other, own in rescaled.items() if other != name and own.factor == factor]
    opening = f"{words.listing([name, *others])} seem" if others else f"{name} seems"
    was = "they were" if others else "it was"
    return f"{opening} to be in other units: about {words.number(factor)} times what {was}."


def _factors(new: Floats, old: Floats) -> Iterator[float]:
    """The one factor that takes the old quartiles to the new, if there is such a factor and it is not about 1."""
    if old[2] > old[0] and new[2] > new[0]:
        stretch = (new[2] - new[0]) / (old[2] - old[0])
        factor = np.abs(new).sum() / np.abs(old).sum()
        if abs(np.log(factor)) > np.log(UNITS) > abs(np.log(stretch / factor)) - 0.3:
            # Quartiles give it only roughly, and most changes of unit are powers of ten.
            power = 10.0 ** round(np.log10(factor))
            yield power if abs(np.log(factor / power)) < np.log(UNITS) else float(f"{factor:.2g}")


def judge_table(faults: Faults, tally: CheckTally, rows: int, options: VerdictOptions) -> tuple[Verdict, str]:
    """The verdict, and the one message that names its cause."""
    if faults.failures:
        return "fail", faults.failures[0]
    share = tally.flagged_rows / rows
    flagged = (
        f"{tally.flagged_rows:,} of {words.count(rows, 'row')} {'is' if tally.flagged_rows == 1 else 'are'} flagged"
    )
    most = max(tally.flagged_cells.values(), default=0)
    worst = [name for name, count in tally.flagged_cells.items() if count == most]
    flagged += f", most often for {words.listing(worst)}" if worst else ""
    if share > options.fail_above:
        if share > 0.25 and faults.rescaled:
            return "fail", _in_other_units(min(faults.rescaled, key=lambda name: name not in worst), faults.rescaled)
        return "fail", f"{flagged}; the limit is {words.number(100 * options.fail_above)}%."
    if share > options.warn_above:
        return "warn", " ".join([f"{flagged}.", *faults.warnings[:1]])
    return ("warn", faults.warnings[0]) if faults.warnings else ("pass", f"{flagged}.")
