import pytest

from tests.support import servers
from tests.support.client import Client


@pytest.fixture(scope="session")
def embedded_service(tmp_path_factory):
    with servers.embedded(tmp_path_factory.mktemp("data")) as service:
        yield service


@pytest.fixture(scope="session")
def distributed_service():
    with servers.distributed() as service:
        yield service


@pytest.fixture(scope="session", params=["embedded", "distributed"])
def service(request):
    """SQLite with local workers, and then PostgreSQL with Celery."""
    return request.getfixturevalue(f"{request.param}_service")


@pytest.fixture(scope="session")
def api(service):
    with Client(service.url) as client:
        yield client
