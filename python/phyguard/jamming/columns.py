"""Sums, order statistics and spectra along time, for all of a window's frequencies at once."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from ..core.compiled import compiled
from ._fftw import plan, transform
from .window import MAX_ROWS

_SORTED_AT_ONCE = 32
_PADDING = 16  # rows whose length is a power of two would crowd each other out of the cache


@compiled
def weigh_rows(weights: NDArray, rows: NDArray) -> NDArray:
    """Return ``weights @ rows``. BLAS would wake its threads, which then spin beside the radio."""
    total = np.zeros(rows.shape[1], np.float32)
    for t in range(len(rows)):
        for c in range(len(total) if weights[t] else 0):
            total[c] += weights[t] * rows[t, c]
    return total


@compiled
def weigh_columns(rows: NDArray, weights: NDArray) -> NDArray:
    """Return ``rows @ weights``, likewise."""
    totals = np.empty(len(rows), np.float32)
    for t in range(len(rows)):
        total = np.float32(0)
        for c in range(len(weights)):
            total += rows[t, c] * weights[c]
        totals[t] = total
    return totals


def ranked(rows: NDArray[np.float32], ranks: Sequence[int]) -> NDArray[np.float32]:
    """Return ``np.sort(rows, axis=0)[ranks]``. A sorting network has no branches, so it runs across columns."""
    return _ranked(rows, _network(len(rows)), np.array(ranks))


@functools.lru_cache(MAX_ROWS)
def _network(count: int) -> NDArray[np.uint16]:
    """Return the pairs that Batcher's odd-even merge sort compares."""
    pairs, low = [np.zeros((0, 2), int)], np.arange(count)
    for merged in (1 << n for n in range((count - 1).bit_length())):
        for apart in (merged >> n for n in range(merged.bit_length())):
            same_run = low // (2 * merged) == (low + apart) // (2 * merged)
            chosen = low[same_run & (low + apart < count) & ((low - apart % merged) % (2 * apart) < apart)]
            pairs.append(np.column_stack([chosen, chosen + apart]))
    return np.concatenate(pairs).astype(np.uint16)


@intrinsic
def _order(context: Any, low: Any, high: Any) -> Any:
    """Of two vectors in memory, leave the lesser values at ``low``. A loop would check for overlap every time."""

    def build(context: Any, builder: Any, signature: Any, addresses: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), _SORTED_AT_ONCE).as_pointer()
        places = [builder.inttoptr(address, vector) for address in addresses]
        u, v = (builder.load(place, align=4) for place in places)
        for place, comparison in zip(places, "<>", strict=True):
            builder.store(builder.select(builder.fcmp_ordered(comparison, u, v), u, v), place, align=4)

    return types.void(types.uintp, types.uintp), build


@compiled
def _ranked(rows: NDArray, network: NDArray, ranks: NDArray) -> NDArray:
    out = np.empty((len(ranks), rows.shape[1]), np.float32)
    room = np.empty(len(rows) * _SORTED_AT_ONCE + 16, np.float32)
    skip = 16 - np.int64(room.ctypes.data) % 64 // 4  # vectors that straddle cache lines take twice as long
    part = room[skip : skip + len(rows) * _SORTED_AT_ONCE].reshape(len(rows), _SORTED_AT_ONCE)
    for first in range(0, rows.shape[1], _SORTED_AT_ONCE):
        for t in range(len(rows)):
            row = rows[t, first:]
            for c in range(part.shape[1]):
                part[t, c] = row[c]
        for k in range(len(network)):
            _order(part[network[k, 0]].ctypes.data, part[network[k, 1]].ctypes.data)  # type: ignore[call-arg]
        for k in range(len(ranks)):
            for c in range(part.shape[1]):
                out[k, first + c] = part[ranks[k], c]
    return out


def rhythms(series: NDArray[np.float32], at: NDArray[np.int64]) -> NDArray[np.complex64]:
    """Return the real FFT over ``MAX_ROWS`` rows of columns that hold ``series`` in rows ``at``, and else zeros."""
    width = series.shape[1]
    return _rhythms(series, at, plan(MAX_ROWS, width // 2, (width + _PADDING) // 2)).view(np.complex64)


@compiled
def _rhythms(series: NDArray, at: NDArray, plan: int) -> NDArray:
    """Two real columns go through the transform as one complex column, and symmetry parts them again."""
    width, half = series.shape[1], np.float32(0.5)
    spread = np.zeros((MAX_ROWS, width + _PADDING), np.float32)
    both, out = np.empty_like(spread), np.empty((MAX_ROWS // 2 + 1, 2 * width), np.float32)
    for t in range(len(series)):
        source, target = series[t], spread[at[t]]
        for c in range(width):
            target[c] = source[c]
    transform(plan, spread.ctypes.data, both.ctypes.data)
    for k in range(len(out)):
        up, down, target = both[k], both[(MAX_ROWS - k) % MAX_ROWS], out[k]
        for c in range(width // 2):
            a, b, x, y = up[2 * c], up[2 * c + 1], down[2 * c], down[2 * c + 1]
            target[4 * c], target[4 * c + 1] = (a + x) * half, (b - y) * half
            target[4 * c + 2], target[4 * c + 3] = (b + y) * half, (x - a) * half
    return out
