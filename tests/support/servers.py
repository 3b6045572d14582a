"""Real PostgreSQL, Redis and Briareus processes, on loopback, started and stopped by the tests."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from unittest import mock

import httpx
import psutil
import psycopg
import pytest

import briareus_migrations
from briareus_store.database import Database
from briareus_store.settings import Settings

BRIAREUS = str(Path(sys.executable).with_name("briareus"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=90):
    """The first true value of `condition`, which may also fail to connect until then."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, httpx.TransportError, psycopg.OperationalError):
            if value := condition():
                return value
        time.sleep(0.05)
    raise TimeoutError(f"{condition} did not hold within {seconds} s")


def wait_until_warm(log, processes):
    wait_for(lambda: log.read_text().count("A worker is ready") >= processes, seconds=300)


def program(name, folders=None):
    """A system program's path. Without it the test is skipped, except in CI."""
    debian = os.pathsep.join(map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))
    if path := shutil.which(name, path=folders) or shutil.which(name, path=debian):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def environment(env=None):
    return {name: value for name, value in os.environ.items() if not name.startswith("BRIAREUS_")} | (env or {})


def briareus(*arguments, env=None, status=0):
    """Run a command that must end with this status; return what it printed, or its error."""
    command = [BRIAREUS, *map(str, arguments)]
    done = subprocess.run(command, env=environment(env), capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return (done.stderr if status else done.stdout).strip()


class Process:
    """A program in a process group of its own, so that its children end with it."""

    def __init__(self, *command, env=None, stop_signal=signal.SIGTERM, log=None, **options):
        """Standard error is added to the file `log`, if one is named."""
        self.command, self.stop_signal, self.log = [str(word) for word in command], stop_signal, log
        self.options = {"env": environment(env), "start_new_session": True, **options}
        self.popen = None

    def start(self):
        with self.log.open("a") if self.log else contextlib.nullcontext() as stderr:
            self.popen = subprocess.Popen(self.command, **{"stderr": stderr, **self.options})
        return self

    def logged(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def children(self):
        return psutil.Process(self.popen.pid).children(recursive=True)

    def signal_all(self, number):
        """The parent first, so that it starts no more children. PostgreSQL's leave the process group."""
        if self.popen.poll() is None:
            self.popen.send_signal(signal.SIGSTOP)
            for process in [*self.children(), psutil.Process(self.popen.pid)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.send_signal(number)

    @contextlib.contextmanager
    def frozen(self):
        self.signal_all(signal.SIGSTOP)
        try:
            yield
        finally:
            self.signal_all(signal.SIGCONT)

    @contextlib.contextmanager
    def killed(self):
        self.kill()
        try:
            yield
        finally:
            self.start()

    def stop(self):
        self.popen.send_signal(self.stop_signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(15)
        self.kill()

    def kill(self):
        self.signal_all(signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Postgres(Process):
    def __init__(self, durable=False):
        """Only a power cut could tell that it is not `durable`, but timings can."""
        initdb, postgres = program("initdb"), program("postgres")
        self.folder, self.port = tempfile.mkdtemp(prefix="briareus-postgres-"), free_port()
        # PostgreSQL refuses to run as root.
        options = {"cwd": self.folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            options["user"] = "nobody"
        subprocess.run(
            [initdb, "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N"], check=True, **options
        )
        listen = ["-h", "127.0.0.1", "-p", self.port, "-k", "", "-c", f"fsync={durable}"]
        super().__init__(
            postgres, "-D", "data", *listen, stop_signal=signal.SIGQUIT, stderr=subprocess.DEVNULL, **options
        )

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def start(self):
        def connect():
            # After a kill it refuses to start until the last of its old processes has gone.
            if self.popen.poll() is not None:
                Process.start(self)
            return psycopg.connect(self.url())

        super().start()
        wait_for(connect).close()
        return self

    def new_database(self):
        name = f"briareus_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop(self, url):
        """Quick while its files are still only in memory; dozens left to the end take long to remove."""
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Redis(Process):
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        options = ["--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        super().__init__(program("redis-server"), *options, stdout=subprocess.DEVNULL)

    def start(self):
        super().start()
        wait_for(lambda: socket.create_connection(("127.0.0.1", self.port))).close()
        return self


class Api(Process):
    def __init__(self, *arguments, env=None, log=None):
        self.port = free_port()
        self.url, self.env = f"http://127.0.0.1:{self.port}", env or {}
        command = BRIAREUS, "serve", "--port", self.port, *arguments
        super().__init__(*command, env=_logging(env, log), log=log, stdout=subprocess.DEVNULL)

    def start(self):
        super().start()
        wait_for(lambda: httpx.get(f"{self.url}/healthz", trust_env=False).is_success)
        return self


def embedded(folder, workers=2, env=None, log=None):
    return Api("--workers", workers, env={"BRIAREUS_DATA_DIR": str(folder), **(env or {})}, log=log)


def celery_worker(env, processes=2, log=None):
    return Process(
        BRIAREUS, "worker", "--workers", processes, env=_logging(env, log), log=log, stdout=subprocess.DEVNULL
    )


def _logging(env, log):
    """Without a file, only what is wrong is worth showing."""
    return {"BRIAREUS_LOG_LEVEL": "INFO" if log else "WARNING", **(env or {})}


def settings_of(env):
    """The settings that a process would read from this environment."""
    with mock.patch.dict(os.environ, environment(env), clear=True):
        return Settings()


@contextlib.contextmanager
def database_of(env):
    database = Database(settings_of(env))
    try:
        yield database
    finally:
        database.engine.dispose()


def migrated(postgres, redis):
    """The environment for a new, migrated database."""
    env = {"BRIAREUS_DATABASE_URL": postgres.new_database(), "BRIAREUS_BROKER_URL": redis.url}
    with database_of(env) as database:
        briareus_migrations.upgrade(database)
    return env


class Cluster(contextlib.ExitStack):
    """The API and Celery workers on their own PostgreSQL and Redis. `workers` gives each one's processes."""

    def __init__(self, workers=(2,), env=None, log=None, durable=False):
        super().__init__()
        self._sizes, self.env, self._log, self._durable = workers, env or {}, log, durable

    def __enter__(self):
        with contextlib.ExitStack() as started:
            self.postgres, self.redis = started.enter_context(Postgres(self._durable)), started.enter_context(Redis())
            self.env = migrated(self.postgres, self.redis) | self.env
            self.workers = [started.enter_context(celery_worker(self.env, size, self._log)) for size in self._sizes]
            self.api = started.enter_context(Api(env=self.env, log=self._log))
            self.push(started.pop_all())
        return self


@contextlib.contextmanager
def distributed(workers=2, **options):
    """The API of a cluster with one Celery worker of so many processes."""
    with Cluster([workers], **options) as cluster:
        yield cluster.api
