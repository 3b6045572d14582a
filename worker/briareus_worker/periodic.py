"""Chores that run in the background for as long as a process does."""

import logging
import threading
from collections.abc import Callable

from briareus_store.errors import Unavailable
from briareus_worker import logs

log = logging.getLogger(__name__)


class Periodic:
    """Runs a chore in a thread: at once, and then after every pause. A failure waits for the next run."""

    def __init__(self, name: str, chore: Callable[[], object], seconds: float) -> None:
        self._name, self._chore, self._seconds = name, chore, seconds
        self._hurried, self._stopped = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def hurry(self) -> None:
        self._hurried.set()

    def stop(self) -> None:
        self._stopped = True
        self.hurry()
        # Every chore may be cut short, so one that hangs on the database need not hold up the exit.
        self._thread.join(1)

    def _run(self) -> None:
        available = True
        while not self._stopped:
            try:
                self._chore()
                available = True
            except Unavailable as error:
                if available:
                    log.warning("%s is paused. %s", self._name, error, extra=logs.outage(error))
                available = False
            except Exception:
                log.exception("%s failed", self._name)
            self._hurried.wait(self._seconds)
            self._hurried.clear()
