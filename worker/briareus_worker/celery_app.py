"""Workers on Celery and Redis. A message only says that steps are waiting; the ledger holds everything else."""

import logging
import mmap
import secrets
import socket
from functools import cache

from billiard.process import current_process
from billiard.util import get_logger
from celery import Celery, signals
from kombu.exceptions import KombuError
from redis import RedisError

from briareus_store.database import Database
from briareus_store.settings import Settings
from briareus_worker import logs
from briareus_worker.dispatcher import Dispatcher

QUEUE, TASK = "briareus", "briareus.work"
# Messages lie unread only while every worker is busy, and a busy worker looks for more steps by itself.
# So a backlog of any size keeps no more than about this many in Redis.
MAX_UNREAD = 32
_BROKER_ERRORS = (KombuError, RedisError, OSError)

log = logging.getLogger(__name__)


def make_app(settings: Settings) -> Celery:
    assert settings.broker_url is not None
    app = Celery("briareus", broker=settings.broker_url.get_secret_value(), set_as_current=False)
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        # A message that a busy worker reserved would leave an idle one asleep.
        worker_disable_prefetch=True,
        worker_enable_prefetch_count_reduction=False,
        worker_proc_alive_timeout=60,
        worker_lost_wait=0.5,
        worker_redirect_stdouts=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # With retries, a frozen Redis would block the sender for over a minute.
        task_publish_retry=False,
        broker_transport_options={"max_retries": 0, "socket_timeout": 2, "socket_connect_timeout": 2},
    )
    return app


class CeleryDispatcher(Dispatcher):
    def __init__(self, database: Database, app: Celery) -> None:
        super().__init__(database)
        self._app, self._reachable = app, True

    def wake(self, workers: int) -> None:
        try:
            with self._app.producer_or_acquire() as producer:
                unread = producer.channel.queue_declare(QUEUE).message_count
                for _ in range(min(workers, MAX_UNREAD - unread)):
                    self._app.send_task(TASK, producer=producer, ignore_result=True)
        except _BROKER_ERRORS as error:
            if self._reachable:
                log.warning("The broker is unavailable; steps wait until it is back", extra=logs.outage(error))
            self._reachable = False
        else:
            self._reachable = True


def worker_answers(settings: Settings) -> bool:
    """Whether a worker on this host answers through the broker."""
    try:
        with make_app(settings) as app:
            return bool(app.control.ping(timeout=5, limit=1, pattern=f"celery@{_prefix()}*", matcher="glob"))
    except _BROKER_ERRORS:
        return False


def _prefix() -> str:
    """Of the names of this host's workers. PostgreSQL keeps 63 characters of a session's name."""
    return f"{socket.gethostname()[:40]}-"


def run_worker(settings: Settings) -> None:
    # Imported before the fork, so that a process that dies is replaced at once.
    from briareus_worker.runner import Runner

    app, worker = make_app(settings), _prefix() + secrets.token_hex(4)
    # One byte that the pool's processes share with their parent.
    stopping = mmap.mmap(-1, 1)

    @cache
    def runner() -> Runner:
        logs.hide_panics()
        name = f"{worker}/{current_process().index}"  # type: ignore[attr-defined]
        dispatcher = CeleryDispatcher(Database(settings, name), app)
        own = Runner(dispatcher.database, settings, name, dispatcher.wake, lambda: bool(stopping[0]))
        own.start()
        dispatcher.start()
        return own

    def stop(**_: object) -> None:
        stopping[0] = 1

    @app.task(name=TASK)
    def work() -> None:
        try:
            runner().work()
        except Exception:
            # Celery would log the exception's message.
            log.exception("A worker met a fault outside any step")

    logs.configure(settings.log_level)
    # The pool's logger would write plain text, and any receiver of this signal keeps Celery from configuring ours.
    get_logger().handlers = logging.getLogger().handlers
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_process_init.connect(lambda **_: runner(), weak=False)
    signals.worker_shutting_down.connect(stop, weak=False)
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--hostname={worker}", f"--concurrency={settings.workers}", *quiet])
