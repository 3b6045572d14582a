"""Briareus learns the rules of a table and names the cells that break them."""

from importlib import import_module
from typing import TYPE_CHECKING

from briareus.errors import BriareusError

if TYPE_CHECKING:
    from briareus.analysis import Analysis, analyze
    from briareus.options import Options

__all__ = ["Analysis", "BriareusError", "Options", "analyze"]

# Loaded on first use, so that importing the package does not import numba.
_HOMES = {"Analysis": "analysis", "analyze": "analysis", "Options": "options"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'briareus' has no attribute {name!r}")
    return getattr(import_module(f"briareus.{_HOMES[name]}"), name)
