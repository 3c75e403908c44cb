"""Lets a task reuse the memory of its temporary arrays.

Dask's workers have glibc return every freed array to the system, which can halve their speed.
"""

import ctypes
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGEST_REUSED = 32 << 20  # the most that glibc allows
_SECONDS_KEPT = 1.0
_last_returned = 0.0


@cache
def _glibc() -> ctypes.CDLL | None:
    if sys.platform != "linux" or not hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        return None
    library.mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
    library.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_REUSED)
    library.mallopt(_M_ARENA_MAX, 2)  # or each of Zarr's threads keeps a heap of its own
    return library


@contextmanager
def reusing_memory() -> Iterator[None]:
    """What is free goes back between tasks, so that it does not count against a worker's limit."""
    global _last_returned
    glibc = _glibc()
    yield
    if glibc and time.monotonic() - _last_returned > _SECONDS_KEPT:
        _last_returned = time.monotonic()
        glibc.malloc_trim(0)
