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


class QueueFull(BriareusError):
    code = "queue_full"


class IdempotencyKeyReused(BriareusError):
    code = "idempotency_key_reused"


class Unavailable(BriareusError):
    """Nothing is wrong with the request, and the same one may succeed later."""

    code = "unavailable"

    def __init__(self, message: str = "The database is unreachable, busy or full; try again shortly.") -> None:
        super().__init__(message)


class NotMigrated(Unavailable):
    def __init__(self) -> None:
        super().__init__("The database's schema is not this version's; run `briareus migrate`.")
