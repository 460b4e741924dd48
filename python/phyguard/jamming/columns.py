"""Sums, order statistics and spectra along time, for all of a window's frequencies at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import compiled
from .fftw import plan, transform
from .window import MAX_ROWS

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
    """Return ``np.sort(rows, axis=0)[ranks]``, which takes four times as long where NumPy 1 has no AVX-512."""
    ordered = np.array(rows, np.float32, order="C")
    _sort_columns(ordered)
    return ordered[list(ranks)]


@compiled
def _sort_columns(rows: NDArray) -> None:
    """Batcher's merge exchange. Which rows it compares does not depend on them, so all columns go at once."""
    top = 1
    while 2 * top < len(rows):
        top *= 2
    bit = top
    while bit:
        limit, wanted, apart = top, 0, bit
        while apart:
            for t in range(len(rows) - apart):
                if t & bit == wanted:
                    low, high = rows[t], rows[t + apart]
                    for c in range(len(low)):
                        low[c], high[c] = min(low[c], high[c]), max(low[c], high[c])
            limit, wanted, apart = limit // 2, bit, limit - bit if limit > bit else 0
        bit //= 2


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
