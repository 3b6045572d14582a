"""The record of outstanding steps, which makes each count exactly once whatever happens to workers.

Messages only wake workers, and may be lost or repeated; a worker that is awake claims the step whose turn it is.
A transaction that needs both locks a job's row before its steps', so that none deadlock and two last siblings
cannot each leave the next stage to the other. Claims and renewals lock only a step.
"""

from dataclasses import dataclass
from typing import Any, Final, Literal

import sqlalchemy as sa

from briareus.pipeline import slots
from briareus.pipeline.plan import Plan, Stage
from briareus_store import tables, tallies
from briareus_store.column_types import now
from briareus_store.database import clock
from briareus_store.tables import jobs, steps

# Steps outside the plan, run on demand for a job that has succeeded.
WORKBOOK: Final = "workbook"
REPORT: Final = "report"
ON_DEMAND: Final = (WORKBOOK, REPORT)
Task = Stage | Literal["workbook", "report"]

# Restarts that hit the same step again and again made three too few.
MAX_LOSSES = 6
# Jobs are served in order of arrival, but each second of work after a job's first puts it back by this many.
# So a huge job lets small ones pass, and still gets a quarter of a worker however many arrive.
SECONDS_BACK_PER_SECOND = 4
FREE_SECONDS = 1

_PLACE = (steps.c.job_id, steps.c.stage, steps.c.part)
_CLAIM = (*_PLACE, steps.c.worker, steps.c.attempt)


@dataclass(frozen=True)
class Claim:
    job_id: str
    stage: Task
    part: int
    worker: str
    attempt: int

    @property
    def held(self) -> sa.ColumnElement[bool]:
        return sa.and_(*(column == getattr(self, column.name) for column in _CLAIM))


class ClaimLost(Exception):
    """The job has ended, or the step has gone to another worker."""


def add_steps(connection: sa.Connection, job_id: str, stage: Task, parts: int) -> int:
    rows = [{"job_id": job_id, "stage": stage, "part": part, "attempt": 0, "losses": 0} for part in range(parts)]
    connection.execute(steps.insert(), rows)
    return parts


def add_on_demand(connection: sa.Connection, job_id: str, stage: Task) -> int:
    """Queue a step for a locked job that has succeeded, unless it has that one. Returns the number added."""
    if connection.execute(sa.select(steps.c.part).filter_by(job_id=job_id, stage=stage)).first():
        return 0
    _update_job(connection, job_id, turn=clock(connection))
    return add_steps(connection, job_id, stage, 1)


def count_waiting(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(steps.c.worker.is_(None))) or 0


def claim_next(connection: sa.Connection, worker: str, lease_seconds: float) -> Claim | None:
    """Take the waiting step whose turn it is, if there is one."""
    turn = sa.select(jobs.c.turn).where(jobs.c.id == steps.c.job_id).scalar_subquery()
    waiting = sa.select(*_PLACE).where(steps.c.worker.is_(None)).order_by(turn, steps.c.job_id, steps.c.part)
    place = connection.execute(waiting.limit(1).with_for_update(skip_locked=True)).first()
    if place is None:
        return None
    taking = steps.update().where(*(column == value for column, value in zip(_PLACE, place, strict=True)))
    taking = taking.values(worker=worker, attempt=steps.c.attempt + 1, lease_ends=clock(connection) + lease_seconds)
    return Claim(*connection.execute(taking.returning(*_CLAIM)).one())


def renew(connection: sa.Connection, claim: Claim, lease_seconds: float) -> None:
    renewal = steps.update().where(claim.held).values(lease_ends=clock(connection) + lease_seconds)
    if not connection.execute(renewal).rowcount:
        raise ClaimLost


def hold(connection: sa.Connection, claim: Claim) -> None:
    """Let the transaction commit only if the claim is still good. Call it after bulk writes: it locks the job."""
    _lock(connection, claim.job_id)
    if connection.scalar(sa.select(steps.c.attempt).where(claim.held)) is None:
        raise ClaimLost


def show(connection: sa.Connection, claim: Claim, activity: str) -> None:
    """Say on an unfinished job that it is running, and what it is doing."""
    started_at = sa.func.coalesce(jobs.c.started_at, sa.literal(now(), jobs.c.started_at.type))
    unfinished = jobs.update().where(jobs.c.id == claim.job_id, jobs.c.finished_at.is_(None))
    connection.execute(unfinished.values(status="running", stage=activity, started_at=started_at))
    hold(connection, claim)


def finish(connection: sa.Connection, claim: Claim, seconds: float) -> int:
    """Strike off a step. The last of a stage opens the next, or ends the job. Returns the number of new steps."""
    job = _lock(connection, claim.job_id)
    if job is None or not connection.execute(steps.delete().where(claim.held)).rowcount:
        raise ClaimLost
    tallies.add(connection, "step", claim.stage, seconds)
    if claim.stage in ON_DEMAND:
        return 0
    plan, outstanding = Plan.model_validate(job.plan), _outstanding(connection, claim.job_id)
    stage = claim.stage if outstanding else plan.after(claim.stage)
    charged = min(seconds, max(0, job.worker_seconds + seconds - FREE_SECONDS))
    _update_job(
        connection,
        claim.job_id,
        stage=stage,
        progress=plan.progress(claim.stage, plan.parts[claim.stage] - outstanding),
        worker_seconds=job.worker_seconds + seconds,
        turn=jobs.c.turn + charged * SECONDS_BACK_PER_SECOND,
    )
    if stage is None:
        end(connection, claim.job_id, "succeeded")
    return add_steps(connection, claim.job_id, stage, plan.parts[stage]) if stage and not outstanding else 0


def fail(connection: sa.Connection, claim: Claim, code: str, detail: str) -> None:
    """Give up a step, and with it its job; or, if it was run on demand, only its file."""
    hold(connection, claim)
    tallies.add(connection, "failure", code)
    error = {"code": code, "detail": detail}
    if claim.stage in ON_DEMAND:
        connection.execute(steps.delete().where(claim.held))
        connection.execute(tables.files.insert(), {"job_id": claim.job_id, "name": claim.stage, "error": error})
    else:
        end(connection, claim.job_id, "failed", error)


def end(
    connection: sa.Connection,
    job_id: str,
    status: Literal["succeeded", "failed", "cancelled"],
    error: dict[str, str] | None = None,
) -> None:
    """End a job, unless it has ended. What an unsuccessful one leaves may be large, and is purged later."""
    ending = jobs.update().where(jobs.c.id == job_id, jobs.c.finished_at.is_(None))
    purge_at = None if status == "succeeded" else clock(connection)
    ending = ending.values(status=status, stage=None, error=error, finished_at=now(), purge_at=purge_at)
    if not connection.execute(ending).rowcount:
        return
    tallies.add(connection, "job", status)
    connection.execute(steps.delete().where(steps.c.job_id == job_id))
    if status == "succeeded":
        working, kept = tables.documents, [slot.name for slot in slots.KEPT]
        connection.execute(working.delete().where(working.c.job_id == job_id, working.c.slot.not_in(kept)))


def claims(connection: sa.Connection, worker: str | None = None, expired: bool = False) -> list[Claim]:
    query = sa.select(*_CLAIM).where(steps.c.worker == worker if worker else steps.c.worker.is_not(None))
    if expired:
        query = query.where(steps.c.lease_ends < clock(connection))
    return [Claim(*row) for row in connection.execute(query)]


def hand_back(connection: sa.Connection, worker: str) -> None:
    """Return a worker's step to the queue through no fault of the step's."""
    connection.execute(steps.update().where(steps.c.worker == worker).values(worker=None, lease_ends=None))


def take_back(connection: sa.Connection, claim: Claim) -> None:
    """Return to the queue a step whose worker is lost. One that keeps losing them fails.

    It does nothing while the job is locked, so that it never waits; the lease's end brings the sweeper back.
    """
    if _lock(connection, claim.job_id, skip_locked=True) is None:
        return
    losses = connection.scalar(sa.select(steps.c.losses + 1).where(claim.held).with_for_update(skip_locked=True))
    if losses is None:
        return
    tallies.add(connection, "loss", claim.stage)
    if losses < MAX_LOSSES:
        connection.execute(steps.update().where(claim.held).values(worker=None, lease_ends=None, losses=losses))
    else:
        detail = (
            f"The {claim.stage} stage lost its worker {losses} times, most likely for lack of memory. "
            "Give the workers more, or send a smaller table."
        )
        fail(connection, claim, "worker_lost", detail)


def _outstanding(connection: sa.Connection, job_id: str) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(steps.c.job_id == job_id)) or 0


def _lock(connection: sa.Connection, job_id: str, skip_locked: bool = False) -> sa.Row[Any, float] | None:
    query = sa.select(jobs.c.plan, jobs.c.worker_seconds).where(jobs.c.id == job_id)
    # With `key_share` this is FOR NO KEY UPDATE, which lets other steps insert their results meanwhile.
    return connection.execute(query.with_for_update(key_share=True, skip_locked=skip_locked)).first()


def _update_job(connection: sa.Connection, job_id: str, **values: object) -> None:
    connection.execute(jobs.update().where(jobs.c.id == job_id).values(values))
