"""Column types that behave the same on both databases."""

import struct
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from briareus.arrays import Floats

if TYPE_CHECKING:
    import psycopg

# PostgreSQL's binary form of a one-dimensional float8[]: a header, then a length before each element.
_HEADER = struct.Struct(">iiiii")
_ELEMENT = np.dtype([("length", ">i4"), ("value", ">f8")])
_FLOAT8, _FLOAT8_ARRAY = 701, 1022


@dataclass(frozen=True)
class _Float8Array:
    values: Floats


class FloatArray(sa.TypeDecorator[Floats]):
    """A NumPy vector: a native array on PostgreSQL, so that SQL can read it, and bytes on SQLite.

    It travels in binary both ways, which is some fifty times quicker than as Python floats.
    """

    impl = sa.LargeBinary
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return sa.ARRAY(sa.Double) if dialect.name == "postgresql" else sa.LargeBinary()

    def bind_processor(self, dialect: sa.Dialect) -> Any:
        return _Float8Array if dialect.name == "postgresql" else lambda values: values.astype("<f8").tobytes()

    def column_expression(self, column: sa.ColumnElement[Floats]) -> sa.ColumnElement[Floats]:
        return sa.type_coerce(_InBinary(column), self)

    def result_processor(self, dialect: sa.Dialect, _: Any) -> Any:
        if dialect.name == "postgresql":
            return lambda data: np.frombuffer(data[_HEADER.size :], _ELEMENT)["value"].astype(float)
        return lambda data: np.frombuffer(data, "<f8")


class _InBinary(FunctionElement[bytes]):
    inherit_cache = True


@compiles(_InBinary)
def _compile_in_binary(element: _InBinary, compiler: SQLCompiler, **options: Any) -> str:
    column = compiler.process(element.clauses, **options)
    return f"array_send({column})" if compiler.dialect.name == "postgresql" else column


def register_array_dumper(connection: "psycopg.Connection") -> None:
    from psycopg import adapt, pq

    class Dumper(adapt.Dumper):
        format, oid = pq.Format.BINARY, _FLOAT8_ARRAY

        def dump(self, array: _Float8Array) -> bytes:
            elements = np.empty(len(array.values), _ELEMENT)
            elements["length"], elements["value"] = 8, array.values
            return _HEADER.pack(1, 0, _FLOAT8, len(elements), 1) + elements.tobytes()

    connection.adapters.register_dumper(_Float8Array, Dumper)


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC; SQLite would forget the zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, _: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


def now() -> datetime:
    return datetime.now(UTC)
