"""Measures how much of a band's power is Wi-Fi, LTE or NR.

An OFDM symbol repeats its end at its start, so the autocorrelation at the symbol's length is the prefix's share of the
power. Multipath and a frequency offset change neither.
"""

import functools
from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from ...excerpts import BINS_A_CELL, LENGTH, Excerpts
from ...window import CELLS
from ..band import smoothed

_SYMBOLS = (  # the length without the prefix, the share that the prefix repeats, and whether it is a cell's
    (3.2e-6, 0.18, False),
    (12.8e-6, 0.1, False),
    (1 / 15e3, 1 / 15, True),
    (1 / 45e3, 0.3, True),  # a lightly loaded LTE cell is mostly reference signals, on every third subcarrier
    (1 / 30e3, 1 / 15, True),
    (1 / 60e3, 1 / 15, True),
)
_LEAST_RESOLVED = 4.0
"""A symbol must last this many times the inverse of the bandwidth, or any signal correlates at its length."""
_SIGNIFICANT = 3.1


@dataclass(frozen=True)
class Ofdm:
    share: float
    """Of the band's power; 0 where no prefix stands out."""
    most: float
    """The share that could be there unseen."""
    cellular: bool
    by_prefix: float = 0.0
    """A cell's share by its prefix alone. Unlike its reference signals, that does not vary with the load."""


def measure_ofdm(
    excerpts: Excerpts, chosen: NDArray, cells: NDArray[np.bool_], most: NDArray | None = None
) -> Ofdm:
    """Return the share in some cells of the chosen excerpts. What is louder than ``most`` counts only as that."""
    powers = excerpts.cells[chosen] * cells
    weights = np.broadcast_to(cells, powers.shape)
    if most is not None:
        weights = np.minimum(
            smoothed(most * cells, 17) / (np.array([smoothed(p, 17) for p in powers]) + 1e-300), cells
        )
    weights = weights / ((powers * weights).sum(axis=1, keepdims=True) / excerpts.unit + 1e-30)
    by_cell = excerpts.density[chosen].reshape(len(chosen), -1, BINS_A_CELL)
    density = np.einsum("ecb,ec->cb", by_cell, weights.astype(np.float32))
    first, last = np.flatnonzero(cells)[[0, -1]] if cells.any() else (0, 0)
    (notch,) = (~cells[first:last]).nonzero()
    if len(notch):  # left empty, the cells at DC would correlate at every lag
        density[first + notch] = density[first + notch[[0, -1]] + [-1, 1]].mean()
    # Sharp ends would do the same.
    inside = np.minimum(np.arange(CELLS) - first, last - np.arange(CELLS)) + 0.5
    density *= (
        np.sin(np.pi / 2 * (inside / (0.15 * (last - first) + 0.5)).clip(0, 1), dtype=np.float32)[:, None]
        ** 2
    )
    total = float(density.sum())
    # Carriers correlate at every lag. Clipping them leaves the ripple between subcarriers.
    by_cell = np.partition(density, BINS_A_CELL // 2)[:, BINS_A_CELL // 2]
    around = np.maximum(by_cell, np.maximum(np.roll(by_cell, 1), np.roll(by_cell, -1)))
    density = np.minimum(density, 8 * around[:, None]).ravel()
    kept = float(density.sum())
    if not kept > 0:
        return Ofdm(0.0, 0.0, False)
    density /= kept
    width = 1 / float(np.square(density.reshape(-1, BINS_A_CELL).sum(axis=1)).sum()) * BINS_A_CELL / LENGTH
    nearby = np.abs(scipy.fft.rfft(density))
    held = LENGTH * float(excerpts.filled[chosen].mean())
    best, unseen, by_prefix = Ofdm(0.0, 0.0, False), 0.0, 0.0
    for length_s, repeated, cellular in _SYMBOLS:
        lag = length_s * excerpts.window.rate_hz
        if lag * width < _LEAST_RESOLVED or lag > 0.6 * held:
            continue
        reach = max(0.3 * lag if lag < 100 else 30.0, min(0.5 * lag, 12 / width), 3.0)
        lags = nearby[round(lag - reach) : round(lag + reach) + 1]
        noise = 1.2 * float(np.partition(lags, len(lags) // 2)[len(lags) // 2])  # the RMS, if Rayleigh
        found = float(np.hypot(*np.einsum("kf,f", _wave(lag), density)))
        scale = kept / total / (repeated * (1 - lag / held))
        unseen = max(unseen, (found + noise) * scale)
        # A periodic signal correlates again and again, and a symbol only within itself.
        repeats = nearby[round(3.2 * lag if repeated > 0.25 else 1.45 * lag) : round(6 * lag)].max(initial=0)
        stands_alone = repeats < max(0.6 * found, 5 * noise) and found < min(4 * repeated, 0.72)
        if found > _SIGNIFICANT * noise and stands_alone and found * scale > 0.1:
            best = max(best, Ofdm(found * scale, 0.0, cellular), key=lambda ofdm: ofdm.share)
            by_prefix = max(by_prefix, found * scale * (cellular and repeated < 0.25))
    return Ofdm(min(best.share, 1.0), unseen, best.cellular, by_prefix)


@functools.lru_cache(4 * len(_SYMBOLS))
def _wave(lag: float) -> NDArray[np.float32]:
    angle = 2 * np.pi * lag / LENGTH * np.arange(LENGTH)
    return np.array([np.cos(angle), np.sin(angle)], np.float32)
