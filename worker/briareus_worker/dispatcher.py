"""How the service gets steps to workers."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence

from briareus_store import ledger
from briareus_store.database import Database

SWEEP_SECONDS = 1

log = logging.getLogger(__name__)


class Dispatcher(ABC):
    """Sends steps, and sweeps the ledger for those that need sending again."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.stopping = threading.Event()
        self._sweeper = threading.Thread(target=self._sweep, name="sweeper", daemon=True)

    @abstractmethod
    def send(self, steps: Sequence[ledger.StepId]) -> None:
        """Call after the steps are committed. It never fails: the sweeper makes up for a lost message."""

    def start(self) -> None:
        self._sweeper.start()

    def stop(self) -> None:
        self.stopping.set()
        self._sweeper.join()

    def _sweep(self) -> None:
        while not self.stopping.wait(SWEEP_SECONDS):
            try:
                with self.database.write() as connection:
                    overdue = ledger.sweep(connection)
                self.send(overdue)
            except Exception:
                log.exception("A sweep failed; the next will make up for it")
