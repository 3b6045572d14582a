"""Steps over Celery and Redis. A message holds one step's id; the ledger holds everything else."""

import logging
from collections.abc import Sequence
from functools import cache

from celery import Celery, signals
from kombu.exceptions import KombuError
from redis import RedisError

from briareus_store import ledger
from briareus_store.database import Database
from briareus_store.settings import Settings
from briareus_worker.dispatcher import Dispatcher

TASK = "briareus.step"

log = logging.getLogger(__name__)


def make_app(settings: Settings) -> Celery:
    assert settings.broker_url is not None
    app = Celery("briareus", broker=settings.broker_url.get_secret_value(), set_as_current=False)
    app.conf.update(
        task_default_queue="briareus",
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # With retries, a frozen Redis would block a submit for over a minute.
        task_publish_retry=False,
        broker_transport_options={"max_retries": 0, "socket_timeout": 2, "socket_connect_timeout": 2},
    )
    return app


def send(app: Celery, steps: Sequence[ledger.StepId]) -> None:
    try:
        for step in steps:
            app.send_task(TASK, args=tuple(step), ignore_result=True)
    except (KombuError, RedisError, OSError):
        log.warning("The broker is unavailable; the sweeper will send %d steps again", len(steps))


class CeleryDispatcher(Dispatcher):
    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database)
        self._app = make_app(settings)

    def send(self, steps: Sequence[ledger.StepId]) -> None:
        send(self._app, steps)

    def stop(self) -> None:
        super().stop()
        self._app.close()


def run_worker(settings: Settings) -> None:
    from briareus_worker.runner import Runner

    app = make_app(settings)
    runner = cache(lambda: Runner(settings))
    signals.worker_process_init.connect(lambda **_: runner(), weak=False)

    @app.task(name=TASK)
    def step(*step_id: object) -> None:
        send(app, runner().run(ledger.StepId._make(step_id)))

    app.worker_main(
        [
            "worker",
            f"--concurrency={settings.workers}",
            "--loglevel=WARNING",
            "--without-gossip",
            "--without-mingle",
        ]
    )
