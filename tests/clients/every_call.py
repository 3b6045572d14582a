"""Run beside a generated client: it has a module for every operation, and can parse every kind of result."""

import importlib
import sys

import httpx
from briareus_client import Client, models
from briareus_client.api.jobs import start_job

url = sys.argv[1]
client = Client(url, raise_on_unexpected_status=True)
job = httpx.get(f"{url}/v1/jobs/orders").json()
known = {"job_id": "orders", "name": "orders", "baseline": "orders", "dataset_id": job["dataset_id"]}

for operations in httpx.get(f"{url}/openapi.json").json()["paths"].values():
    for method, operation in operations.items():
        name = operation["operationId"]
        module = importlib.import_module(f"briareus_client.api.{operation['tags'][0]}.{name}")
        if method == "get":
            needed = {own["name"]: known[own["name"]] for own in operation.get("parameters", ()) if own["required"]}
            answer = module.sync_detailed(client=client, **needed)
            assert answer.status_code == 200, name
            assert answer.parsed is not None, name

assert isinstance(start_job.sync(job["dataset_id"], client=client, wait=60), models.Job), "options may be left out"
assert start_job.sync("absent", client=client).code == "not_found"
