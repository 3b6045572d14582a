"""Checking records in line."""

from collections import OrderedDict
from typing import Annotated, Any

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, WithJsonSchema, model_validator
from pydantic_core import to_json
from typing_extensions import TypeAliasType, TypedDict

from briareus.documents import OptionGroup
from briareus.fitted import Fitted
from briareus.pipeline import slots
from briareus.scoring import Scored, score_records
from briareus_service.backend import Backend
from briareus_service.dependencies import Back, SucceededJob
from briareus_service.problems import documented
from briareus_store.workspace import load_document

router = APIRouter(prefix="/jobs/{job_id}", tags=["scoring"], responses=documented(400, 404, 409, 413))

MAX_RECORDS = 10_000
MODELS_KEPT = 16
# So few cells take less time than the trip to a thread would.
INLINE_CELLS = 200

# Any value is let through, so that a bad one earns its own record a notice and fails no other.
Record = TypeAliasType(
    "Record",
    Annotated[
        dict[str, Any],
        WithJsonSchema(
            {"type": "object", "additionalProperties": True, "description": "A row's cells, by column name."}
        ),
    ],
)


class ScoreRequest(OptionGroup):
    """Records to check."""

    records: list[Record] = Field(max_length=MAX_RECORDS, examples=[[{"qty": 4, "price": 10, "total": 900}]])
    """Cells by column name."""
    expect_missing: bool = False
    """Whether to say what each empty field should be."""

    @model_validator(mode="before")
    @classmethod
    def _records_are_wrapped(cls, given: Any) -> Any:
        if isinstance(given, list) or (isinstance(given, dict) and "records" not in given):
            raise ValueError('Send even a single record in a list, as {"records": [{"COLUMN": VALUE}]}')
        return given


class ScoreResponse(TypedDict):
    """A result for each record, in order, and the job behind them."""

    job_id: str
    results: list[Scored]


# A job's model never changes, and the guard has just found that the job exists and is the caller's.
_models: OrderedDict[str, Fitted] = OrderedDict()


@router.post("/score", summary="Score records", response_model=ScoreResponse)
async def score(back: Back, job: SucceededJob, request: ScoreRequest) -> Response:
    """Check records against the job's model, in order. Nothing is stored."""
    if job.id not in _models:
        _models[job.id] = await run_in_threadpool(_load, back, job.id)
    _models.move_to_end(job.id)
    fitted = _models[job.id]
    while len(_models) > MODELS_KEPT:
        _models.popitem(last=False)

    def answer() -> bytes:
        return to_json({"job_id": job.id, "results": score_records(fitted, request.records, request.expect_missing)})

    inline = len(request.records) * len(fitted.columns) <= INLINE_CELLS
    return Response(answer() if inline else await run_in_threadpool(answer), media_type="application/json")


def _load(back: Backend, job_id: str) -> Fitted:
    with back.database.read() as connection:
        fitted = load_document(connection, job_id, slots.FITTED)
    # Kernels load and arrays are packed here, off the event loop.
    score_records(fitted, [{column.name: column.maximum for column in fitted.columns}], expect_missing=True)
    return fitted
