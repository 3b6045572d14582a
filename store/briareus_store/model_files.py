"""A stored job to a model file, and back."""

import sqlalchemy as sa

from briareus.checks.report import RelationReport
from briareus.exports.integrity import InvalidModel
from briareus.exports.model_file import CURE, FORMAT, VERSION, ModelFile
from briareus.models.report import ModelReport
from briareus.pipeline import slots
from briareus.results import Results, ScalingReport
from briareus.table.columns import Column
from briareus_store import datasets, jobs, results, searches, tables
from briareus_store.column_types import now
from briareus_store.inserting import insert_records
from briareus_store.jobs import Job
from briareus_store.workspace import document_record, load_document


def export(connection: sa.Connection, job: Job) -> ModelFile:
    assert job.summary is not None
    found = Results(
        summary=job.summary,
        notices=job.notices,
        columns=results.every(connection, tables.columns, Column, job.id),
        scalings=results.every(connection, tables.scalings, ScalingReport, job.id),
        selection=results.selection(connection, job.id),
        models=results.every(connection, tables.models, ModelReport, job.id),
        relations=results.every(connection, tables.relations, RelationReport, job.id),
        **dict(searches.load(connection, job.id)),
    )
    fitted = load_document(connection, job.id, slots.FITTED)
    return ModelFile(
        format=FORMAT, version=VERSION, filename=job.filename, options=job.options, results=found, fitted=fitted
    )


def add(connection: sa.Connection, owner: str, model: ModelFile) -> Job:
    """A job that has succeeded, and has no dataset."""
    ended = {"status": "succeeded", "progress": 1, **dict.fromkeys(("created_at", "started_at", "finished_at"), now())}
    found = model.results.model_dump(mode="json", include={"summary", "notices"})
    searched = slots.Searches(subsets=model.results.subsets, studies=model.results.studies)
    documents = document_record(slots.FITTED, model.fitted), document_record(slots.SEARCHES, searched)
    try:
        job = jobs.add(connection, owner, model.options, filename=datasets.printable(model.filename), **ended, **found)
        insert_records(connection, job.id, [*documents, *results.records(model.results)])
    except (sa.exc.DataError, OverflowError, KeyError):
        raise InvalidModel(f"The model's results cannot be stored. {CURE}") from None
    return job
