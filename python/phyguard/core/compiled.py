"""Compiles inner loops. They run without the interpreter's lock, so no other thread can hold them up."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums is what lets them vectorise. NaN keeps its meaning.
_njit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


def compiled(function: Function) -> Function:
    """Compile on first use. The cache watches only the function's own file, so call no function of another."""
    return _njit(function)
