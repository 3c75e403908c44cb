"""The one way that kernels are compiled.

Every NumPy function that a kernel calls is compiled too, at up to seconds each on a first run. So
kernels keep to plain loops and `np.empty`, and leave the rest to a Python function beside them.

A loop that may store back what it read, as in `a[i] = max(a[i], x)`, compiles to masked stores,
which are several times slower on AMD processors. `np.maximum` and `np.fmax` do not.
"""

from collections.abc import Callable
from typing import Any, cast

import numba

# Sums may be reordered and fused, so that loops vectorise. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel[Function: Callable[..., Any]](function: Function, *, nogil: bool = True) -> Function:
    """Compile a serial function that releases the GIL, so that Dask alone runs threads."""
    try:
        return cast(Function, numba.njit(cache=True, nogil=nogil, **_OPTIONS)(function))
    except RuntimeError:  # no folder can hold the cache
        return cast(Function, numba.njit(nogil=nogil, **_OPTIONS)(function))


def brief_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """For calls of microseconds, which would spend longer on handing the GIL over."""
    return kernel(function, nogil=False)
