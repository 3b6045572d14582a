"""The OpenAPI document is complete, and true."""

import json
import re

import pytest

from tests.support import servers, tables
from tests.support.client import Client

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,"
    "response_schema_conformance"
)


def test_everything_is_named_and_described(document):
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    names = [operation["operationId"] for operation in operations]
    assert len(set(names)) == len(names)
    tags = {tag["name"] for tag in document["tags"]}
    for operation in operations:
        name = operation["operationId"]
        assert re.fullmatch("[a-z_]+", name)
        assert operation.get("description"), name
        assert set(operation["tags"]) <= tags, name
        assert [own["name"] for own in operation.get("parameters", ()) if not own.get("description")] == [], name
        for status, response in operation["responses"].items():
            assert status < "400" or list(response["content"]) == ["application/problem+json"], name
    schemas = document["components"]["schemas"]
    assert [name for name in schemas if not re.fullmatch("[A-Z][A-Za-z]+", name)] == []
    assert [name for name, own in schemas.items() if "properties" in own and not own.get("description")] == []
    assert set(re.findall(r'#/components/schemas/([^"]+)', json.dumps(document))) == set(schemas)


@pytest.fixture(params=["embedded", "distributed"])
def own_service(request, tmp_path):
    """Other tests' service is spared the jobs and deletions."""
    with servers.embedded(tmp_path / "data", 1) if request.param == "embedded" else servers.distributed(1) as service:
        yield service


def test_generated_requests_meet_no_fault_and_get_the_documented_answers(own_service, shell, tmp_path):
    with Client(own_service.url) as api:
        job = api.analyze(tables.with_bad_order(), {"model": {"study": {"size": 2}}})
        # Its alias keeps the job from being deleted.
        api.put("/aliases/kept", json={"job_id": job["id"]}).raise_for_status()
        spare = api.post("/datasets", files={"file": tables.csv(tables.orders(40))}).json()
        (tmp_path / "schemathesis.toml").write_text(f"""
            [dictionaries]
            jobs.values = ["{job["id"]}", "kept"]
            datasets.values = ["{spare["id"]}"]
            columns.values = ["total", "region", "order"]

            [parameters]
            "path.job_id" = {{ dictionary = "jobs", probability = 0.9 }}
            "query.baseline" = {{ dictionary = "jobs", probability = 0.9 }}
            "query.column" = {{ dictionary = "columns", probability = 0.7 }}
            "path.dataset_id" = {{ dictionary = "datasets", probability = 0.9 }}
        """)
        run = (
            f"schemathesis run {own_service.url}/openapi.json --checks {CHECKS} --phases examples,fuzzing --seed 1 "
            "--max-examples 15 --no-shrink --generation-database none --suppress-health-check all --request-timeout 90"
        )
        shell(f"{run} --exclude-method DELETE && {run} --include-method DELETE", tmp_path)
        counts = api.metrics()
    # Each of these needs a real id, so the requests went further than a 404.
    for operation, status in ("list_findings", 200), ("score", 200), ("compare_jobs", 200), ("start_job", 202):
        assert counts[f'briareus_request_seconds_count{{operation="{operation}",status="{status}"}}'], operation
