"""Worker processes of the service's own, for running with no broker."""

import contextlib
import multiprocessing
import os
import signal
import socket
import sys
import threading
from functools import partial
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from briareus_store import ledger
from briareus_store.database import Database
from briareus_store.errors import Unavailable
from briareus_store.settings import Settings
from briareus_worker import logs
from briareus_worker.dispatcher import Dispatcher, take_back
from briareus_worker.periodic import Periodic

SUPERVISE_SECONDS = 0.25

if sys.platform == "linux":
    # The engine is imported once, so that processes start, and are replaced, at once. Elsewhere forking is unsafe.
    _CONTEXT = multiprocessing.get_context("forkserver")
    _CONTEXT.set_forkserver_preload([__name__, "briareus_worker.runner"])
else:
    _CONTEXT = multiprocessing.get_context("spawn")


class EmbeddedWorkers(Dispatcher):
    """Idle processes wait on one socket, where each byte wakes one. Unlike a queue, it has no lock to die holding."""

    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database)
        self._settings = settings
        self._bell, self._ear = socket.socketpair()
        self._bell.setblocking(False)
        self._processes: dict[str, BaseProcess] = {}
        self._supervisor = Periodic("Supervising", self._replace_dead, SUPERVISE_SECONDS)

    def wake(self, workers: int) -> None:
        _ring(self._bell, self._settings, workers)

    def start(self) -> None:
        # The last run's workers ended with it, so there is no need to wait for their leases.
        with contextlib.suppress(Unavailable):
            with self.database.read() as connection:
                left = ledger.claims(connection)
            take_back(self.database, left)
        self._supervisor.start()
        super().start()

    def stop(self) -> None:
        super().stop()
        self._supervisor.stop()
        for process in self._processes.values():
            process.kill()
            process.join()
        with contextlib.suppress(Unavailable), self.database.write() as connection:
            for name in self._processes:
                ledger.hand_back(connection, name)
        self._bell.close()
        self._ear.close()

    def _replace_dead(self) -> None:
        for name in (f"embedded/{number}" for number in range(self._settings.workers)):
            if name not in self._processes or not self._processes[name].is_alive():
                arguments = self._settings, name, self._bell, self._ear
                process = _CONTEXT.Process(target=_work, args=arguments, daemon=True)
                process.start()
                self._processes[name] = process


def _ring(bell: socket.socket, settings: Settings, workers: int) -> None:
    # The socket fills only while every worker is busy, and a busy worker looks for more by itself.
    with contextlib.suppress(BlockingIOError):
        bell.send(bytes(min(workers, settings.workers)))


def _work(settings: Settings, name: str, bell: socket.socket, ear: socket.socket) -> None:
    # Ctrl-C reaches the whole process group; the service decides when its workers stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    logs.configure(settings.log_level)
    logs.hide_panics()
    from briareus_worker.runner import Runner

    runner = Runner(Database(settings), settings, name, partial(_ring, bell, settings))
    runner.start()
    runner.work()
    while ear.recv(1):
        runner.work()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    os._exit(1)
