"""`briareus analyze`, as a user runs it."""

import contextlib
import json
import os
import pty
import subprocess

import pytest

import briareus
from tests.support.servers import BRIAREUS
from tests.support.tables import manual, orders, with_bad_order


@pytest.fixture
def table(tmp_path):
    with_bad_order().write_csv(tmp_path / "orders.csv")
    return tmp_path / "orders.csv"


def run(*arguments, **options):
    command = [BRIAREUS, "analyze", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)


def test_it_prints_a_summary_and_leaves_no_files(table):
    done = run(table.name, cwd=table.parent)
    assert (done.returncode, done.stderr) == (0, "")
    assert "orders.csv: 400 rows, 6 columns" in done.stdout
    assert "total" in done.stdout
    assert list(table.parent.iterdir()) == [table]


def test_json_holds_the_results_of_the_python_call(table):
    options = manual("qty", "price", model={"pruner": "accuracy"})
    printed = json.loads(run(table, "--json", "--threads", 1, "--options", json.dumps(options)).stdout)
    expected = json.loads(briareus.analyze(table, options).results.model_dump_json())
    assert printed["summary"]["inputs"] == ["qty", "price"]
    assert {name: printed[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "Cannot open absent.csv"),
        (["short.csv"], "at least 20"),
        (["orders.csv", "--options", "{"], "JSON"),
        (["orders.csv", "--options", '{"modle": {}}'], "The nearest is 'model'"),
        (["orders.csv", "--options", '{"columns": {"totl": {"role": "output"}}}'], "The nearest is 'total'"),
    ],
    ids=["no file", "few rows", "bad JSON", "unknown option", "unknown column"],
)
def test_bad_input_is_one_line_naming_the_cause(table, arguments, message):
    orders(3).write_csv(table.with_name("short.csv"))
    done = run(*arguments, cwd=table.parent)
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert message in line


def test_a_columns_name_cannot_style_or_drive_the_terminal(table):
    with_bad_order().rename({"total": "[/red]t", "qty": "q\x1b[2J", "price": ":smile:"}).write_csv(table)
    printed = run(table).stdout
    assert "[/red]t" in printed
    assert ":smile:" in printed
    assert "\x1b" not in printed


def test_a_terminal_gets_a_progress_bar_that_stays_out_of_the_results(table, tmp_path):
    ours, theirs = pty.openpty()
    command, shown = [BRIAREUS, "analyze", table, "--json"], b""
    with (
        (tmp_path / "out.json").open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=theirs, env=os.environ | {"TERM": "xterm"}),
    ):
        os.close(theirs)
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    assert b"summarise" in shown
    assert json.loads((tmp_path / "out.json").read_text())["summary"]["rows"] == 400


def test_a_lower_score_lists_the_runners_up_too(table):
    runners_up = briareus.analyze(table).findings("all")
    printed = json.loads(run(table, "--json", "--min-score", runners_up[4].score).stdout)["findings"]
    assert [(own["row"], own["flagged"]) for own in printed] == [(own.row, own.flagged) for own in runners_up[:5]]
    assert not printed[-1]["flagged"]
