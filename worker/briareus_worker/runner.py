"""Run one step under a lease."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from sqlalchemy.exc import OperationalError
from threadpoolctl import threadpool_limits

from briareus import kernels
from briareus.errors import BriareusError
from briareus.pipeline.steps import STEPS
from briareus_store import ledger
from briareus_store.database import Database
from briareus_store.settings import Settings
from briareus_store.workspace import StoredWorkspace

HEARTBEAT_SECONDS = 1

log = logging.getLogger(__name__)


class Runner:
    """One for each worker process, made after any fork: polars and numba hang in a child of their user."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._database = settings, Database(settings)
        # Steps are the unit of parallelism; BLAS threads in two busy processes are twenty times slower.
        threadpool_limits(1, "blas")
        threading.Thread(target=_warm_up, name="warm-up", daemon=True).start()

    def run(self, step: ledger.StepId) -> list[ledger.StepId]:
        """Run the step, unless another worker has; return the steps to send next."""
        try:
            with self._database.write() as connection:
                claim = ledger.claim(connection, step, self._settings.lease_seconds)
            return self._attempt(claim) if claim else []
        except ledger.ClaimLost:
            return []
        except OperationalError:
            log.warning("The database is unavailable; %s will be run again when its lease ends", step)
            return []

    def _attempt(self, claim: ledger.Claim) -> list[ledger.StepId]:
        try:
            with self._heartbeat(claim) as computed:
                workspace = StoredWorkspace(self._database, claim, self._settings.limits)
                STEPS[claim.step.stage](workspace, claim.step.part)
                computed.set()
                return workspace.commit()
        except (ledger.ClaimLost, OperationalError):
            raise
        except Exception as error:
            with self._database.write() as connection:
                # If the job was cancelled or deleted meanwhile, that explains the error.
                ledger.hold(connection, claim)
                if isinstance(error, BriareusError):
                    ledger.fail(connection, claim.step.job_id, error.code, str(error))
                else:
                    log.exception("%s failed", claim.step)
                    detail = f"The {claim.step.stage} stage met a fault in Briareus; the worker's log has the details."
                    ledger.fail(connection, claim.step.job_id, "internal_error", detail)
            return []

    @contextmanager
    def _heartbeat(self, claim: ledger.Claim) -> Iterator[threading.Event]:
        """Renew the lease while the step runs. The event is to be set when only its commit remains."""
        computed, over = threading.Event(), threading.Event()

        def beat() -> None:
            while not over.wait(HEARTBEAT_SECONDS):
                try:
                    with self._database.write() as connection:
                        ledger.renew(connection, claim, self._settings.lease_seconds, kernels.is_compiling())
                except ledger.ClaimLost:
                    if not computed.is_set():
                        # Nothing else stops a kernel. The pool replaces this process.
                        os._exit(1)
                except OperationalError:
                    log.warning("The database is unavailable; the lease on %s was not renewed", claim.step)

        threading.Thread(target=beat, name="heartbeat", daemon=True).start()
        try:
            yield computed
        finally:
            computed.set()
            over.set()


def _warm_up() -> None:
    """Load or compile the kernels before the first job needs them."""
    from briareus.analysis import analyze

    x, noise = np.random.default_rng(0).lognormal(size=(2, 200))
    analyze({"x": x, "y": x * noise**0.1, "label": np.where(x > 1, "a", "b")}, threads=1)
