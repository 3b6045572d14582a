"""Array types, and their form inside stored documents."""

import base64
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def clipped(values: Floats, low: float, high: float) -> Floats:
    """As `np.clip`, which takes several times as long to start. That is most of the time for a single record."""
    return np.minimum(np.maximum(values, low), high)


def _packed(dtype: str, description: str) -> tuple[PlainValidator, PlainSerializer, WithJsonSchema]:
    def unpack(value: Any) -> NDArray[Any]:
        if isinstance(value, np.ndarray):
            return np.ascontiguousarray(value, dtype)
        if not isinstance(value, str):
            raise ValueError("expected base64 text")
        # A copy, since numba compiles kernels anew for read-only arrays.
        return np.frombuffer(base64.b64decode(value, validate=True), dtype).copy()

    def pack(array: NDArray[Any]) -> str:
        return base64.b64encode(array.tobytes()).decode()

    schema = {"type": "string", "description": f"Base64 of little-endian {description}."}
    return PlainValidator(unpack), PlainSerializer(pack, when_used="json"), WithJsonSchema(schema)


# For long vectors that only programs read: exact, and ten times quicker to parse than JSON numbers.
PackedFloats = Annotated[Floats, *_packed("<f8", "64-bit floats")]
PackedInts = Annotated[Ints, *_packed("<i8", "64-bit integers")]
