"""Accepting a job: whole or not at all, once for each idempotency key, and only while its owner's queue has room."""

import hashlib
import json
from dataclasses import dataclass
from typing import BinaryIO

import sqlalchemy as sa

from briareus.options import Options
from briareus.pipeline import slots
from briareus.pipeline.plan import FIRST_STAGE
from briareus_store import datasets, jobs, ledger, tables
from briareus_store.database import Database, take_turn
from briareus_store.datasets import Dataset
from briareus_store.errors import IdempotencyKeyReused, QueueFull
from briareus_store.jobs import Job


class _AcceptedAlready(Exception):
    """Rolls back a repeated submission, with the last part of its upload."""

    def __init__(self, job: Job) -> None:
        self.job = job


@dataclass(frozen=True)
class Submission:
    database: Database
    owner: str
    options: Options
    idempotency_key: str | None
    max_unfinished_jobs: int

    def of_upload(self, filename: str, file: BinaryIO) -> Job:
        fingerprint = self._fingerprint(file)
        try:
            # Spares the storing of an upload that would be turned away; the check that counts comes after.
            with self.database.read() as connection:
                self._admit(connection, fingerprint)
            with datasets.adding(self.database, self.owner, filename, file) as (connection, dataset):
                return self._add(connection, dataset, fingerprint)
        except _AcceptedAlready as earlier:
            return earlier.job

    def of_dataset(self, dataset_id: str) -> Job:
        try:
            with self.database.write() as connection:
                dataset = datasets.get(connection, self.owner, dataset_id, lock=True)
                return self._add(connection, dataset, self._fingerprint(dataset.id))
        except _AcceptedAlready as earlier:
            return earlier.job

    def _add(self, connection: sa.Connection, dataset: Dataset, fingerprint: str | None) -> Job:
        take_turn(connection, f"submissions of {self.owner}")
        self._admit(connection, fingerprint)
        reference = self._reference(connection)
        job = jobs.add(
            connection,
            self.owner,
            self.options.model_copy(update={"reference": reference}),
            dataset_id=dataset.id,
            filename=dataset.filename,
            idempotency_key=self.idempotency_key,
            fingerprint=fingerprint,
        )
        if reference:
            # A copy, so that the job is whole even if its reference is deleted before it runs.
            stored = tables.documents
            copy = sa.select(sa.literal(job.id), sa.literal(slots.REFERENCE.name), stored.c.part, stored.c.content)
            copy = copy.where(stored.c.job_id == reference, stored.c.slot == slots.FITTED.name)
            connection.execute(stored.insert().from_select(["job_id", "slot", "part", "content"], copy))
        ledger.add_steps(connection, job.id, FIRST_STAGE, 1)
        return job

    def _reference(self, connection: sa.Connection) -> str | None:
        """The id of the job that the `reference` option names."""
        if self.options.reference is None:
            return None
        return jobs.require_results(jobs.get(connection, self.owner, self.options.reference, lock=True)).id

    def _admit(self, connection: sa.Connection, fingerprint: str | None) -> None:
        if self.idempotency_key is not None:
            query = tables.jobs.select().filter_by(owner=self.owner, idempotency_key=self.idempotency_key)
            if earlier := connection.execute(query).first():
                if earlier.fingerprint == fingerprint:
                    raise _AcceptedAlready(Job.model_validate(earlier._mapping))
                raise IdempotencyKeyReused(
                    f"This Idempotency-Key was used for job {earlier.id}, with another table or other options. "
                    "Give each new request a new key."
                )
        if sum(jobs.unfinished(connection, self.owner).values()) >= self.max_unfinished_jobs:
            raise QueueFull(
                f"You have {self.max_unfinished_jobs} unfinished jobs, the most allowed. Wait for some, or cancel them."
            )

    def _fingerprint(self, table: BinaryIO | str) -> str | None:
        if self.idempotency_key is None:
            return None
        if not isinstance(table, str):
            table.seek(0)
            table = hashlib.file_digest(table, "sha256").hexdigest()  # type: ignore[call-overload]
        # Without the defaults, so that an upgrade which adds an option changes no fingerprint.
        options = json.dumps(self.options.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        return hashlib.sha256(f"{table} {options}".encode()).hexdigest()
