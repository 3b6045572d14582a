"""Tables as people have them, through HTTP, the command line and Python."""

import gzip
import json
import subprocess
from datetime import date, timedelta

import polars as pl
import pytest

import briareus
from tests.engine.table.support import rows_of, saved, workbook
from tests.support import servers
from tests.support.client import Client, problem
from tests.support.tables import BAD_ROW, csv, edited, manual, orders, with_bad_order

TABLE = edited(with_bad_order(), 9, weight=None).with_columns(
    day=pl.Series([date(2026, 1, 1) + timedelta(row * 7 % 90) for row in range(400)])
)
OPTIONS = manual("qty", "price")
EUROPEAN = TABLE.write_csv(separator=";", decimal_comma=True, date_format="%d/%m/%Y", line_terminator="\r\n")
FILES = {
    "orders.tsv.gz": gzip.compress(TABLE.write_csv(separator="\t").encode()),
    "orders.txt": f"Commandes d’été\r\n\r\n{EUROPEAN}".encode("cp1252"),
    "orders.xlsx": workbook({"Cover": [["Orders"]], "2026": rows_of(TABLE)}),
    "orders.parquet": saved(TABLE.write_parquet),
    "orders.jsonl": saved(TABLE.write_ndjson),
    "misnamed.csv": saved(TABLE.write_json),
}


@pytest.fixture(scope="module")
def expected():
    return briareus.analyze(csv(TABLE), OPTIONS)


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_result_over_http(api, expected, name):
    job = api.analyze(FILES[name], OPTIONS, filename=name)
    assert [model["text"] for model in api.items(job, "models")] == [model.text for model in expected.results.models]
    worst = api.result(job, "errors", column="total", limit=1)["items"][0]
    assert (worst["row"], worst["key"]) == (BAD_ROW, "A0137")
    assert worst["predicted"] == expected.errors("total")["predicted"][0]


def test_frames_and_the_command_line_give_that_result_too(expected, tmp_path):
    for frame in (TABLE, TABLE.to_pandas()):
        assert briareus.analyze(frame, OPTIONS).errors().equals(expected.errors())
    (path := tmp_path / "orders [1].xlsx").write_bytes(FILES["orders.xlsx"])
    command = [servers.BRIAREUS, "analyze", path, "--json", "--options", json.dumps(OPTIONS)]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert printed["models"] == json.loads(expected.results.model_dump_json())["models"]


def test_the_job_says_how_the_file_was_read(api):
    content = FILES["orders.txt"].replace(b"A0003", b"A00\x0003").replace(b";900,0;", b";#DIV/0!;")
    job = api.analyze(content, OPTIONS)
    assert {name: value for name, value in job["summary"]["dialect"].items() if value is not None} == {
        "format": "csv",
        "encoding": "cp1252",
        "separator": ";",
        "header_row": 3,
        "first_row": 4,
        "last_row": 403,
        "decimal": ",",
        "date_order": "dmy",
    }
    assert "lines_left_out" in [notice["code"] for notice in job["notices"]]
    columns = {column["name"]: column for column in api.items(job, "columns")}
    assert (columns["weight"]["missing"], columns["total"]["unreadable"]) == (1, 1)
    assert (columns["order"]["role"], columns["day"]["reason"]) == ("key", "its cells are dates")


def test_an_ambiguous_file_is_refused_and_rerun_with_no_second_upload(api):
    table = orders().select("qty", grams=pl.format("{},250", "qty"))
    reply = api.submit(table, wait=180)
    assert "reading.decimal" in problem(reply, 422, "ambiguous_numbers")
    dataset = api.get(f"/jobs/{reply.json()['job_id']}").json()["dataset_id"]
    job = api.post(f"/datasets/{dataset}/jobs", params={"wait": 180}, json={"reading": {"decimal": "."}}).json()
    assert api.items(job, "columns")[1]["maximum"] == 40_250


@pytest.mark.parametrize(
    ("content", "status", "code", "cause"),
    [
        (csv(TABLE) + b"A0401,north,4,10,5,42,1.6,2026-01-01\n", 422, "extra_fields", "Line 402"),
        (FILES["orders.xlsx"][:-100], 422, "unreadable_file", "cut short"),
        (gzip.compress(bytes(2**20)) * 3000, 413, "limit_exceeded", "BRIAREUS_LIMITS__"),
    ],
    ids=["an extra field", "a broken workbook", "a bomb"],
)
def test_a_bad_file_is_a_problem_that_names_the_cause(api, content, status, code, cause):
    assert cause in problem(api.submit(content, wait=180), status, code)


def test_limits_come_from_the_environment(tmp_path):
    with servers.embedded(tmp_path, 1, {"BRIAREUS_LIMITS__ROWS": "399"}) as service, Client(service.url) as api:
        assert "more than 399 rows" in problem(api.submit(TABLE, wait=180), 413, "limit_exceeded")
