"""Settles each column's decimal mark or date order, by its own cells or else by the rest of the file."""

from collections import Counter
from collections.abc import Mapping

from briareus.table.grid import Grid
from briareus.table.inference.spellings import Spellings
from briareus.table.inference.surveys import Evidence, Survey
from briareus.table.options import ReadingOptions
from briareus.table.rows import Dialect


class Conventions:
    def __init__(self, surveys: Mapping[str, Survey | Spellings], grid: Grid, options: ReadingOptions) -> None:
        votes: dict[str, Counter[str]] = {"decimal": Counter(), "date_order": Counter()}
        for name, survey in surveys.items():
            if not isinstance(survey, Spellings):
                own = survey.evidence.votes
                votes[_convention(survey)] += own - Counter({".": own["."]}) if name in grid.true_numbers else own
        self._given = {"decimal": options.decimal, "date_order": options.date_order}
        self._of_file = {name: self._given[name] or _winner(counts) for name, counts in votes.items()}
        self._at_odds = {name: bool(counts) and not self._of_file[name] for name, counts in votes.items()}

    def settle(self, survey: Survey, earlier: str | None = None) -> str | None:
        """The column's convention, or None if nothing settles it. `earlier` is that of an earlier job."""
        name, evidence = _convention(survey), survey.evidence
        own = _winner(evidence.votes)
        if self._given[name]:
            return self._given[name]
        if evidence.votes and not own:
            return None  # its cells are at odds with each other
        if _is_telling(evidence):
            return own
        return self._of_file[name] or earlier or own or (None if self._at_odds[name] else evidence.presumed)

    def noted_in(self, dialect: Dialect) -> Dialect:
        return dialect.model_copy(update=self._of_file)


def _convention(survey: Survey) -> str:
    return "date_order" if survey.dated else "decimal"


def _winner(votes: Counter[str]) -> str | None:
    """The choice of nine cells in ten, so that a few slips change nothing."""
    return next((choice for choice, count in votes.items() if count >= 0.9 * votes.total()), None)


def _is_telling(evidence: Evidence) -> bool:
    """One mistyped 12,5 must not turn a column of 1,234s into fractions against the rest of the file."""
    return evidence.votes.total() > evidence.doubtful / 20
