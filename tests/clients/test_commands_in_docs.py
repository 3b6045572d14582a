"""The manual's commands run as they are written, one page after another, on the example table.

The recipes and the SQL have tests of their own, and so do the commands that operate the service.
"""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import servers

ROOT = Path(__file__).parents[2]
PAGES = "README.md", *(f"docs/{name}.md" for name in ("models", "api", "reading", "learners", "local"))
# These set up a machine, or take minutes.
NOT_RUN = re.compile(r"^make |docker compose|-m benchmarks", re.M)


def blocks(language):
    found = (re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S) for page in PAGES)
    return [block for page in found for block in page if not NOT_RUN.search(block)]


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "examples/orders.csv", tmp_path / "tonight.csv")
    return tmp_path


def test_every_shell_command_runs_and_the_readme_quotes_its_answer(shell, folder):
    script = 'curl() { command curl --fail-with-body --silent "$@"; }\n' + "".join(blocks("sh"))
    with servers.embedded(folder / "data") as service:
        printed = shell(re.sub(r"(localhost|elsewhere):8000", service.url, script), folder, needs=["curl", "jq"])
    (reason,) = re.findall(r'"reason": "(.*?)"', (ROOT / "README.md").read_text())
    assert reason in printed
    assert reason in (ROOT / "docs/findings.md").read_text()


def test_every_python_example_runs(shell, folder):
    (folder / "examples.py").write_text("".join(blocks("python")))
    assert "flagged total" in shell(shlex.join([sys.executable, "examples.py"]), folder)
