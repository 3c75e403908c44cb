"""Lets tasks reuse the memory of their temporary arrays. Only the command line asks for this.

Dask's workers have glibc return every freed array to the system, which can halve their speed.
"""

import ctypes
import sys
import time
from functools import cache
from typing import Any

from distributed import WorkerPlugin

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_REUSED = 32 << 20  # the most that glibc allows
_SECONDS_KEPT = 1.0


@cache
def reuse_memory() -> ctypes.CDLL | None:
    """Tune this process's allocator, and return glibc if that is what it is."""
    if sys.platform != "linux" or not hasattr(glibc := ctypes.CDLL(None), "malloc_trim"):
        return None
    glibc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
    glibc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_REUSED)
    glibc.mallopt(_M_ARENA_MAX, 2)  # or each of Zarr's threads keeps a heap of its own
    return glibc


class ReuseMemory(WorkerPlugin):
    """Tunes every worker, those that join later too."""

    name = "dla-store-reuse-memory"
    idempotent = True
    _last_returned = 0.0

    def setup(self, worker: Any) -> None:
        reuse_memory()

    def transition(self, key: Any, start: str, finish: str, **details: Any) -> None:
        """What is free goes back between tasks, so that it does not count against the limit."""
        is_due = start == "executing" and time.monotonic() - self._last_returned > _SECONDS_KEPT
        if is_due and (glibc := reuse_memory()):
            self._last_returned = time.monotonic()
            glibc.malloc_trim(0)
