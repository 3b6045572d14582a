from pathlib import Path

import pytest

import briareus_migrations
from tests.support import servers
from tests.support.misbehaving import sitecustomize


@pytest.fixture(scope="session")
def postgres():
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with servers.Redis() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def env(request, tmp_path):
    """The environment for a new, empty database of each kind."""
    if request.param == "sqlite":
        yield {"BRIAREUS_DATA_DIR": str(tmp_path / "data")}
        return
    postgres, redis = map(request.getfixturevalue, ("postgres", "redis"))
    url = postgres.new_database()
    yield {"BRIAREUS_DATABASE_URL": url, "BRIAREUS_BROKER_URL": redis.url}
    postgres.drop(url)


@pytest.fixture
def database(env):
    with servers.database_of(env) as opened:
        briareus_migrations.upgrade(opened)
        yield opened


@pytest.fixture(scope="module")
def marks(tmp_path_factory):
    """Where each select step leaves a file named SEED.PID when it begins."""
    return tmp_path_factory.mktemp("marks")


@pytest.fixture(scope="module")
def misbehaving(marks):
    return {"PYTHONPATH": str(Path(sitecustomize.__file__).parent), "MISBEHAVING_FOLDER": str(marks)}
