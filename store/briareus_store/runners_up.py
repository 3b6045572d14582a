"""A job's runners-up, to and from their table: a database row for each block of the job's."""

import io

import numpy as np
import polars as pl
import sqlalchemy as sa

from briareus.checks.runners_up import RunnersUp
from briareus_store import tables
from briareus_store.inserting import Record


def record(start: int, runners_up: RunnersUp) -> Record:
    """For the block after the table's first `start` rows."""
    np.save(content := io.BytesIO(), runners_up.entries, allow_pickle=False)
    keys = runners_up.keys.to_frame("key").write_ipc(None, compression="lz4")
    return tables.runner_up_blocks, {"start": start, "content": content.getvalue(), "row_keys": keys.getvalue()}


def load(connection: sa.Connection, job_id: str, row: int | None) -> RunnersUp:
    """All of them, or those of the block that holds this row."""
    table = tables.runner_up_blocks
    query = sa.select(table.c.content, table.c.row_keys).where(table.c.job_id == job_id)
    if row is not None:
        query = query.where(table.c.start < row).order_by(table.c.start.desc()).limit(1)
    return RunnersUp.joined(
        [
            RunnersUp(np.load(io.BytesIO(content), allow_pickle=False), pl.read_ipc(io.BytesIO(keys))["key"])
            for content, keys in connection.execute(query)
        ]
    )
