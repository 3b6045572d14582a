"""Submitting jobs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Form, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from briareus.errors import InvalidOptions
from briareus.options import Options
from briareus_service.dependencies import Back, DatasetId, Owner
from briareus_service.problems import JobProblem, documented
from briareus_service.routes.datasets import TableFile
from briareus_service.strays import refuse_stray_fields
from briareus_service.waiting import MAX_WAIT_SECONDS, WaitSeconds, Watch
from briareus_store.jobs import Job
from briareus_store.submissions import Submission

PROBLEMS = documented(400, 404, 408, 409, 412, 413, 429, 500)
router = APIRouter(tags=["jobs"], responses=PROBLEMS)
uploads = APIRouter(tags=["jobs"], responses=PROBLEMS)

EXAMPLE = '{"columns": {"total": {"role": "output"}}}'
OptionsField = Annotated[str, Form(description="The options, as JSON.", examples=[EXAMPLE])]
OptionsBody = Annotated[Options, Body(examples=[{"selection": {"max_inputs": 3}}])]
DEFAULTS = Options()
IdempotencyKey = Header(
    pattern="^[ -~]{1,255}$", description="Sending the same request again with the same key returns the same job."
)
Gate = Query(
    description="Answer 2xx only if a `reference` job finishes with the verdict `pass` or `warn`. A `fail` is 412, "
    f"and an expired wait 408. With no `wait`, it waits {MAX_WAIT_SECONDS} s."
)


@dataclass
class Submit:
    """What the two ways of submitting share."""

    back: Back
    watcher: Watch
    owner: Owner
    request: Request
    response: Response
    wait: Annotated[float, WaitSeconds] = 0
    gate: Annotated[bool, Gate] = False
    idempotency_key: Annotated[str | None, IdempotencyKey] = None

    async def __call__(self, options: Options, accept: Callable[[Submission], Job]) -> Job:
        if self.gate and options.reference is None:
            raise InvalidOptions('A gate needs a verdict: name the job to check against in the "reference" option.')
        back = self.back
        submission = Submission(
            back.database, self.owner, options, self.idempotency_key, back.settings.max_unfinished_jobs
        )
        job = await run_in_threadpool(accept, submission)
        back.dispatcher.steps_added()
        # So that the request's line in the log names the job.
        self.request.state.caller = replace(self.request.state.caller, job=job)
        self.response.headers["Location"] = f"/v1/jobs/{job.id}"
        job = await self.watcher.ended(self.owner, job, self.wait or (MAX_WAIT_SECONDS if self.gate else 0))
        if job.error:
            raise JobProblem(job, job.error.code, job.error.detail)
        if job.status == "cancelled":
            raise JobProblem(job, "job_cancelled", "The job was cancelled before it finished.")
        if self.gate:
            _require_pass(job)
        return job


def _require_pass(job: Job) -> None:
    if job.summary is None or not job.ended:
        detail = (
            "The job had no verdict when the wait ended. It carries on; with an Idempotency-Key, retry to wait again."
        )
        raise JobProblem(job, "wait_expired", detail)
    if job.summary.verdict not in ("pass", "warn"):
        raise JobProblem(job, "verdict_fail", job.summary.verdict_reason or "The table failed.")


@uploads.post("/jobs", status_code=202)
async def submit_job(submit: Annotated[Submit, Depends()], file: TableFile, options: OptionsField = "{}") -> Job:
    """Upload a table and analyse it. If the job is waited for and fails, the answer is its problem."""
    await refuse_stray_fields(submit.request)
    return await submit(Options.parse(options), lambda job: job.of_upload(file.filename or "", file.file))


@router.post("/datasets/{dataset_id}/jobs", status_code=202)
async def start_job(
    submit: Annotated[Submit, Depends()], dataset_id: DatasetId, options: OptionsBody = DEFAULTS
) -> Job:
    """Analyse a table that is already uploaded."""
    return await submit(options, lambda job: job.of_dataset(dataset_id))
