"""A worker process's work: claim a step, run it, commit it, and go on until none is waiting."""

import contextlib
import gc
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable

from threadpoolctl import threadpool_limits

from briareus import memory
from briareus.errors import BriareusError
from briareus.pipeline.plan import FIRST_STAGE
from briareus.pipeline.steps import STEPS
from briareus.precompile import precompile
from briareus_store import ledger
from briareus_store.database import Database
from briareus_store.errors import Unavailable
from briareus_store.settings import Settings
from briareus_store.workspace import StoredWorkspace, forget_documents
from briareus_worker import logs
from briareus_worker.dispatcher import take_back
from briareus_worker.heartbeat import Heartbeat
from briareus_worker.periodic import Periodic
from briareus_worker.report import build_report
from briareus_worker.workbook import build_workbook

RETRY_SECONDS = 1
# After so long without a step, a process lets go of what it kept of its last jobs.
IDLE_SECONDS = 5
# Workers give way to an API or a database on the same cores, so that scoring stays quick while a job runs.
NICENESS = 10

log = logging.getLogger(__name__)


class Runner:
    """One for each worker process, made after any fork: polars and numba hang in a child of their user."""

    def __init__(
        self,
        database: Database,
        settings: Settings,
        name: str,
        wake: Callable[[int], None],
        stopping: Callable[[], bool] = lambda: False,
    ) -> None:
        """A process that replaces a dead one gets its `name`."""
        self._database, self._settings, self._name = database, settings, name
        self._wake, self._stopping = wake, stopping
        self._idle_since = math.inf

    def start(self) -> None:
        if sys.platform != "win32":
            os.nice(NICENESS)
        # Steps are the unit of parallelism; BLAS threads in two busy processes are twenty times slower.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        threadpool_limits(1, "blas")
        # The libraries' objects live for good, so full collections need not walk them.
        gc.freeze()
        # A step of the process that this one replaces need not wait for its lease to end.
        with contextlib.suppress(Unavailable):
            with self._database.read() as connection:
                left = ledger.claims(connection, self._name)
            take_back(self._database, left)
        threading.Thread(target=_warm_up, name="warm-up", daemon=True).start()
        Periodic("Tidying", self._tidy_if_idle, IDLE_SECONDS / 5).start()

    def work(self) -> None:
        while not self._stopping():
            try:
                with self._database.write() as connection:
                    claim = ledger.claim_next(connection, self._name, self._settings.lease_seconds)
                if claim is None:
                    return
                start, self._idle_since = time.monotonic(), math.inf
                with logs.about(**vars(claim)), contextlib.suppress(ledger.ClaimLost):
                    self._attempt(claim)
                self._idle_since = time.monotonic()
                memory.give_back(self._idle_since - start)
            except Unavailable as error:
                log.warning("Work is paused. %s", error, extra=logs.outage(error))
                self._hand_back()

    def _tidy_if_idle(self) -> None:
        if time.monotonic() - self._idle_since > IDLE_SECONDS:
            self._idle_since = math.inf
            forget_documents()
            memory.give_back(IDLE_SECONDS)

    def _attempt(self, claim: ledger.Claim) -> None:
        try:
            added = self._run(claim)
        except (ledger.ClaimLost, Unavailable, SystemExit, KeyboardInterrupt):
            raise
        except BaseException as error:  # A panic in polars is no Exception.
            code, detail = _explain(error, claim.stage)
            # If the job was cancelled or deleted meanwhile, that explains the error, and this raises ClaimLost.
            with self._database.write() as connection:
                ledger.fail(connection, claim, code, detail)
            expected = isinstance(error, BriareusError)
            level = logging.INFO if expected else logging.ERROR
            log.log(level, "A step failed", exc_info=not expected, extra=logs.fields(code=code))
        else:
            # This process takes one of the new steps itself.
            if added > 1:
                self._wake(added - 1)

    def _run(self, claim: ledger.Claim) -> int:
        start = time.monotonic()
        with (
            Heartbeat(self._database, self._settings, claim, self._stopping) as heartbeat,
            contextlib.closing(StoredWorkspace(self._database, claim, self._settings.limits)) as workspace,
        ):
            if claim.stage == FIRST_STAGE:
                with self._database.write() as connection:
                    ledger.show(connection, claim, claim.stage)
            if claim.stage == ledger.WORKBOOK:
                build_workbook(self._database, workspace)
            elif claim.stage == ledger.REPORT:
                build_report(self._database, workspace)
            else:
                STEPS[claim.stage](workspace, claim.part)
            heartbeat.computed()
            added = workspace.commit(time.monotonic() - start)
        log.debug("A step is done", extra=logs.fields(seconds=round(time.monotonic() - start, 4)))
        return added

    def _hand_back(self) -> None:
        """An outage is no fault of the step's, so it goes back to the queue as soon as the database answers."""
        while not self._stopping():
            time.sleep(RETRY_SECONDS)
            with contextlib.suppress(Unavailable):
                with self._database.write() as connection:
                    ledger.hand_back(connection, self._name)
                return


def _explain(error: BaseException, stage: ledger.Task) -> tuple[str, str]:
    if isinstance(error, BriareusError):
        return error.code, str(error)
    if isinstance(error, MemoryError):
        return "out_of_memory", f"The {stage} stage ran out of memory. Give the workers more, or send a smaller table."
    return "internal_error", f"The {stage} stage met a fault in Briareus; the worker's log has the details."


def _warm_up() -> None:
    """Load or compile the kernels before the first job needs them. A job that comes sooner shares the work."""
    try:
        precompile(only_defaults=True)
    except Exception:
        log.exception("Warming up failed")
    log.info("A worker is ready")
