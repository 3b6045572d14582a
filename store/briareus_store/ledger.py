"""The record of outstanding steps, which makes each count exactly once however often it is sent.

Messages only hint that a step is waiting; they may be lost or repeated. Every function that changes a job
locks the job's row first, so that two last siblings cannot each leave the next stage to the other.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import sqlalchemy as sa

from briareus.pipeline import slots
from briareus.pipeline.plan import Plan, Stage
from briareus_store import tables
from briareus_store.column_types import now
from briareus_store.database import clock
from briareus_store.tables import jobs, steps

# Restarts that hit the same step again and again made three too few.
MAX_ATTEMPTS = 6
RESEND_SECONDS = 10
COMPILING = "compiling kernels"


class StepId(NamedTuple):
    job_id: str
    stage: Stage
    part: int


@dataclass(frozen=True)
class Claim:
    step: StepId
    attempt: int

    @property
    def held(self) -> sa.ColumnElement[bool]:
        return _is(self.step) & (steps.c.attempt == self.attempt) & steps.c.running


class ClaimLost(Exception):
    """The job has ended, or the step has gone to another worker."""


def add_steps(connection: sa.Connection, job_id: str, stage: Stage, parts: int) -> list[StepId]:
    added = [StepId(job_id, stage, part) for part in range(parts)]
    insert = steps.insert().values(attempt=0, running=False, due=clock(connection) + RESEND_SECONDS)
    connection.execute(insert, [step._asdict() for step in added])
    return added


def claim(connection: sa.Connection, step: StepId, lease_seconds: float) -> Claim | None:
    """Take a waiting step. None if it is taken or done already."""
    _lock(connection, step.job_id)
    taken = {"attempt": steps.c.attempt + 1, "running": True, "due": clock(connection) + lease_seconds}
    attempt = connection.scalar(
        steps.update().where(_is(step), ~steps.c.running).values(taken).returning(steps.c.attempt)
    )
    if attempt is None:
        return None
    started_at = sa.func.coalesce(jobs.c.started_at, sa.literal(now(), jobs.c.started_at.type))
    _update_job(connection, step.job_id, status="running", stage=step.stage, started_at=started_at)
    return Claim(step, attempt)


def hold(connection: sa.Connection, claim: Claim) -> None:
    """Make the rest of the transaction depend on the claim still being good."""
    _lock(connection, claim.step.job_id)
    if connection.scalar(sa.select(steps.c.attempt).where(claim.held)) is None:
        raise ClaimLost


def renew(connection: sa.Connection, claim: Claim, lease_seconds: float, compiling: bool) -> None:
    hold(connection, claim)
    connection.execute(steps.update().where(claim.held).values(due=clock(connection) + lease_seconds))
    _update_job(connection, claim.step.job_id, stage=COMPILING if compiling else claim.step.stage)


def finish(connection: sa.Connection, claim: Claim) -> list[StepId]:
    """Strike off a step whose claim is held. The last of a stage opens the next, or ends the job."""
    job_id, stage, _ = claim.step
    connection.execute(steps.delete().where(claim.held))
    plan = Plan.model_validate(connection.scalar(sa.select(jobs.c.plan).where(jobs.c.id == job_id)))
    outstanding = connection.scalar(sa.select(sa.func.count()).where(steps.c.job_id == job_id)) or 0
    _update_job(connection, job_id, progress=plan.progress(stage, plan.parts[stage] - outstanding))
    if outstanding:
        return []
    if following := plan.after(stage):
        return add_steps(connection, job_id, following, plan.parts[following])
    end(connection, job_id, "succeeded")
    return []


def fail(connection: sa.Connection, job_id: str, code: str, detail: str) -> None:
    end(connection, job_id, "failed", {"code": code, "detail": detail})


def end(
    connection: sa.Connection,
    job_id: str,
    status: Literal["succeeded", "failed", "cancelled"],
    error: dict[str, str] | None = None,
) -> None:
    """End a job, unless it has ended, and clear away what it no longer needs."""
    ending = jobs.update().where(jobs.c.id == job_id, jobs.c.finished_at.is_(None))
    if not connection.execute(ending.values(status=status, stage=None, error=error, finished_at=now())).rowcount:
        return
    working = tables.documents
    kept = [slot.name for slot in slots.KEPT if status == "succeeded"]
    connection.execute(working.delete().where(working.c.job_id == job_id, working.c.slot.not_in(kept)))
    for table in (steps,) if status == "succeeded" else (steps, *tables.PER_ROW):
        connection.execute(table.delete().where(table.c.job_id == job_id))


def sweep(connection: sa.Connection, everything: bool = False) -> list[StepId]:
    """Release the steps whose lease has ended or whose message seems lost, and return them to be sent."""
    overdue = sa.true() if everything else steps.c.due < clock(connection)
    found = connection.execute(
        sa.select(steps.c.job_id, steps.c.stage, steps.c.part).where(overdue).order_by(steps.c.job_id)
    )
    return [step for step in map(StepId._make, found.all()) if release(connection, step, overdue)]


def release(connection: sa.Connection, step: StepId, condition: sa.ColumnElement[bool] | None = None) -> bool:
    """Put a step back to wait, and say whether to send it. One that keeps dying fails its job."""
    _lock(connection, step.job_id)
    waiting = steps.update().where(_is(step), sa.true() if condition is None else condition)
    attempt = connection.scalar(
        waiting.values(running=False, due=clock(connection) + RESEND_SECONDS).returning(steps.c.attempt)
    )
    if attempt is not None and attempt >= MAX_ATTEMPTS:
        detail = f"The worker died {attempt} times in the {step.stage} stage, most likely for lack of memory."
        fail(connection, step.job_id, "worker_lost", detail)
        return False
    return attempt is not None


def _is(step: StepId) -> sa.ColumnElement[bool]:
    return (steps.c.job_id == step.job_id) & (steps.c.stage == step.stage) & (steps.c.part == step.part)


def _lock(connection: sa.Connection, job_id: str) -> None:
    connection.execute(sa.select(jobs.c.id).where(jobs.c.id == job_id).with_for_update(key_share=True))


def _update_job(connection: sa.Connection, job_id: str, **values: object) -> None:
    connection.execute(jobs.update().where(jobs.c.id == job_id).values(values))
