"""Errors about stored things."""

from briareus.errors import BriareusError


class NotFound(BriareusError):
    code = "not_found"


class Conflict(BriareusError):
    """The request does not suit the present state of what it names."""

    code = "conflict"


class ResultsNotReady(Conflict):
    code = "results_not_ready"


class DatasetDeleted(Conflict):
    code = "dataset_deleted"
