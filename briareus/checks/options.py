"""Options of the check stage, and of verdicts on new tables."""

from pydantic import Field

from briareus.documents import OptionGroup


class CheckOptions(OptionGroup):
    """Whether to look for suspect cells and relations."""

    enabled: bool = True
    """When false, the job has no findings and no relations."""


class VerdictOptions(OptionGroup):
    """When a table that is checked against a `reference` warns or fails."""

    warn_above: float = Field(default=0, ge=0, le=1)
    """A `reference` job warns if more than this share of its rows is flagged."""
    fail_above: float = Field(default=0.01, ge=0, le=1)
    """It fails above this share."""
