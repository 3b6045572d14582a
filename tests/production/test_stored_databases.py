"""Databases written by released versions must keep opening. `stored/make.py` adds this version's."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

import briareus_migrations
from briareus_store.database import SQLITE_FILE
from tests.support import servers
from tests.support.client import Client

STORED = sorted((Path(__file__).parent / "stored").glob("*/*.json.gz"))


def as_in(old, new):
    """`new` without the fields that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: as_in(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_in, old, new))
    return new


@pytest.mark.parametrize(
    ("env", "file"),
    [pytest.param(file.name.partition(".")[0], file, id=f"{file.parent.name}-{file.name}") for file in STORED],
    indirect=["env"],
)
def test_a_stored_database_opens_and_answers_as_it_did(env, file):
    stored = json.loads(gzip.decompress(file.read_bytes()))
    if url := env.get("BRIAREUS_DATABASE_URL"):
        with psycopg.connect(url) as connection:
            connection.execute(stored["sql"])
    else:
        Path(env["BRIAREUS_DATA_DIR"]).mkdir()
        with closing(sqlite3.connect(Path(env["BRIAREUS_DATA_DIR"], SQLITE_FILE))) as connection:
            connection.executescript(stored["sql"])
    with servers.database_of(env) as database:
        briareus_migrations.upgrade(database)
    with servers.Api("--workers", 1, env=env) as service, Client(service.url) as api:
        for path, answer in stored["answers"].items():
            assert as_in(answer, api.get(path).json()) == answer, path
        record = {"qty": 4, "price": 10, "weight": 1.6, "total": 900}
        assert api.post("/jobs/orders/score", json={"records": [record]}).json()["results"][0]["status"] == "flagged"
