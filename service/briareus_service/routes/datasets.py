"""Uploaded tables."""

from typing import Annotated

from fastapi import APIRouter, File, Response, UploadFile

from briareus_service.dependencies import DEFAULT_LIMIT, Back, Cursor, Limit
from briareus_service.problems import documented
from briareus_store import datasets
from briareus_store.datasets import Dataset
from briareus_store.paging import Page

router = APIRouter(prefix="/datasets", tags=["datasets"])

TableFile = Annotated[UploadFile, File(description="The table.")]


@router.post("", status_code=201, responses=documented(400, 413))
def upload_dataset(back: Back, response: Response, file: TableFile) -> Dataset:
    """Store a table, to run any number of jobs on."""
    with back.database.write() as connection:
        dataset = datasets.add(connection, file.filename or "", file.file)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(back: Back, limit: Limit = DEFAULT_LIMIT, cursor: Cursor = None) -> Page[Dataset]:
    """Newest first."""
    with back.database.read() as connection:
        return datasets.page(connection, limit, cursor)


@router.get("/{dataset_id}", responses=documented(404))
def get_dataset(back: Back, dataset_id: str) -> Dataset:
    with back.database.read() as connection:
        return datasets.get(connection, dataset_id)


@router.delete("/{dataset_id}", status_code=204, responses=documented(404))
def delete_dataset(back: Back, dataset_id: str) -> None:
    """Remove the upload and every per-row result of its jobs. Unfinished jobs are cancelled; models stay usable."""
    with back.database.write() as connection:
        datasets.delete(connection, dataset_id)
