"""Submitting jobs, and following them."""

from typing import Annotated

from fastapi import APIRouter, Body, Form, Response, UploadFile
from fastapi.concurrency import run_in_threadpool

from briareus.options import Options
from briareus_service.dependencies import DEFAULT_LIMIT, Back, Backend, Cursor, JobId, Limit
from briareus_service.problems import JobProblem, documented
from briareus_service.routes.datasets import TableFile
from briareus_service.waiting import Wait, job_after
from briareus_store import datasets, jobs
from briareus_store.jobs import Job, Status
from briareus_store.paging import Page

router = APIRouter(tags=["jobs"])

SUBMIT_PROBLEMS = documented(400, 404, 409, 413, 500)
EXAMPLE = '{"columns": {"total": {"role": "output"}}}'
OptionsField = Annotated[str, Form(description="The options, as JSON.", examples=[EXAMPLE])]
OptionsBody = Annotated[Options | None, Body(examples=[{"selection": {"max_inputs": 3}}])]


@router.post("/jobs", status_code=202, responses=SUBMIT_PROBLEMS)
async def submit_job(
    back: Back, response: Response, file: TableFile, options: OptionsField = "{}", wait: Wait = 0
) -> Job:
    """Upload a table and analyse it. If the job is waited for and fails, the answer is its problem."""
    return await _submit(back, response, file, Options.parse(options), wait)


@router.post("/datasets/{dataset_id}/jobs", status_code=202, responses=SUBMIT_PROBLEMS)
async def start_job(
    back: Back, response: Response, dataset_id: str, options: OptionsBody = None, wait: Wait = 0
) -> Job:
    """Analyse a table that is already uploaded."""
    return await _submit(back, response, dataset_id, options or Options(), wait)


@router.get("/jobs", responses=documented(404))
def list_jobs(
    back: Back,
    status: Status | None = None,
    dataset_id: str | None = None,
    limit: Limit = DEFAULT_LIMIT,
    cursor: Cursor = None,
) -> Page[Job]:
    """Newest first."""
    with back.database.read() as connection:
        return jobs.page(connection, status, dataset_id, limit, cursor)


@router.get("/jobs/{job_id}", responses=documented(404))
async def get_job(back: Back, job_id: JobId, wait: Wait = 0) -> Job:
    return await job_after(back, job_id, wait)


@router.post("/jobs/{job_id}/cancel", responses=documented(404, 409))
def cancel_job(back: Back, job_id: JobId) -> Job:
    with back.database.write() as connection:
        return jobs.cancel(connection, job_id)


@router.delete("/jobs/{job_id}", status_code=204, responses=documented(404, 409))
def delete_job(back: Back, job_id: JobId) -> None:
    """Remove the job, its model and every result. Its dataset stays."""
    with back.database.write() as connection:
        jobs.delete(connection, job_id)


async def _submit(back: Backend, response: Response, table: UploadFile | str, options: Options, wait: float) -> Job:
    job = await run_in_threadpool(_store_and_send, back, table, options)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    if wait:
        job = await job_after(back, job.id, wait)
    if job.error:
        raise JobProblem(job, job.error.code, job.error.detail)
    if job.status == "cancelled":
        raise JobProblem(job, "job_cancelled", "The job was cancelled before it finished.")
    return job


def _store_and_send(back: Backend, table: UploadFile | str, options: Options) -> Job:
    with back.database.write() as connection:
        dataset_id = table if isinstance(table, str) else datasets.add(connection, table.filename or "", table.file).id
        job, steps = jobs.add(connection, dataset_id, options)
    back.dispatcher.send(steps)
    return job
