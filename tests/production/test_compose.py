"""docker-compose.yml, as far as it can be tested with no container engine."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import servers
from tests.support.client import Client, problem
from tests.support.servers import briareus, wait_for
from tests.support.tables import orders

FILE = Path(__file__).parents[2] / "docker-compose.yml"


def resolve(password):
    command = [servers.program("docker-compose"), "--file", FILE, "config"]
    env = servers.environment({"POSTGRES_PASSWORD": password})
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    resolved = resolve("chosen by the user")
    assert resolved.returncode == 0, resolved.stderr
    return yaml.safe_load(resolved.stdout)["services"]


def test_there_is_no_default_secret():
    refused = resolve("")
    assert refused.returncode != 0
    assert "POSTGRES_PASSWORD" in refused.stderr


def test_only_the_api_is_published_and_only_on_loopback(services):
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    (port,) = services["api"]["ports"]
    assert "127.0.0.1" in str(port)
    for name, service in services.items():
        assert name == "migrate" or (service["restart"] == "unless-stopped" and service["healthcheck"]["test"])


def test_its_commands_make_a_working_service(services, postgres, redis):
    """Only the addresses differ from the file's."""
    port = servers.free_port()
    addresses = {
        "DATABASE_URL": postgres.new_database(),
        "BROKER_URL": redis.url,
        "HOST": "127.0.0.1",
        "PORT": str(port),
    }
    local = {f"BRIAREUS_{name}": value for name, value in addresses.items()}
    env = {name: services[name]["environment"] | local for name in ("api", "worker", "migrate")}
    for name in env:
        assert not servers.settings_of(services[name]["environment"]).embedded
        assert local.keys() <= services[name]["environment"].keys()

    def start(name):
        return servers.Process(servers.BRIAREUS, *services[name]["command"], env=env[name], stdout=subprocess.DEVNULL)

    def healthy(name):
        _, program, *arguments = services[name]["healthcheck"]["test"]
        command = [Path(sys.executable).with_name(program), *arguments]
        direct = servers.environment(env[name] | {"no_proxy": "*"})
        return subprocess.run(command, env=direct, capture_output=True).returncode == 0

    briareus(*services["migrate"]["command"], env=env["migrate"])
    key = briareus("keys", "create", "first", env=env["migrate"])
    assert not healthy("api")
    with start("api"), start("worker"), Client(f"http://127.0.0.1:{port}", key) as api:
        wait_for(lambda: healthy("api"))
        api.analyze(orders())
        assert healthy("worker")
        problem(api.get("/jobs", headers={"Authorization": ""}), 401, "unauthorized")
