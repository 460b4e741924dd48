"""How each pair of a window's cells comes and goes: its rhythm, its bursts, and whether others move with it."""

import numpy as np
from numpy.typing import NDArray

from ...core.compiled import compiled
from ..columns import rhythms
from ..levels import FLOOR, HIGH, PEAK, Levels
from ..window import CELLS, MAX_ROWS, Window

_PAIRS = CELLS // 2
_NEIGHBOUR = 3
_BANDS_HZ = np.array([0, 5, 9, 18, 35, 65, 92, 125, 185])
RHYTHM_NAMES = (
    "swing",
    *(f"swing_from_{hz}_hz" for hz in _BANDS_HZ),
    *("beat_strength", "beat_rate", "beat_travel"),
    *("moves_with_neighbours", "moves_with_band"),
    *("burst_share", "burst_length", "peak_burst_share", "peak_burst_length"),
)


def rhythm_features(window: Window, levels: Levels) -> NDArray[np.float32]:
    """Return ``RHYTHM_NAMES`` × pairs of cells."""
    scale, row_s = np.float32(0.5 / levels.total), window.row_s
    swing, variance, together, bursts = _follow(levels.rows, levels.power, scale, row_s)
    rates_hz = np.arange(1, MAX_ROWS // 2 + 1) / (MAX_ROWS * row_s)
    edges = np.minimum(rates_hz.searchsorted(_BANDS_HZ), len(rates_hz) - 1)
    beats = _beats(rhythms(swing, levels.at)[1:], variance, rates_hz, edges)
    return np.concatenate([np.log(variance[None] / len(swing) + 1e-4) / 3 + 1, beats, together, bursts])


@compiled
def _follow(rows: NDArray, power: NDArray, scale: np.float32, row_s: float) -> tuple[NDArray, ...]:
    """Return the amplitude's swing about its mean, its sum of squares, how it correlates with the neighbours' and
    with all, and the share and length of bursts above two thresholds."""
    swing, mean = np.empty((len(rows), _PAIRS), np.float32), np.zeros(_PAIRS, np.float32)
    for t in range(len(rows)):
        for c in range(_PAIRS):
            swing[t, c] = (rows[t, 2 * c] + rows[t, 2 * c + 1]) * scale
    bursts = np.empty((4, _PAIRS), np.float32)
    _bursts(swing, power[FLOOR], power[HIGH], 0.45, scale, row_s, bursts[:2])
    _bursts(swing, power[FLOOR], power[PEAK], 0.3, scale, row_s, bursts[2:])
    for t in range(len(rows)):
        for c in range(_PAIRS):
            swing[t, c] = np.sqrt(swing[t, c])
            mean[c] += swing[t, c] / np.float32(len(rows))

    variance, left, right = np.full(_PAIRS, 1e-6, np.float32), np.zeros_like(mean), np.zeros_like(mean)
    with_all, all_variance = np.zeros_like(mean), 1e-6
    for t in range(len(rows)):
        row, common = swing[t], np.float32(0)
        for c in range(len(row)):
            row[c] = row[c] / mean[c] - np.float32(1)
            common += row[c] / np.float32(_PAIRS)
        all_variance += float(common * common)
        for c in range(len(row)):
            variance[c] += row[c] * row[c]
            with_all[c] += row[c] * common
        for c in range(len(row) - _NEIGHBOUR):
            right[c] += row[c] * row[c + _NEIGHBOUR]
        for c in range(_NEIGHBOUR):  # at the band's edges, the outermost pair stands in
            left[c] += row[c] * row[0]
            right[-1 - c] += row[-1 - c] * row[-1]
    together = np.empty((2, _PAIRS), np.float32)
    for c in range(_PAIRS):
        below, above = max(c - _NEIGHBOUR, 0), min(c + _NEIGHBOUR, _PAIRS - 1)
        with_below = (left[c] if c < _NEIGHBOUR else right[below]) / np.sqrt(variance[below])
        together[0, c] = (with_below + right[c] / np.sqrt(variance[above])) / np.sqrt(variance[c])
        together[1, c] = 2 * with_all[c] / np.sqrt(variance[c] * all_variance)
    return swing, variance, together, bursts


@compiled
def _bursts(
    pairs: NDArray, low: NDArray, high: NDArray, share: float, scale: np.float32, row_s: float, out: NDArray
) -> None:
    threshold = np.empty(_PAIRS, np.float32)
    for c in range(_PAIRS):
        threshold[c] = (
            (1 - share) * (low[2 * c] + low[2 * c + 1]) + share * (high[2 * c] + high[2 * c + 1])
        ) * scale
    rows_on, starts, was_on = (
        np.zeros(_PAIRS, np.int32),
        np.zeros(_PAIRS, np.int32),
        np.zeros(_PAIRS, np.int32),
    )
    for t in range(len(pairs)):
        for c in range(pairs.shape[1]):
            on = np.int32(pairs[t, c] > threshold[c])
            rows_on[c] += on
            starts[c] += on & ~was_on[c]
            was_on[c] = on
    for c in range(_PAIRS):
        out[0, c] = 2 * rows_on[c] / len(pairs) - 1
        out[1, c] = np.log((rows_on[c] + 1) / (starts[c] + 1) * row_s / 0.005)


@compiled
def _beats(rhythm: NDArray, variance: NDArray, rates_hz: NDArray, edges: NDArray) -> NDArray:
    """Return the share of the swing in each band of rates, and the strength, rate and travel of the purest line."""
    out, energy = np.zeros((len(edges) + 3, _PAIRS), np.float32), np.empty(rhythm.shape, np.float32)
    for k in range(len(energy)):
        for c in range(energy.shape[1]):
            energy[k, c] = (rhythm[k, c].real ** 2 + rhythm[k, c].imag ** 2) / (
                np.float32(len(energy)) * variance[c]
            )
    for band, first in enumerate(edges):
        for k in range(first, max(first + 1, edges[band + 1]) if band + 1 < len(edges) else len(energy)):
            for c in range(energy.shape[1]):
                out[band, c] += energy[k, c]
        for c in range(energy.shape[1]):
            out[band, c] = np.float32(2) * np.sqrt(out[band, c]) - np.float32(0.6)
    strength, best = np.full(_PAIRS, -1, np.float32), np.ones(_PAIRS, np.int32)
    for k in range(1, len(energy) - 1):
        for c in range(energy.shape[1]):
            line = energy[k - 1, c] + energy[k, c] + energy[k + 1, c]
            best[c] = np.int32(k) if line > strength[c] else best[c]
            strength[c] = line if line > strength[c] else strength[c]
    for c in range(_PAIRS):
        # A sweep reaches one neighbour earlier and the other later.
        turn = rhythm[best[c], max(c - _NEIGHBOUR, 0)] * np.conj(
            rhythm[best[c], min(c + _NEIGHBOUR, _PAIRS - 1)]
        )
        out[-3, c] = 2 * strength[c]
        out[-2, c] = np.log(rates_hz[best[c]] / 40) * np.sqrt(strength[c])
        out[-1, c] = 2 * abs(turn.imag) / (abs(turn) + 1e-12) * np.sqrt(strength[c])
    return out
