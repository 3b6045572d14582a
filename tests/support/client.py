"""The API as the tests use it."""

import json

import httpx
import polars as pl

from tests.support.tables import csv


class Client(httpx.Client):
    def __init__(self, url, **options):
        super().__init__(base_url=f"{url}/v1", timeout=200, trust_env=False, **options)

    def submit(self, table, options=None, filename="table.csv", headers=None, **params):
        content = csv(table) if isinstance(table, pl.DataFrame) else table
        data = {"options": json.dumps(options or {})}
        return self.post("/jobs", params=params, files={"file": (filename, content)}, data=data, headers=headers)

    def analyze(self, table, options=None, **more):
        """A job that has succeeded."""
        reply = self.submit(table, options, wait=180, **more)
        assert reply.is_success, reply.text
        assert reply.json()["status"] == "succeeded"
        return reply.json()

    def result(self, job, path, **params):
        reply = self.get(f"/jobs/{job['id']}/{path}", params=params)
        assert reply.is_success, reply.text
        return reply.json() if reply.headers["content-type"] == "application/json" else reply.content

    def items(self, job, path, limit=10_000, **params):
        """Every page of a list."""
        found = []
        while True:
            page = self.result(job, path, limit=limit, **params)
            found += page["items"]
            if not page["next_cursor"]:
                assert page["total"] == len(found)
                return found
            params["cursor"] = page["next_cursor"]


def problem(reply, status, code):
    """The detail of a reply that must be this problem."""
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), reply.text
    assert (reply.json()["status"], reply.json()["code"]) == (status, code)
    return reply.json()["detail"]
