"""Logs as JSON lines on standard error. They hold no cell values and no keys.

The message of an exception or a warning may quote either, so only its type and its frames are written.
"""

import json
import logging
import os
import sys
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

_context: ContextVar[Mapping[str, object]] = ContextVar("log_context", default=MappingProxyType({}))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage().strip(),
            **_context.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["exceptions"] = list(_causes(record.exc_info[1]))
        return json.dumps(line)


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # Libraries say only what is wrong: their chatter can quote what they are given.
    logging.basicConfig(
        level=max(logging.WARNING, logging.getLevelNamesMapping()[level]), handlers=[handler], force=True
    )
    for package in "briareus_service", "briareus_worker":
        logging.getLogger(package).setLevel(level)
    warnings.formatwarning = _describe_warning
    logging.captureWarnings(True)


def hide_panics() -> None:
    """For a worker, which starts no process. Before polars raises a panic, it writes the message to descriptor 2."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    for handler in logging.getLogger().handlers:
        if isinstance(handler, logging.StreamHandler):
            handler.setStream(sys.stderr)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


@contextmanager
def about(**fields: object) -> Iterator[None]:
    """Add fields to every line logged within."""
    token = _context.set({**_context.get(), **fields})
    try:
        yield
    finally:
        _context.reset(token)


def fields(**given: object) -> dict[str, object]:
    """The `extra` argument that adds fields to one line."""
    return {"fields": given}


def outage(error: BaseException) -> dict[str, object]:
    """Like `fields`, naming what lies behind an outage: `DiskFull`, for example."""
    behind = getattr(error.__cause__, "orig", error.__cause__) or error
    return fields(cause=getattr(behind, "sqlite_errorname", type(behind).__name__))


def _causes(error: BaseException | None) -> Iterator[dict[str, object]]:
    while error is not None:
        frames = traceback.walk_tb(error.__traceback__)
        yield {
            "type": type(error).__name__,
            "frames": [f"{frame.f_code.co_filename}:{line} {frame.f_code.co_name}" for frame, line in frames],
        }
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__


def _describe_warning(message: object, category: type[Warning], filename: str, lineno: int, line: object = None) -> str:
    return f"{category.__name__} at {filename}:{lineno}"
