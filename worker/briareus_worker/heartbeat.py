"""The thread beside a running step: it renews the lease, and stops the step when it must not go on."""

import contextlib
import logging
import os
import threading
import time
from collections.abc import Callable
from contextvars import copy_context
from typing import NoReturn, Self

from briareus import kernels
from briareus_store import ledger
from briareus_store.database import Database
from briareus_store.errors import Unavailable
from briareus_store.settings import Settings

BEAT_SECONDS = 1
COMPILING = "compiling kernels"

log = logging.getLogger(__name__)


class Heartbeat:
    """Nothing interrupts a kernel, so a step is stopped by ending its process, which its pool then replaces."""

    def __init__(
        self, database: Database, settings: Settings, claim: ledger.Claim, stopping: Callable[[], bool]
    ) -> None:
        self._database, self._settings, self._claim, self._stopping = database, settings, claim, stopping
        self._deadline = time.monotonic() + settings.step_seconds
        self._was_compiling = self._computed = False
        self._over = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=copy_context().run, args=(self._run,), name="heartbeat", daemon=True).start()
        return self

    def computed(self) -> None:
        """Only the commit remains. It ends the claim itself, which is then no reason to end the process."""
        self._computed = True

    def __exit__(self, *_: object) -> None:
        self.computed()
        self._over.set()

    def _run(self) -> None:
        while not self._over.wait(BEAT_SECONDS):
            try:
                self._beat()
            except ledger.ClaimLost:
                if not self._computed:
                    _exit("Stopped a step that was cancelled or has gone to another worker")
            except Unavailable:
                log.warning("A lease could not be renewed")

    def _beat(self) -> None:
        claim, compiling = self._claim, kernels.is_compiling()
        if compiling:
            self._deadline += BEAT_SECONDS
        if not self._computed and self._stopping():
            with contextlib.suppress(Unavailable), self._database.write() as connection:
                ledger.hand_back(connection, claim.worker)
            _exit("Handed a step back, since the worker is stopping")
        if not self._computed and time.monotonic() > self._deadline:
            detail = (
                f"The {claim.stage} stage ran for over {self._settings.step_seconds:g} s. "
                "Send a smaller table, or have BRIAREUS_STEP_SECONDS raised."
            )
            with self._database.write() as connection:
                ledger.fail(connection, claim, "time_limit", detail)
            _exit("Stopped a step at its time limit")
        with self._database.write() as connection:
            if compiling or self._was_compiling:
                ledger.show(connection, claim, COMPILING if compiling else claim.stage)
            ledger.renew(connection, claim, self._settings.lease_seconds)
        self._was_compiling = compiling


def _exit(reason: str) -> NoReturn:
    log.warning(reason)
    os._exit(0)
