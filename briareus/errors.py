"""The one family of errors. Each message names the cause and the cure; each `code` is stable."""

from collections.abc import Iterable
from difflib import get_close_matches


class BriareusError(Exception):
    """Something that the caller can put right."""

    code = "error"


class InvalidOptions(BriareusError):
    code = "invalid_options"


class UnknownColumn(BriareusError):
    code = "unknown_column"

    def __init__(self, name: str, known: Iterable[str], kind: str = "column") -> None:
        super().__init__(f"There is no {kind} named {name!r}.{suggestion(name, known)}")


class UnreadableFile(BriareusError):
    code = "unreadable_file"


class LimitExceeded(BriareusError):
    code = "limit_exceeded"


class TooFewRows(BriareusError):
    code = "too_few_rows"


class NothingToModel(BriareusError):
    code = "nothing_to_model"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence naming the nearest of `known`, with a space before it; empty if there are none."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)
    return f" The nearest is {by_folded[nearest[0]]!r}." if nearest else ""
