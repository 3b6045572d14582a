"""How numerical kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. Without `nogil` a kernel would block its worker's heartbeat.

    The cache notices changes only in a kernel's own file, so kernels call no kernel of another file.
    """
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, which lets them use vector instructions. NaN keeps its meaning."""
    options = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
    return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))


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
