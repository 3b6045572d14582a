"""The API as the tests use it."""

import json
from collections import Counter

import httpx
import polars as pl

from tests.support.tables import csv


class Client(httpx.Client):
    def __init__(self, url, key=None, timeout=200, **options):
        super().__init__(base_url=f"{url}/v1", timeout=timeout, trust_env=False, **options)
        self.url = url
        if key:
            self.headers["Authorization"] = f"Bearer {key}"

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

    def job(self, job, **params):
        """The job as it stands now."""
        return self.get(f"/jobs/{job['id']}", params=params).raise_for_status().json()

    def metrics(self):
        """Each sample's value, by its name and labels as they are written."""
        lines = self.get(f"{self.url}/metrics").raise_for_status().text.splitlines()
        return Counter({name: float(value) for name, value in (x.rsplit(" ", 1) for x in lines if x[0] != "#")})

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
