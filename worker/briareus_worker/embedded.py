"""Worker processes of the service's own, for running with no broker."""

import contextlib
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from briareus_store import ledger
from briareus_store.database import Database
from briareus_store.settings import Settings
from briareus_worker.dispatcher import Dispatcher


class EmbeddedWorkers(Dispatcher):
    """A thread for each process feeds it steps from one queue, and replaces it if it dies."""

    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database)
        self._settings = settings
        self._waiting: queue.SimpleQueue[ledger.StepId | None] = queue.SimpleQueue()
        self._processes: dict[int, BaseProcess] = {}
        self._feeders = [threading.Thread(target=self._feed, args=(i,), daemon=True) for i in range(settings.workers)]

    def send(self, steps: Sequence[ledger.StepId]) -> None:
        for step in steps:
            self._waiting.put(step)

    def start(self) -> None:
        # The last run's workers ended with it, so there is no need to wait for their leases.
        with self.database.write() as connection:
            self.send(ledger.sweep(connection, everything=True))
        for feeder in self._feeders:
            feeder.start()
        super().start()

    def stop(self) -> None:
        super().stop()
        for _ in self._feeders:
            self._waiting.put(None)
        for number, feeder in enumerate(self._feeders):
            while feeder.is_alive():
                if process := self._processes.get(number):
                    process.kill()
                feeder.join(0.1)

    def _feed(self, number: int) -> None:
        context = multiprocessing.get_context("spawn")
        while not self.stopping.is_set():
            ours, theirs = context.Pipe()
            process = context.Process(target=_work, args=(self._settings, theirs), daemon=True)
            process.start()
            self._processes[number] = process
            theirs.close()
            step = None
            with ours, contextlib.suppress(EOFError, OSError):
                while (step := self._waiting.get()) and not self.stopping.is_set():
                    ours.send(step)
                    self.send(ours.recv())
            process.kill()
            process.join()
            if step and not self.stopping.is_set():
                with self.database.write() as connection:
                    again = ledger.release(connection, step)
                self.send([step] if again else [])


def _work(settings: Settings, pipe: Connection) -> None:
    # Ctrl-C reaches the whole process group; the service decides when its workers stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    from briareus_worker.runner import Runner

    runner = Runner(settings)
    with contextlib.suppress(EOFError):
        while True:
            pipe.send(runner.run(pipe.recv()))


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    wait([parent.sentinel])
    os._exit(1)
