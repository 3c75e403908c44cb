"""Lets a process that runs tasks reuse the memory of its temporary arrays."""

import ctypes
import sys
from functools import cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGEST_REUSED = 32 << 20  # the most that glibc allows


@cache
def reuse_freed_memory() -> None:
    """Dask's workers have glibc return every array to the system, which can halve their speed."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_REUSED)
