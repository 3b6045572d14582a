"""Each output's worst errors, kept apart so that the first pages take as long for any number of rows.

Every block leaves its own among the job's working documents, and the last step merges them.
"""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa

from briareus.arrays import Floats, Ints
from briareus.fitted import Applied
from briareus.row_errors import HELD, worst_first
from briareus.table.rows import Rows
from briareus_store import tables
from briareus_store.inserting import Positions, Record

# The outputs share so many entries, but each has enough to tell whether a usual page has another after it.
SHARED, LEAST, MOST = 5000, 101, 1000
_SLOT = "worst errors"
_NUMBERS = ("row", "actual", "predicted", "quantile_error")


def of_block(rows: Rows, applied: Applied, positions: Positions) -> Iterator[Record]:
    places = {name: _largest(errors, _kept(len(applied.errors))) for name, errors in applied.errors.items()}
    if not places:
        return
    every = np.concatenate(list(places.values()))
    sources = {"actual": rows.cells, "predicted": applied.predicted, "quantile_error": applied.errors}
    fields: dict[str, Any] = {
        field: np.concatenate([source[name][own] for name, own in places.items()]) for field, source in sources.items()
    }
    fields["row"], fields["key"] = rows.start + every + 1, None if rows.keys is None else rows.keys.gather(every)
    fields["position"] = np.repeat([positions[name] for name in places], [len(own) for own in places.values()])
    content = pl.DataFrame(fields).select(HELD.names()).cast(HELD).write_ipc(None, compression="lz4").getvalue()
    yield tables.documents, {"slot": _SLOT, "part": rows.start, "content": content}


def merged(connection: sa.Connection, job_id: str, counts: dict[int, int]) -> Iterator[Record]:
    """`counts` has how many errors each output has, by its position."""
    blocks = sa.select(tables.documents.c.part).filter_by(job_id=job_id, slot=_SLOT)
    content, worst = blocks.with_only_columns(tables.documents.c.content), pl.DataFrame(schema=HELD)
    for part in connection.scalars(blocks).all():
        block = pl.read_ipc(io.BytesIO(connection.execute(content.filter_by(part=part)).scalar_one()))
        worst = worst_first(pl.concat([worst, block])).filter(pl.row_index().over("position") < _kept(len(counts)))
    for (position,), own in worst.partition_by("position", as_dict=True).items():
        numbers = {field: own[field].to_numpy() for field in _NUMBERS}
        place = {"position": position, "whole": len(own) == counts[position]}
        yield tables.worst_error_lists, {**place, "key": own["key"].to_list(), **numbers}


def load(connection: sa.Connection, job_id: str, positions: Positions) -> tuple[pl.DataFrame, bool]:
    """The very worst errors of these outputs together, in order and with none left out; and whether that is all."""
    table = tables.worst_error_lists
    query = table.select().where(table.c.job_id == job_id, table.c.position.in_(positions.values()))
    lists = connection.execute(query).all()
    if not lists:
        return pl.DataFrame(schema=HELD), True
    fields: dict[str, Any] = {field: np.concatenate([getattr(own, field) for own in lists]) for field in _NUMBERS}
    sizes = [len(own.key) for own in lists]
    fields["key"] = pl.Series([key for own in lists for key in own.key], dtype=pl.String)
    fields["position"] = np.repeat([own.position for own in lists], sizes)
    # Past the end of a list that was cut short, an error of that output may be missing.
    fields["cut"] = np.zeros(sum(sizes), bool)
    fields["cut"][np.cumsum(sizes) - 1] = [not own.whole for own in lists]
    worst = worst_first(pl.DataFrame(fields))
    cuts = worst["cut"].arg_true()
    return worst.head(cuts[0] + 1 if len(cuts) else len(worst)).select(HELD.names()).cast(HELD), not len(cuts)


def _kept(outputs: int) -> int:
    return min(max(SHARED // outputs, LEAST), MOST)


def _largest(errors: Floats, count: int) -> Ints:
    """Their places. Of equal errors, the first are taken."""
    places = np.flatnonzero(~np.isnan(errors))
    if len(places) > count:
        places = np.flatnonzero(errors >= np.partition(errors[places], -count)[-count])
    return places[np.argsort(-errors[places], kind="stable")[:count]]
