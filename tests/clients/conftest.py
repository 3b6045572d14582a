import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support import servers

GENERATORS = Path(sys.prefix) / "generators"


@pytest.fixture(scope="session")
def document(embedded_service):
    return httpx.get(f"{embedded_service.url}/openapi.json", trust_env=False).json()


@pytest.fixture(scope="session")
def shell():
    """Runs a bash script, which must end with this status, with the generators at hand; gives what it printed."""
    folders = GENERATORS / "node_modules/.bin", GENERATORS / "bin", Path(sys.executable).parent
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])

    def run(script, folder, needs=(), status=0):
        for name in needs:
            servers.program(name, path)
        env = servers.environment({"PATH": path, "no_proxy": "*"})
        command = ["bash", "-euo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=240)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
