"""Wakes workers while steps are waiting, and takes back the steps of workers that have gone silent."""

import logging
import time
from abc import ABC, abstractmethod

from briareus_store import ledger
from briareus_store.database import Database, disconnect
from briareus_worker import logs
from briareus_worker.periodic import Periodic

SWEEP_SECONDS = 1
# After an outage every lease has ended at once; workers that are alive get this long to renew theirs.
GRACE_SECONDS = 1.5

log = logging.getLogger(__name__)


class Dispatcher(ABC):
    """One runs in the API and one in each Celery process, so that jobs finish whichever of them is left."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._expired_since: dict[ledger.Claim, float] = {}
        self._sweeper = Periodic("Sweeping", self.sweep, SWEEP_SECONDS)

    @abstractmethod
    def wake(self, workers: int) -> None:
        """Wake up to so many idle workers. It never fails: the next sweep makes up for a lost message."""

    def steps_added(self) -> None:
        """Call after the commit. It returns at once, even if the broker hangs."""
        self._sweeper.hurry()

    def start(self) -> None:
        self._sweeper.start()

    def stop(self) -> None:
        self._sweeper.stop()

    def sweep(self) -> None:
        with self.database.read() as connection:
            expired, now = ledger.claims(connection, expired=True), time.monotonic()
        self._expired_since = {claim: self._expired_since.get(claim, now) for claim in expired}
        take_back(self.database, [claim for claim, since in self._expired_since.items() if now - since > GRACE_SECONDS])
        with self.database.read() as connection:
            waiting = ledger.count_waiting(connection)
        if waiting:
            self.wake(waiting)


def take_back(database: Database, claims: list[ledger.Claim]) -> None:
    for claim in claims:
        log.warning("A step lost its worker", extra=logs.fields(**vars(claim)))
        with database.write() as connection:
            disconnect(connection, claim.worker)
            ledger.take_back(connection, claim)
