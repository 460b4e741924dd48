"""FFTW for compiled loops, which cannot call pyFFTW's objects. The library is the one that pyFFTW brings."""

import ctypes
import functools
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import Any

import llvmlite.binding
import numpy as np
from numba import types

_FORWARD = -1
_ESTIMATE = 1 << 6  # nearly as fast as a measured plan, and it gives the same bits on every run

_package: Any = find_spec("pyfftw")  # found and not imported, since its Python side takes a third of a second
_extension: Any = PathFinder.find_spec("pyfftw", _package.submodule_search_locations)
_library = ctypes.PyDLL(_extension.origin)  # keeps the interpreter's lock: planning is not thread-safe
_library.fftwf_plan_many_dft.restype = ctypes.c_void_p
llvmlite.binding.add_symbol("phyguard_dft", ctypes.cast(_library.fftwf_execute_dft, ctypes.c_void_p).value)

transform: Any = types.ExternalFunction("phyguard_dft", types.void(types.intp, types.uintp, types.uintp))
"""Takes a plan, and the addresses of two arrays that compiled code allocated, which aligns them."""


@functools.cache
def plan(size: int, columns: int = 1, width: int = 1) -> int:
    """Return the plan for the DFT of each of the first columns of a complex64 array of size × width."""
    arrays = [np.empty((size, width), np.complex64) for _ in range(2)]
    source, target = ((ctypes.c_void_p(array.ctypes.data), None, width, 1) for array in arrays)
    sizes = ctypes.byref(ctypes.c_int(size))
    return _library.fftwf_plan_many_dft(1, sizes, columns, *source, *target, _FORWARD, _ESTIMATE)
