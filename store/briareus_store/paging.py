"""Lists a page at a time."""

import base64
import secrets
import time
from typing import Annotated, Any, Generic, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from briareus.errors import BriareusError

Item = TypeVar("Item")
Place = TypeVar("Place")

ID = "[0-9a-f]{32}"
ID_CURSOR = TypeAdapter[str](Annotated[str, Field(pattern=f"^{ID}$")])

_Count = Annotated[int, Field(ge=0, lt=2**31)]
POSITION_CURSOR = TypeAdapter[int](_Count)
# A score or an error, a row and a column's position.
RANK_CURSOR = TypeAdapter(tuple[Annotated[float, Field(allow_inf_nan=False)], _Count, _Count])
_JSON: TypeAdapter[Any] = TypeAdapter(Any)


class InvalidCursor(BriareusError):
    code = "invalid_cursor"


class Page(BaseModel, Generic[Item]):
    model_config = ConfigDict(json_schema_extra={"description": "One page of a list."})

    items: list[Item]
    total: int = Field(description="How many items all the pages have.")
    next_cursor: str | None = Field(description="The `cursor` of the next page; null on the last.")

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return f"{params[0].__name__}Page"


def new_id() -> str:
    """Hard to guess, and later ones sort last, so that an id serves as a cursor."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(10)[1:]}"


def to_cursor(place: object) -> str:
    return base64.urlsafe_b64encode(_JSON.dump_json(place)).decode().rstrip("=")


def from_cursor(cursor: str, shape: TypeAdapter[Place]) -> Place:
    try:
        return shape.validate_json(base64.urlsafe_b64decode(cursor + "=="))
    except ValueError:
        raise InvalidCursor("The cursor is not one that this list gave; pass `next_cursor` unchanged.") from None


def page_of_rows(
    connection: sa.Connection,
    query: sa.Select[Any],
    key: sa.Column[Any],
    shape: TypeAdapter[Any],
    limit: int,
    cursor: str | None,
    descending: bool = False,
) -> tuple[list[sa.Row[Any]], int, str | None]:
    """A page of `query` in the order of the unique `key`, the total, and the next cursor."""
    total = connection.scalar(query.with_only_columns(sa.func.count(), maintain_column_froms=True)) or 0
    if cursor is not None:
        last = from_cursor(cursor, shape)
        query = query.where(key < last if descending else key > last)
    rows = list(connection.execute(query.order_by(key.desc() if descending else key).limit(limit + 1)))
    return rows[:limit], total, to_cursor(rows[limit - 1]._mapping[key]) if len(rows) > limit else None
