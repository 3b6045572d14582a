"""Giving freed memory back to the system. Left alone, glibc keeps what each stage has used, and the peaks add up."""

import ctypes
import sys

# After less work than this, there is little to give back, and taking it again would be a large part of the time.
WORTH_SECONDS = 0.3

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def give_back(after_seconds: float) -> None:
    if _trim and after_seconds > WORTH_SECONDS:
        _trim(0)
