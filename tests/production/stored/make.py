"""Store a database of each kind as this version writes it, for every later version to open.

Run `python -m tests.production.stored.make` before a release that changes the schema or a stored document.
It writes a folder named for the version. Until that version is released, run it again after each such change;
the folders of released versions are never remade.
"""

import gzip
import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from briareus_store.database import SQLITE_FILE
from tests.support import servers
from tests.support.client import Client
from tests.support.tables import orders, with_bad_order

PATHS = ("columns", "scalings", "selection", "models", "errors", "findings", "findings?include=all", "relations")


def fill(service):
    """A finished job under an alias, and a failed one. Returns what the API says of them."""
    with Client(service.url) as api:
        job = api.analyze(with_bad_order(orders(150)), headers={"Idempotency-Key": "first"})
        failed = api.submit(orders(3), wait=180).json()["job_id"]
        api.put("/aliases/orders", json={"job_id": job["id"]}).raise_for_status()
        paths = ["/datasets", "/aliases", "/jobs/orders", f"/jobs/{failed}", *(f"/jobs/orders/{x}" for x in PATHS)]
        return {path: api.get(path).raise_for_status().json() for path in paths}


def dump_postgres(url):
    """Plain SQL, which any later server can load. Lines for psql alone are left out."""
    options = "--no-owner", "--no-privileges", "--inserts"
    dump = subprocess.run([servers.program("pg_dump"), *options, url], capture_output=True, text=True, check=True)
    return "\n".join(line for line in dump.stdout.splitlines() if not line.startswith(("\\", "--")))


def main():
    folder = Path(__file__).parent / version("briareus")
    folder.mkdir(exist_ok=True)

    def save(name, sql, answers):
        content = json.dumps({"sql": sql, "answers": answers}).encode()
        (folder / f"{name}.json.gz").write_bytes(gzip.compress(content, mtime=0))

    with tempfile.TemporaryDirectory() as data, servers.embedded(data, workers=1) as service:
        answers = fill(service)
        with closing(sqlite3.connect(Path(data, SQLITE_FILE))) as connection:
            save("sqlite", "\n".join(connection.iterdump()), answers)
    with servers.distributed(workers=1) as service:
        answers = fill(service)
        save("postgresql", dump_postgres(service.env["BRIAREUS_DATABASE_URL"]), answers)


if __name__ == "__main__":
    main()
