"""Real PostgreSQL, Redis and Briareus processes, on loopback, started and stopped by the tests."""

import contextlib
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

import httpx
import psycopg
import pytest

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


def program(name):
    """A system program's path. Without it the test is skipped, except in CI."""
    debian = os.pathsep.join(map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)))
    if path := shutil.which(name) or shutil.which(name, path=debian):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


class Process:
    """A program in a process group of its own, so that its children end with it."""

    def __init__(self, *command, env=None, stop_signal=signal.SIGTERM, **options):
        clean = {name: value for name, value in os.environ.items() if not name.startswith("BRIAREUS_")}
        self.command, self.stop_signal = [str(word) for word in command], stop_signal
        self.options = {"env": clean | (env or {}), "start_new_session": True, **options}
        self.popen = None

    def start(self):
        self.popen = subprocess.Popen(self.command, **self.options)
        return self

    def stop(self):
        self.popen.send_signal(self.stop_signal)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(15)
        self.kill()

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Postgres(Process):
    def __init__(self):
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
        listen = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        super().__init__(
            postgres, "-D", "data", *listen, stop_signal=signal.SIGINT, stderr=subprocess.DEVNULL, **options
        )

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def start(self):
        super().start()
        wait_for(lambda: psycopg.connect(self.url())).close()
        return self

    def new_database(self):
        name = f"briareus_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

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
    def __init__(self, *arguments, env=None):
        self.port = free_port()
        self.url, self.env = f"http://127.0.0.1:{self.port}", env or {}
        super().__init__(BRIAREUS, "serve", "--port", self.port, *arguments, env=env, stdout=subprocess.DEVNULL)

    def start(self):
        super().start()
        wait_for(lambda: httpx.get(f"{self.url}/readyz", trust_env=False).is_success)
        return self


def embedded(folder, workers=2, env=None):
    return Api("--data-dir", folder, "--workers", workers, env=env)


def celery_worker(env, processes=2):
    return Process(BRIAREUS, "worker", "--workers", processes, env=env, stdout=subprocess.DEVNULL)


def migrated(postgres, redis):
    """The environment for a new, migrated database."""
    env = {"BRIAREUS_DATABASE_URL": postgres.new_database(), "BRIAREUS_BROKER_URL": redis.url}
    subprocess.run([BRIAREUS, "migrate"], env=os.environ | env, check=True, stdout=subprocess.DEVNULL)
    return env


@contextlib.contextmanager
def distributed(workers=2):
    """The API on its own PostgreSQL and Redis, with one Celery worker of so many processes."""
    with Postgres() as postgres, Redis() as redis:
        env = migrated(postgres, redis)
        with celery_worker(env, workers), Api(env=env) as api:
            yield api
