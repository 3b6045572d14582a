"""Uploaded tables."""

from typing import Annotated

from fastapi import APIRouter, Depends, File, Response, UploadFile

from briareus_service.dependencies import DEFAULT_LIMIT, Back, Cursor, DatasetId, Limit, Owner
from briareus_service.problems import documented
from briareus_store import datasets, removal
from briareus_store.datasets import Dataset
from briareus_store.paging import Page

router = APIRouter(prefix="/datasets", tags=["datasets"])
# The routes that may have a body as large as a table.
uploads = APIRouter(prefix="/datasets", tags=["datasets"])


async def _table_file(back: Back, file: Annotated[UploadFile, File(description="The table.")]) -> UploadFile:
    back.settings.limits.require("upload_bytes", file.size or 0)
    return file


TableFile = Annotated[UploadFile, Depends(_table_file)]


@uploads.post("", status_code=201, responses=documented(400, 413))
def upload_dataset(back: Back, owner: Owner, response: Response, file: TableFile) -> Dataset:
    """Store a table, to run any number of jobs on."""
    with datasets.adding(back.database, owner, file.filename or "", file.file) as (_, dataset):
        response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(back: Back, owner: Owner, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> Page[Dataset]:
    """Newest first."""
    with back.database.read() as connection:
        return datasets.page(connection, owner, limit, cursor)


@router.get("/{dataset_id}", responses=documented(404))
def get_dataset(back: Back, owner: Owner, dataset_id: DatasetId) -> Dataset:
    """The upload's name, size and time."""
    with back.database.read() as connection:
        return datasets.get(connection, owner, dataset_id)


@router.delete("/{dataset_id}", status_code=204, responses=documented(404))
def delete_dataset(back: Back, owner: Owner, dataset_id: DatasetId) -> None:
    """Remove the upload and every per-row result of its jobs. Unfinished jobs are cancelled; models stay usable."""
    removal.delete_dataset(back.database, owner, dataset_id)
