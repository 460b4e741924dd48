"""What every simulated signal is made of: spectral shapes that are switched over time.

Frequencies are shares of the band, from -0.5 to 0.5. A shape's mean over the bins is its power.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

SLOT_S = 62.5e-6
"""The time step of all activity: 16 to a millisecond."""


@dataclass
class Emission:
    shapes: NDArray
    """Parts × FFT bins."""
    activity: NDArray[np.float32]
    """Parts × slots: the gain in power of each part."""
    spread: NDArray | float = 1.0
    """Variance of a bin's power over its squared mean while on: 1 for noise, 0 for a carrier."""
    randomness: float = 1.0
    """The share of that variance that does not average out as a periodic signal's does."""
    envelope: float = 2.0
    """E|x|⁴ / (E|x|²)² while on."""
    flicker: float = 0.0
    """Relative variance of whole frames' power while on, beyond that of noise. Negative for a steady envelope."""
    carriers: NDArray | None = None
    """Each part's frequency, if the parts are plain carriers."""
    symbols: NDArray | None = None
    """The data, where the activity follows from it and samples must too."""


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def from_db(db: float) -> float:
    return 10 ** (db / 10)


def bin_offsets(size: int) -> NDArray[np.float64]:
    return np.arange(size) / size - 0.5


def band(size: int, centre: NDArray | float, width: float, skirt_db: float = -60.0) -> NDArray:
    """Return flat bands of power 1 (less what lies outside the band), with an OFDM-like skirt."""
    beyond = np.abs(bin_offsets(size) - np.atleast_1d(centre)[:, None]) - width / 2
    inside = (0.5 - beyond * size).clip(0, min(1.0, width * size))
    shape = inside + from_db(skirt_db) / (1 + np.square(np.maximum(beyond, 0) / (0.03 * width + 1 / size)))
    leaked = shape * (2 / 3) + (np.roll(shape, 1, axis=1) + np.roll(shape, -1, axis=1)) / 6  # the Hann window
    return leaked / width


def lines(size: int, centres: NDArray | float) -> NDArray:
    """Return carriers of power 1, as the Hann window shows them."""
    away = ((bin_offsets(size) - np.atleast_1d(centres)[:, None] + 0.5) % 1 - 0.5) * size + 1e-6
    return np.square(np.sinc(away) / (1 - away**2)) * (size / 1.5)


def splatter(size: int, centre: float, width: float, rate_hz: float) -> NDArray:
    """Return what switching a band of power 1 on or off spreads around it, as the power of that one slot."""
    beyond = (
        np.abs(np.square(bin_offsets(size) - centre) - width**2 / 4) + 4 * width / size + (1.5 / size) ** 2
    )
    return 1 / (4 * np.pi**2 * SLOT_S * rate_hz * beyond[None])


def ripple_db(rng: Generator, size: int) -> NDArray:
    """Return a random curve over the band with a deviation of about 1, as an echo that has moved leaves."""
    return np.cos(
        log_uniform(rng, 2, 80) * rng.random((2, 1)) * bin_offsets(size) + 7 * rng.random((2, 1))
    ).sum(0)


def fading(rng: Generator, size: int, rate_hz: float) -> NDArray:
    """Return a multipath channel's power response, with mean 1."""
    delays = rng.exponential(log_uniform(rng, 15e-9, 1.2e-6), 6) * rate_hz
    taps = (rng.normal(size=6) + 1j * rng.normal(size=6)) * np.exp(-np.arange(6) / 3)
    taps[0] *= log_uniform(rng, 1, 8)
    phase = (-2 * np.pi * np.outer(delays, bin_offsets(size))).astype(np.float32)
    response = np.abs((taps[:, None] * (np.cos(phase) + 1j * np.sin(phase))).sum(axis=0)) ** 2
    return response / response.mean() + 1e-3


def bursts(
    slots: int, starts_s: NDArray, lengths_s: NDArray | float, gains: NDArray | float = 1.0
) -> NDArray:
    """Return the activity of bursts that start at the given times from the first slot."""
    first = np.floor(starts_s / SLOT_S)
    last = first + np.maximum(1, np.rint(np.divide(lengths_s, SLOT_S)))
    gains = np.broadcast_to(gains, first.shape)
    on, off = (np.bincount(edge.clip(0, slots).astype(int), gains, slots + 1) for edge in (first, last))
    return np.maximum(np.cumsum(on - off)[:slots], 0).astype(np.float32)


def steady(parts: int, slots: int) -> NDArray[np.float32]:
    return np.ones((parts, slots), np.float32)


def normals(rng: Generator, rows: int, length: int) -> NDArray[np.float32]:
    """Return rows × length normal variates. Each row is a random piece of one table: drawing is much slower."""
    pieces = normal_rows(length)
    return pieces[rng.integers(len(pieces), size=rows)]


def normal_rows(length: int) -> NDArray[np.float32]:
    """Return a view of every piece of that table."""
    return np.lib.stride_tricks.sliding_window_view(_normal_table(), length)


@cache
def _normal_table() -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(1 << 20, np.float32)
