"""Moving a model from one service to another."""

from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from briareus.exports.model_file import FORMAT, ModelFile
from briareus_service.dependencies import Back, Owner, SucceededJob
from briareus_service.problems import documented
from briareus_store import model_files
from briareus_store.jobs import Job

router = APIRouter(tags=["models"])

# Clients are to pass the document on as it is, so only its heading is described.
SCHEMA = {
    "title": "ModelFile",
    "description": "An exported model. Pass it on unchanged.",
    "type": "object",
    "properties": {"format": {"type": "string", "enum": [FORMAT]}, "version": {"type": "integer"}},
    "required": ["format", "version"],
    "additionalProperties": True,
}
_CONTENT: dict[str, Any] = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/ModelFile"}}}}


@router.get("/jobs/{job_id}/model", response_class=Response, responses={200: _CONTENT} | documented(404, 409))
def export_model(back: Back, job: SucceededJob) -> Response:
    """Everything that the job learned, as one document. It holds values of the columns, but no rows."""
    with back.database.read() as connection:
        return Response(model_files.export(connection, job).model_dump_json(), media_type="application/json")


@router.post(
    "/models", status_code=201, responses=documented(413), openapi_extra={"requestBody": {"required": True, **_CONTENT}}
)
async def import_model(back: Back, owner: Owner, request: Request, response: Response) -> Job:
    """Take in an exported model, as a job that has succeeded and has no dataset."""

    def store(content: bytes) -> Job:
        model = ModelFile.parse(content)
        with back.database.write() as connection:
            return model_files.add(connection, owner, model)

    job = await run_in_threadpool(store, await request.body())
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return job
