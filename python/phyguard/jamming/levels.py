"""How loud each frequency of a window is over time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import compiled
from .columns import ranked, weigh_columns
from .window import CELLS, Window

QUANTILES = (0.05, 0.25, 0.5, 0.7, 0.85, 0.95, 1.0)
FLOOR, LOW, MEDIAN, UPPER, HIGH, TOP, PEAK, MEAN = range(8)
"""The rows of ``Levels.power``: the quantiles over time, then the mean."""


@dataclass(frozen=True)
class Levels:
    """What the model's input, the site profile and the measurements all start from."""

    rows: NDArray[np.float32]
    """The window's power without its gaps."""
    at: NDArray[np.int64]
    """Which of the window's rows those are."""
    power: NDArray[np.float32]
    """8 × cells, linear."""
    kurtosis: NDArray[np.float32]
    """2 × cells: the mean over rows, and the mean weighted by power."""
    ends: NDArray[np.float32]
    """4 × cells: the mean of the first fifth of the rows and of the last, then the least of each."""
    loudness: NDArray[np.float32]
    """Each row's total power."""
    total: float
    """Mean power without the cells at DC."""
    whole: int
    """The window's rows with its gaps."""


def measure_levels(window: Window) -> Levels:
    """Summarise a window that has a spectrum."""
    (at,) = (window.frames > 0).nonzero()
    power, kurtosis = (np.ascontiguousarray(array, np.float32) for array in (window.power, window.kurtosis))
    rows, mean, kurtosis = _without_gaps(power, kurtosis, at)
    power = np.concatenate([ranked(rows, [round(q * (len(rows) - 1)) for q in QUANTILES]), mean[None]])
    return Levels(
        rows,
        at,
        power,
        kurtosis,
        _ends(rows),
        weigh_columns(rows, window.counted / CELLS),
        float(window.total(mean)),
        len(window.frames),
    )


@compiled
def _without_gaps(power: NDArray, kurtosis: NDArray, at: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    total = np.float32(0)
    for t in at:
        for c in range(power.shape[1]):
            total += power[t, c]
    # A noiseless test signal has empty cells; 120 dB down they can be divided by.
    least = np.float32(max(1e-12 * float(total) / (len(at) * CELLS), 1e-36))
    rows, means = np.empty((len(at), CELLS), np.float32), np.zeros((2, CELLS), np.float32)
    mean, plain, weighted = np.zeros(CELLS, np.float32), means[0], means[1]
    for n, t in enumerate(at):
        for c in range(power.shape[1]):
            rows[n, c] = value = power[t, c] + least
            mean[c] += value
            plain[c] += kurtosis[t, c]
            weighted[c] += kurtosis[t, c] * value
    for c in range(CELLS):
        mean[c], plain[c], weighted[c] = mean[c] / len(at), plain[c] / len(at), weighted[c] / mean[c]
    return rows, mean, means


@compiled
def _ends(rows: NDArray) -> NDArray:
    fifth, ends = max(1, len(rows) // 5), np.empty((4, CELLS), np.float32)
    for end, first in enumerate((0, len(rows) - fifth)):
        mean, least = ends[end], ends[2 + end]
        mean[:], least[:] = 0, np.inf
        for t in range(first, first + fifth):
            row = rows[t]
            for c in range(len(row)):
                value, before = row[c], least[c]
                mean[c] += value * np.float32(1 / fifth)
                least[c] = value if value < before else before
    return ends
