"""The ledger's promises, on both databases."""

import contextlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import Redis

from briareus.pipeline.plan import Plan
from briareus_store import files, jobs, ledger, removal, tables, tallies, workspace
from briareus_store.database import Database
from briareus_store.errors import IdempotencyKeyReused, QueueFull, Unavailable
from briareus_worker import celery_app, dispatcher
from tests.support import servers
from tests.support.ledger import OWNER, claim, compute, drain, reread, row_counts, submit


def planned(database, **parts):
    """A job whose steps need only be struck off."""
    job = submit(database, b"unread")
    plan = Plan.model_construct(parts={"read": 1, **parts}, **dict.fromkeys(set(Plan.model_fields) - {"parts"}, 1))
    with database.write() as connection:
        connection.execute(tables.jobs.update().filter_by(id=job.id).values(plan=dict(plan)))
    return job


def finish(database, claimed, seconds=0):
    with database.write() as connection:
        return ledger.finish(connection, claimed, seconds)


def totals(database):
    with database.read() as connection:
        return {(tally.event, tally.label): tally.times for tally in tallies.totals(connection)}


class Counting(dispatcher.Dispatcher):
    woken = 0

    def wake(self, workers):
        self.woken = workers


def test_a_worker_that_lost_its_step_can_store_nothing(database):
    job, slow = submit(database), claim(database, "slow")
    computed, before = compute(database, slow), row_counts(database)
    dispatcher.take_back(database, [slow])
    successor = claim(database, "slow")
    with pytest.raises(ledger.ClaimLost):
        computed.commit(0)
    with pytest.raises(ledger.ClaimLost), database.write() as connection:
        ledger.fail(connection, slow, "late", "Too late.")
    assert row_counts(database) == before
    compute(database, successor).commit(0)
    drain(database)
    assert reread(database, job).status == "succeeded"


def test_racing_workers_run_each_step_once_and_end_each_job_once(database):
    made = [planned(database, model=7, apply=5, summarise=1) for _ in range(6)]

    def work(name):
        done = []
        while claimed := claim(database, name):
            finish(database, claimed)
            done.append((claimed.job_id, claimed.stage, claimed.part))
        return done

    with ThreadPoolExecutor(6) as pool:
        done = Counter(step for steps in pool.map(work, "abcdef") for step in steps)
    assert (len(done), set(done.values())) == (6 * 14, {1})
    assert {(job.status, job.progress) for job in (reread(database, job) for job in made)} == {("succeeded", 1)}
    assert totals(database)["job", "succeeded"] == 6


def test_cancels_and_deletes_never_deadlock_with_workers(database):
    made = [planned(database, model=20) for _ in range(12)]

    def work(name):
        while claimed := claim(database, name):
            with contextlib.suppress(ledger.ClaimLost):
                with database.write() as connection:
                    ledger.show(connection, claimed, "busy")
                    ledger.renew(connection, claimed, 60)
                finish(database, claimed)

    def remove(job):
        removal.delete_dataset(database, OWNER, job.dataset_id)
        removal.delete_job(database, OWNER, job.id)

    with ThreadPoolExecutor(6) as pool:
        for future in [*(pool.submit(work, name) for name in "abcd"), *(pool.submit(remove, job) for job in made)]:
            future.result()
    assert row_counts(database) == {}


def test_small_jobs_pass_a_huge_one_and_keep_their_own_order(database):
    huge = planned(database, apply=100)
    finish(database, claim(database), seconds=10)
    small = [planned(database, model=2) for _ in range(3)]
    order = []
    while claimed := claim(database):
        order.append(claimed.job_id)
        finish(database, claimed, seconds=0.1)
    assert order == [job.id for job in small for _ in range(3)] + [huge.id] * 100


def test_a_huge_job_gets_its_turn_again_before_later_arrivals(database):
    huge = planned(database, apply=2)
    finish(database, claim(database), seconds=10)
    later = planned(database, model=1)
    with database.write() as connection:
        arrives = tables.jobs.c.turn + 10 * ledger.SECONDS_BACK_PER_SECOND
        connection.execute(tables.jobs.update().filter_by(id=later.id).values(turn=arrives))
    assert claim(database).job_id == huge.id


def test_handing_a_step_back_never_counts_against_it(database):
    job = submit(database)
    for _ in range(2 * ledger.MAX_LOSSES):
        with database.write() as connection:
            ledger.hand_back(connection, "worker")
        assert claim(database).job_id == job.id
    dispatcher.take_back(database, [ledger.Claim(job.id, "read", 0, "worker", 2 * ledger.MAX_LOSSES)])
    assert claim(database).job_id == job.id


def test_the_sweeper_spares_a_lease_that_is_renewed_just_after_an_outage(database, monkeypatch):
    monkeypatch.setattr(dispatcher, "GRACE_SECONDS", 0)
    submit(database), submit(database)
    alive, dead = claim(database, "alive", lease_seconds=-1), claim(database, "dead", lease_seconds=-1)
    sweeper = Counting(database)
    sweeper.sweep()
    assert sweeper.woken == 0
    with database.write() as connection:
        ledger.renew(connection, alive, 60)
    sweeper.sweep()
    assert (sweeper.woken, claim(database).job_id, claim(database)) == (1, dead.job_id, None)


@pytest.mark.parametrize("env", ["postgresql"], indirect=True)
def test_a_worker_frozen_inside_a_transaction_loses_its_locks(database, env):
    job, frozen = submit(database), claim(database, "frozen")
    its_own = Database(servers.settings_of(env), "frozen")

    def freeze_and_thaw():
        with its_own.write() as connection:
            ledger.hold(connection, frozen)
            servers.wait_for(lambda: dispatcher.take_back(database, [frozen]) or claim(database), seconds=10)

    with pytest.raises(Unavailable):
        freeze_and_thaw()
    its_own.engine.dispose()
    with database.write() as connection:
        assert jobs.cancel(connection, OWNER, job.id).status == "cancelled"


@pytest.mark.parametrize("env", ["postgresql"], indirect=True)
def test_a_backlog_does_not_pile_up_messages(database, env, redis):
    planned(database, apply=500)
    finish(database, claim(database))
    with celery_app.make_app(servers.settings_of(env)) as app, Redis(host="127.0.0.1", port=redis.port) as broker:
        sweeper = celery_app.CeleryDispatcher(database, app)
        for _ in range(2):
            broker.flushall()
            for _ in range(5):
                sweeper.sweep()
            assert broker.llen(celery_app.QUEUE) == celery_app.MAX_UNREAD


def test_racing_submissions_respect_the_queues_bound_and_each_owner_has_its_own(database):
    def attempt(_):
        with contextlib.suppress(QueueFull):
            return submit(database, room=3)

    with ThreadPoolExecutor(8) as pool:
        assert sum(job is not None for job in pool.map(attempt, range(8))) == 3
    assert row_counts(database) == dict.fromkeys(["datasets", "upload_chunks", "jobs", "steps"], 3)
    submit(database, owner="bob", room=3)


def test_racing_retries_of_a_large_upload_make_one_job(database):
    content = bytes(9 * 2**20)
    with ThreadPoolExecutor(4) as pool:
        assert len({job.id for job in pool.map(lambda _: submit(database, content, key="k", room=1), range(4))}) == 1
    removal.purge(database)
    assert row_counts(database) == {"datasets": 1, "upload_chunks": 9, "jobs": 1, "steps": 1}
    with pytest.raises(IdempotencyKeyReused):
        submit(database, content + b"x", key="k")


def test_folding_the_tallies_keeps_their_totals(database):
    planned(database, apply=9)
    while claimed := claim(database):
        finish(database, claimed, seconds=0.5)
    with database.write() as connection:
        tallies.fold(connection)
        assert len(connection.execute(tables.tallies.select()).all()) == 3
    assert totals(database) == {("step", "read"): 1, ("step", "apply"): 9, ("job", "succeeded"): 1}


def test_rows_written_ahead_by_a_lost_attempt_are_not_doubled(database, monkeypatch):
    submit(database)
    drain(database)
    undisturbed = row_counts(database)
    monkeypatch.setattr(workspace, "CHUNKS_PER_WRITE", 1)
    monkeypatch.setattr(workspace, "FINDINGS_PER_WRITE", 7)
    submit(database)
    while first := claim(database):
        lost = compute(database, first)
        lost._writers.shutdown()
        dispatcher.take_back(database, [first])
        with pytest.raises(ledger.ClaimLost):
            lost.commit(0)
        compute(database, claim(database)).commit(0)
    assert row_counts(database) == {name: 2 * count for name, count in undisturbed.items()}


def test_a_job_outlives_the_deletion_of_its_reference(database):
    reference = submit(database)
    drain(database)
    job = submit(database, reference=reference.id)
    removal.delete_job(database, OWNER, reference.id)
    drain(database)
    assert reread(database, job).summary.verdict == "warn"


def test_a_step_on_demand_that_keeps_dying_fails_only_its_file_and_can_be_ordered_again(database):
    job = planned(database)
    finish(database, claim(database))
    succeeded = reread(database, job)
    with database.write() as connection:
        assert [files.order(connection, job.id, ledger.WORKBOOK) for _ in range(2)] == [1, 0]
    while dying := claim(database):
        dispatcher.take_back(database, [dying])
    assert reread(database, job) == succeeded
    with database.write() as connection:
        assert files.built(connection, job.id, ledger.WORKBOOK).error.code == "worker_lost"
        assert files.order(connection, job.id, ledger.WORKBOOK) == 1
