"""Compiles inner loops. They run without the interpreter's lock, so no other thread can hold them up."""

import functools
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

from .log import log

Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering sums is what lets them vectorise. NaN keeps its meaning.
_njit = numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


class _Cache(FunctionCache):
    """With ``cache=True``, a full disk would end the program."""

    def save_overload(self, *compiled: Any) -> None:
        _announce()
        with suppress(OSError):
            super().save_overload(*compiled)


@functools.cache
def _announce() -> None:
    if sys.stderr.isatty():
        log.info("compiling for this machine; later runs start at once")


def compiled(function: Function) -> Function:
    """Compile on first use. The cache watches only the function's own file, so call no function of another."""
    dispatcher: Any = _njit(function)
    with suppress(RuntimeError):  # no folder can be written
        dispatcher._cache = _Cache(function)
    return dispatcher
