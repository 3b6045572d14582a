"""Each recipe of docs/recipes.md, run from the page's own text."""

import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import psycopg
import pytest

from tests.support import servers
from tests.support.client import Client

ROOT = Path(__file__).parents[2]
SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", (ROOT / "docs/recipes.md").read_text(), re.M | re.S))
ORDERS = pl.read_csv(ROOT / "examples/orders.csv")


@pytest.fixture(scope="module")
def cluster():
    with servers.Cluster([1]) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder


@pytest.fixture(scope="module")
def recipe(cluster):
    """The blocks of code under a heading, aimed at the test's service."""

    def blocks(heading):
        return re.findall(
            r"```\w+\n(.*?)```", SECTIONS[heading].replace("http://localhost:8000", cluster.api.url), re.S
        )

    return blocks


@pytest.fixture(scope="module")
def first_output(recipe, shell, folder):
    (script,) = recipe("Find the wrong cells with curl")
    return shell(script, folder, needs=["curl", "jq"])


@pytest.fixture(scope="module")
def findings(cluster, first_output):
    with Client(cluster.api.url) as api:
        return api.items({"id": "orders"}, "findings")


def finding_lines(output):
    return [int(line) for line in re.findall(r"^line (\d+): ", output, re.M)]


def test_every_recipe_is_run():
    assert [heading for heading in SECTIONS if f'recipe("{heading}")' not in Path(__file__).read_text()] == []


def test_curl(first_output, findings, folder):
    assert finding_lines(first_output) == [finding["line"] for finding in findings] != []
    assert '"status": "flagged"' in first_output
    assert len(pl.read_excel(folder / "findings.xlsx")) == len(ORDERS)


def test_the_nightly_gate_and_its_history(recipe, shell, folder, cluster, first_output):
    (folder / "gate.sh").write_text(*recipe("Gate a nightly load"))
    ORDERS.with_columns(pl.col("total") * 100).write_csv(folder / "cents.csv")
    assert "flagged" in shell("bash gate.sh examples/orders.csv", folder)
    assert "total seems to be in other units" in shell("bash gate.sh cents.csv", folder, status=1)
    assert len(pl.read_csv(folder / "suspects.csv", infer_schema=False)) > len(ORDERS) / 2
    shell("bash gate.sh absent.csv", folder, status=2)
    with psycopg.connect(cluster.env["BRIAREUS_DATABASE_URL"]) as connection:
        failed, passed = connection.execute(*recipe("Follow the nightly loads in SQL")).fetchall()
    assert failed[1:4] == ("cents.csv", "fail", "total")
    assert failed[4] > 0.9
    assert passed[1:3] == ("orders.csv", "warn")


def test_the_generated_python_client(recipe, shell, folder, findings):
    command, program = recipe("A generated Python client")
    assert "warning" not in shell(f"{command.strip()} --fail-on-warning", folder, ["openapi-python-client"]).lower()
    (folder / "use.py").write_text(program)
    output = shell("python use.py", folder)
    assert "succeeded with at most 3 inputs" in output
    assert len(finding_lines(output)) > 2, "there must be a second page"
    assert sorted(finding_lines(output)) == sorted(finding["line"] for finding in findings)
    assert "The record is flagged" in output
    shutil.copy(Path(__file__).with_name("every_call.py"), folder)
    shell("python every_call.py " + re.search(r'Client\("(.*?)"', program)[1], folder)


def test_typescript(recipe, shell, folder, first_output):
    command, program = recipe("TypeScript types")
    # Unless the mistake is refused, the types are too loose, and the directive fails the compilation.
    mistake = '// @ts-expect-error\nconst wrong: Schemas["Options"] = { model: { learner: "forest" } };\n'
    use = "reasons([{ qty: 4, price: 10, total: 900 }]).then(console.log);\n"
    (folder / "use.ts").write_text(program + mistake + use)
    script = f"{command} tsc --strict --target es2022 --module commonjs use.ts && node use.js"
    assert "900" in shell(script, folder, needs=["node", "openapi-typescript", "tsc"])


def test_the_rules_in_the_users_database(recipe, shell, folder, cluster, first_output):
    (script,) = recipe("Run the rules in your own database")
    name = shlex.quote(cluster.postgres.new_database().rpartition("/")[2])
    where = f"export PGHOST=127.0.0.1 PGPORT={cluster.postgres.port} PGUSER=postgres PGDATABASE={name}\n"
    output = shell(where + script, folder, needs=["psql"])
    wrong = ORDERS.filter((pl.col("qty") * pl.col("price") - pl.col("total")).abs() > 1)
    assert re.findall(r"(A\d{4}).*total = qty × price", output) == wrong["order"].to_list() != []
