"""The OpenAPI document: what FastAPI cannot know, and what client generators need."""

import json
from typing import Any

from fastapi import FastAPI

from briareus_service.problems import Problem
from briareus_service.routes import model_files

Json = dict[str, Any]

DESCRIPTION = """Upload a table; Briareus learns its rules and names the cells that break them.

1. `POST /v1/jobs?wait=60` uploads a table and analyses it.
2. `GET /v1/jobs/{job_id}/findings` lists the suspect cells, each with its reason.
3. `POST /v1/jobs/{job_id}/score` checks new records against what was learned.

A list comes a page at a time: pass its `next_cursor` as `cursor` until it is null. Errors are RFC 9457 problems
with a stable `code`. A key is needed once the service has any."""

TAGS = {
    "jobs": "A job analyses one table, or checks it against an earlier job.",
    "datasets": "Tables that are stored once, for any number of jobs.",
    "findings": "The suspect cells, and the rules that they break.",
    "scoring": "Checking records in line.",
    "results": "What a job learned about the columns, and how well it predicts each row.",
    "aliases": "Stable names for jobs.",
    "models": "Taking what a job learned elsewhere.",
    "operation": "Health checks and metrics.",
}
_SUCCESSES = {"200": "Success", "201": "Created", "202": "The job, as it stands after any wait", "204": "Deleted"}
_LOCATION = {"Location": {"description": "The path of what was made.", "schema": {"type": "string"}}}
_FORMS = {
    "Body_submit_job": {"title": "JobUpload", "description": "A table, and the options to analyse it with."},
    "Body_upload_dataset": {"title": "DatasetUpload", "description": "A table to store."},
}
_SCHEMAS = "#/components/schemas/"


def install(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> Json:
        if app.openapi_schema is None:
            app.openapi_schema = _completed(generate())
        return app.openapi_schema

    app.openapi = openapi  # type: ignore[method-assign]


def _completed(document: Json) -> Json:
    schemas = document["components"]["schemas"]
    for name, heading in _FORMS.items():
        schemas[name] |= heading
    for name, schema in schemas.items():
        _settle_defaults(schema, sent=name in _FORMS or schema.get("additionalProperties") is False)
    # FastAPI would list a response model only under `application/json`, and knows nothing of the guard.
    schemas |= {"Problem": Problem.model_json_schema(), "ModelFile": model_files.SCHEMA}
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    # The empty choice is for a service that has no keys.
    document["security"] = [{"key": []}, {}]
    document["tags"] = [{"name": name, "description": description} for name, description in TAGS.items()]
    for operations in document["paths"].values():
        for operation in operations.values():
            _complete_operation(operation)
    return _named_by_title(document)


def _settle_defaults(schema: Json, sent: bool) -> None:
    """Generators take a field with a default as always present, and copy the default into their clients.

    So a field of an answer is required, and the default of a field that is sent moves into its description.
    """
    for field in schema.get("properties", {}).values():
        default = field.pop("default", None)
        if sent and default not in (None, []) and not isinstance(default, dict):
            field["description"] = f"{field.get('description', '')} Default: `{json.dumps(default)}`.".lstrip()
    if "properties" in schema and not sent:
        schema["required"] = list(schema["properties"])


def _complete_operation(operation: Json) -> None:
    if operation["summary"].istitle():
        operation["summary"] = operation["summary"].capitalize()
    for parameter in operation.get("parameters", ()):
        # A parameter can be left out, but an address has no way to spell null.
        match parameter["schema"].get("anyOf"):
            case [given, {"type": "null"}]:
                del parameter["schema"]["anyOf"]
                parameter["schema"] |= given
    operation["responses"] = dict(sorted(operation["responses"].items()))
    for status in operation["responses"].keys() & _SUCCESSES.keys():
        response = operation["responses"][status]
        response["description"] = _SUCCESSES[status]
        if status in ("201", "202"):
            response["headers"] = _LOCATION
        # FastAPI describes the events with a keyword that OpenAPI 3.1 lacks.
        if "text/event-stream" in response.get("content", ()):
            response["content"]["text/event-stream"] = {"schema": {"description": "Each event's data is a `Job`."}}


def _named_by_title(document: Json) -> Json:
    """`JobPage` in place of `Page_Job_`."""
    schemas = document["components"]["schemas"]
    names = {name: schema["title"] if "_" in name else name for name, schema in schemas.items()}
    document["components"]["schemas"] = {names[name]: schemas[name] for name in sorted(names, key=names.__getitem__)}
    text = json.dumps(document)
    for old, new in names.items():
        text = text.replace(f'"{_SCHEMAS}{old}"', f'"{_SCHEMAS}{new}"')
    return dict(json.loads(text))
