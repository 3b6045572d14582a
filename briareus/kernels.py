"""How numerical kernels are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk.

    The cache notices changes only in a kernel's own file, so kernels call no kernel of another file.
    """
    return _compiled(function, fastmath=set())


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions. NaN keeps its meaning."""
    return _compiled(function, fastmath={"reassoc", "contract"})


def _compiled(function: Function, fastmath: set[str]) -> Function:
    # numba unpickles a cache entry before it checks its age, and fails if an upgrade has renamed a type.
    # Naming the entry after the source keeps old ones from being opened at all.
    function.__qualname__ += f"_{zlib.crc32(Path(function.__code__.co_filename).read_bytes()):08x}"
    # Without `nogil`, a kernel would block its worker's heartbeat.
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)(function))


class _Compilations(event.Listener):  # type: ignore[misc]
    running = 0

    def on_start(self, _: object) -> None:
        self.running += 1

    def on_end(self, _: object) -> None:
        self.running -= 1


_compilations = _Compilations()
event.register("numba:compile", _compilations)


def is_compiling() -> bool:
    """Whether this process is compiling a kernel, as it must once after an install."""
    return _compilations.running > 0
