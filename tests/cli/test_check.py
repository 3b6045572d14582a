"""`briareus check`, and the files that the commands write."""

import json
import subprocess

import openpyxl
import polars as pl
import pytest

from tests.support.servers import BRIAREUS
from tests.support.tables import edited, orders, with_bad_order


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    with_bad_order().write_csv(folder / "old.csv")
    with_bad_order(orders(1000, seed=1)).write_csv(folder / "warn.csv")
    orders(seed=2).drop("total").write_csv(folder / "fail.csv")

    def run(*arguments):
        return subprocess.run([BRIAREUS, *arguments], cwd=folder, capture_output=True, encoding="utf-8", check=False)

    run.folder = folder
    return run


def test_analyze_prints_findings_and_writes_files_that_check_can_use(run):
    edited(with_bad_order(), 137, order="=1+1").pipe(edited, 2, order="<r>x</r>").write_csv(run.folder / "odd.csv")
    done = run(
        "analyze", "odd.csv", "--findings", "f.csv", "--workbook", "w.xlsx", "--model", "m.json", "--report", "r.html"
    )
    assert "odd.csv: 1 cell looks wrong" in (run.folder / "r.html").read_text("utf-8")
    assert "1 suspect cell in 1 row" in done.stdout
    assert "total is 900" in done.stdout
    assert pl.read_csv(run.folder / "f.csv").select("line", "key", "value").rows() == [(138, "'=1+1", 900)]

    sheet = openpyxl.load_workbook(run.folder / "w.xlsx")["Table"]
    assert (sheet["A138"].value, sheet["A138"].data_type, sheet["A3"].value) == ("=1+1", "s", "<r>x</r>")
    assert (sheet["E138"].value, sheet["E138"].fill.fgColor.rgb) == (900, "FFFFC7CE")
    assert sheet["E138"].comment.text == sheet["G138"].value
    assert sheet["E137"].fill.patternType is None

    done = run("check", "warn.csv", "--against", "m.json", "--json")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["summary"]["verdict"]) == (0, "warn")
    assert [finding["key"] for finding in printed["findings"]] == ["A0137"]


def test_a_failing_table_exits_with_1_and_its_cause(run):
    done = run("check", "fail.csv", "--against", "old.csv")
    assert done.returncode == 1
    assert "FAIL: The table has no column total." in done.stdout


def test_an_error_is_neither_a_pass_nor_a_fail(run):
    assert run("check", "absent.csv", "--against", "old.csv").returncode == 2
    before = (run.folder / "old.csv").read_bytes()
    assert run("analyze", "old.csv", "--findings", "./old.csv").returncode == 2
    assert (run.folder / "old.csv").read_bytes() == before
