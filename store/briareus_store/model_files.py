"""What a job learned, as one versioned JSON document that another service can take in."""

from typing import Final, Literal, Self

import sqlalchemy as sa
from pydantic import ValidationError

from briareus.checks.report import RelationReport
from briareus.documents import Document
from briareus.fitted import Fitted
from briareus.integrity import InvalidModel
from briareus.models.report import ModelReport
from briareus.options import Options, describe_faults
from briareus.pipeline import slots
from briareus.results import Results, ScalingReport
from briareus.table.columns import Column
from briareus_store import datasets, jobs, results, searches, tables
from briareus_store.column_types import now
from briareus_store.inserting import insert_records
from briareus_store.jobs import Job
from briareus_store.workspace import document_record, load_document

FORMAT: Final = "briareus-model"
# Raise it when a document of the old form could no longer be read, or would be read differently.
VERSION = 1
FAULTS_SHOWN = 3
CURE = "Export it again, and import it unchanged."


class _Heading(Document):
    format: Literal["briareus-model"]
    version: int


class ModelFile(_Heading):
    filename: str
    options: Options
    results: Results
    """How the model did on the table that it was fitted to."""
    fitted: Fitted

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """From anyone's bytes. Kernels check no bounds, so nothing may use the model before this has passed it."""
        try:
            if (version := _Heading.model_validate_json(content).version) != VERSION:
                raise InvalidModel(f"The model is of version {version}, and this Briareus reads version {VERSION}.")
            model = cls.model_validate_json(content)
        except ValidationError as error:
            raise InvalidModel(f"{describe_faults(error.errors()[:FAULTS_SHOWN], ('model',))} {CURE}") from None
        model.fitted.validate_structure()
        if not model._parts_agree():
            raise InvalidModel(f"The model's results are another model's. {CURE}")
        return model

    def _parts_agree(self) -> bool:
        """The results repeat the formulas, and only those of `fitted` have been checked."""

        def formulas(part: Results | Fitted) -> dict[str, str]:
            return {model.column: model.formula.model_dump_json() for model in part.models}

        scalings = {own.column for own in self.results.scalings} == {own.column for own in self.fitted.scalings}
        return (
            scalings
            and self.results.selection == self.fitted.selection
            and formulas(self.results) == formulas(self.fitted)
        )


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
