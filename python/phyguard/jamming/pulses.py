"""Measures pulses: finds the purest rhythm that they could have, and compares the rows on its beat with the rest."""

import math

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import compiled
from .band import median
from .columns import rhythms, weigh_columns, weigh_rows
from .levels import MEAN
from .spectra import Spectra, duty_of
from .window import CELLS, MAX_ROWS

_RATES_HZ = (9, 130)
_FINE = 16 * MAX_ROWS
_TURN = np.exp(-2j * np.pi * np.arange(_FINE) / _FINE)


def measure_pulses(spectra: Spectra, label: str) -> tuple[slice, NDArray, float, NDArray]:
    """Return the band, each cell's excess, the duty cycle and the background."""
    window, at, mean = spectra.window, spectra.levels.at, spectra.power[MEAN]
    swing = _pairs(spectra.levels.rows, spectra.levels.power[MEAN])
    np.log(swing, out=swing)
    swing -= weigh_rows(np.full(len(swing), 1 / len(swing), np.float32), swing)
    new = mean / (mean + 0.3) if spectra.usual is None else 1 - spectra.usual[MEAN] / mean
    rate, purity, alike = _purest(rhythms(swing, at), 1 / (MAX_ROWS * window.row_s), new, window.counted)
    series = spectra.series(alike.repeat(2) > 0)
    turns, beat = _finest_beat(weigh_columns(swing, alike), at, max(0, 16 * rate - 8))
    ordered = series[beat.argsort()]
    on_beat = ordered[-len(beat) // 7 :]
    low, high = median(ordered[: len(beat) // 4 + 1]), median(on_beat)
    regular = (
        purity > 0.12
        and high > 1.1 * low
        and np.count_nonzero(on_beat > (low + high) / 2) > 0.75 * len(on_beat)
    )
    if not regular:  # irregular pulses, or ones that start or stop
        low, high = np.sort(series)[[len(series) // 10, -1 - len(series) // 40]].tolist()
        beat = np.where(series > (low + high) / 2, 1.0, -1.0)
    on, off = _on_and_off(series, beat, low + 0.6 * (high - low))
    base = spectra.lower_third(off)
    band, excess = spectra.band_of(spectra.lower_third(on) - base, base, label)
    if regular:  # each phase's median is free of traffic that has another rhythm
        phases = min(25, len(series) // 3)
        each = len(series) // phases
        by_phase = np.sort(series[turns.argsort()][: each * phases].reshape(phases, each))
        series = (by_phase[:, (each - 1) // 2] + by_phase[:, each // 2]) / 2
    return band, excess, duty_of(series, low, high), spectra.mean(off)


@compiled
def _pairs(rows: NDArray, mean: NDArray) -> NDArray:
    """Return the power of each pair of cells over its mean, plus a tenth so that silence does not dominate."""
    pairs = np.empty((len(rows), CELLS // 2), np.float32)
    for t in range(len(rows)):
        for c in range(pairs.shape[1]):
            pairs[t, c] = (rows[t, 2 * c] + rows[t, 2 * c + 1]) / (
                mean[2 * c] + mean[2 * c + 1]
            ) + np.float32(0.1)
    return pairs


@compiled
def _purest(rhythm: NDArray, apart_hz: float, new: NDArray, counted: NDArray) -> tuple[int, float, NDArray]:
    """Return the line of the purest rhythm, its purity, and 1 for each pair of cells that has it nearly as pure.

    Purity is the share of a pair's energy in two adjacent lines. Pairs count by how ``new`` their power is.
    """
    energy, total = np.empty(rhythm.shape, np.float32), np.full(rhythm.shape[1], 1e-9, np.float32)
    for k in range(len(rhythm)):
        for c in range(len(total)):
            energy[k, c] = rhythm[k, c].real ** 2 + rhythm[k, c].imag ** 2
            total[c] += energy[k, c]
    weight, peak, line = np.zeros_like(total), np.zeros_like(total), np.zeros(len(total), np.int32)
    for c in range(len(new)):
        weight[c // 2] = max(weight[c // 2], np.sqrt(max(new[c], 0.02) * counted[c]) / total[c // 2])
    for k in range(len(rhythm) - 1):
        possible = (k + 1) * apart_hz >= _RATES_HZ[0] and k * apart_hz <= _RATES_HZ[1]
        for c in range(len(total) if possible else 0):
            score = (energy[k, c] + energy[k + 1, c]) * weight[c]
            line[c] = np.int32(k) if score > peak[c] else line[c]
            peak[c] = score if score > peak[c] else peak[c]
    pair, alike = 0, np.zeros_like(total)
    for c in range(len(total)):
        pair = c if peak[c] > peak[pair] else pair
    k = line[pair]
    for c in range(len(total)):
        alike[c] = c == pair or (energy[k, c] + energy[k + 1, c]) * weight[c] > 0.7 * peak[pair]
    return k, (energy[k, pair] + energy[k + 1, pair]) / total[pair], alike


@compiled
def _finest_beat(swing: NDArray, at: NDArray, lowest: int) -> tuple[NDArray, NDArray]:
    """Return each row's phase in turns, and its cosine, at the strongest of 33 rates from ``lowest`` / ``_FINE``."""
    best, strongest = lowest, 0j
    for rate in range(lowest, min(lowest + 33, _FINE // 2 + 1)):
        re = im = 0.0
        for t in range(len(swing)):
            turn = _TURN[np.uint64(at[t] * rate) % np.uint64(_FINE)]
            re, im = re + swing[t] * turn.real, im + swing[t] * turn.imag
        if abs(complex(re, im)) > abs(strongest):
            best, strongest = rate, complex(re, im)
    turns, beat, phase = np.empty(len(at)), np.empty(len(at)), math.atan2(strongest.imag, strongest.real)
    for t in range(len(at)):
        turns[t] = (best / _FINE * at[t] + phase / (2 * np.pi)) % 1
        beat[t] = np.cos(2 * np.pi * turns[t])
    return turns, beat


@compiled
def _on_and_off(series: NDArray, beat: NDArray, least: float) -> tuple[NDArray, NDArray]:
    """Return the rows that are surely in a pulse, and those that are surely not. Neither is empty."""
    on, off = np.empty(len(series), np.bool_), np.empty(len(series), np.bool_)
    loudest, lowest, any_on = 0, 1.0, False
    for t in range(len(series)):
        on[t] = beat[t] > 0.5 and series[t] >= least
        loudest, lowest, any_on = (
            t if series[t] > series[loudest] else loudest,
            min(lowest, beat[t]),
            any_on | on[t],
        )
    on[loudest] |= not any_on
    for t in range(len(series)):
        off[t] = beat[t] <= max(-0.6, lowest)
    return on, off
