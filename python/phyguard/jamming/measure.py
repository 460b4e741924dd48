"""Where the interference of a jammed window lies, how much of the time, and how strong it is.

Traffic only ever adds power, so the estimates lean on low quantiles and on the quietest rows.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import compiled
from ..core.units import to_db
from .band import fit_band, median
from .columns import ranked, rhythms
from .levels import LOW, MEAN, MEDIAN, Levels
from .site import SiteProfile
from .window import CELLS, MAX_ROWS, Window, cell_offsets

_PULSE_RATES_HZ = (9, 130)
_FINE = 16 * MAX_ROWS
_TURN = np.exp(-2j * np.pi * np.arange(_FINE) / _FINE)
_CELLS = np.arange(float(CELLS))


class _Air:
    """A window and the site's usual levels. All but ``levels`` is relative to the window's total power."""

    def __init__(self, window: Window, levels: Levels, site: SiteProfile | None) -> None:
        self.window, self.levels, self.scale = window, levels, np.float32(1 / levels.total)
        self.power = levels.power * self.scale
        self.usual = None if site is None else site.typical * self.scale
        (self._known,) = window.counted.nonzero()

    def band_of(self, excess: NDArray, doubt: NDArray, label: str) -> tuple[slice, NDArray]:
        """Return the band, and the excess carried across the cells at DC."""
        excess = self.across_dc(excess)
        return fit_band(excess, self.across_dc(doubt), label), excess

    def across_dc(self, values: NDArray) -> NDArray:
        return np.interp(_CELLS, self._known, values[self._known])

    def series(self, cells: slice | NDArray) -> NDArray:
        """Return the mean power of some cells, row by row. Those at DC count only if there are no others."""
        weights = np.zeros(CELLS, np.float32)
        weights[cells] = 1
        if isinstance(cells, slice) and weights @ self.window.counted:
            weights *= self.window.counted
        return np.einsum("tf,f", self.levels.rows, weights) * (
            self.scale / np.float32(np.count_nonzero(weights))
        )

    def mean(self, rows: NDArray) -> NDArray:
        """Return the mean spectrum of some rows."""
        chosen = self.levels.rows[rows]
        return np.einsum("tf->f", chosen) * (self.scale / np.float32(len(chosen)))

    def lower_third(self, chosen: NDArray[np.bool_]) -> NDArray:
        rows = self.levels.rows.compress(chosen, axis=0)
        return ranked(rows, [len(rows) // 3])[0] * self.scale


def measure_interference(
    window: Window, levels: Levels, label: str, site: SiteProfile | None
) -> dict[str, float | None]:
    """Return the measurements of the strongest interference of the kind that ``label`` names.

    ``excess_db`` is its power while on over the background's total power. It is None when it covers the whole
    band all the time and no site profile tells what lies beneath.
    """
    air = _Air(window, levels, site)
    band, excess, duty, beneath = (_pulsed if label == "pulse" else _lasting)(air, label)
    offsets = cell_offsets(window.fft_size)[band]
    weights = np.maximum(excess[band], 1e-12) if label == "single_tone" else np.ones(len(offsets))
    offset_hz = float(offsets @ weights / weights.sum()) * window.rate_hz
    jammer = excess[max(band.start - 1, 0) : band.stop + 1].sum() / CELLS
    background = float(window.total(beneath))
    return {
        "offset_hz": round(offset_hz),
        "frequency_hz": None if math.isnan(window.frequency_hz) else round(window.frequency_hz + offset_hz),
        "bandwidth_hz": round((band.stop - band.start) / CELLS * window.rate_hz),
        "duty_cycle": round(duty, 2),
        "excess_db": round(float(to_db(jammer / background)), 1) if jammer > 0 and background > 0 else None,
    }


def _lasting(air: _Air, label: str) -> tuple[slice, NDArray, float, NDArray]:
    """Return the band, each cell's excess, the duty cycle and the background of anything but pulses."""
    power, usual = air.power, air.usual
    if label in ("single_tone", "wideband"):
        first, last = air.levels.ends[2:] * air.scale  # these catch a jammer that starts or stops
        level = np.maximum(power[LOW], np.maximum(first, last))
        base = None if usual is None else usual[LOW]
    elif label == "sweep" and usual is not None:
        # A sweep within the band has the same power in every row, so the quietest rows hold all of it.
        loudness = air.window.total(air.levels.rows)
        level = air.mean(loudness.argsort()[: len(loudness) * 2 // 5 + 1])
        base = np.minimum(usual[MEDIAN], usual[LOW] * (1 + 0.5 / np.sqrt(air.window.frames.max())))
        level = np.maximum(level, base + np.sort(power[MEAN] - usual[MEAN])[CELLS // 8])
    else:
        level, base = power[MEAN], None if usual is None else usual[MEAN]
    # Each cell is free of a slow sweep most of the time, and then shows its own background.
    slow = label == "sweep" and air.window.total(power[MEDIAN]) < 0.4
    if base is None and slow:
        usual = np.broadcast_to(power[MEDIAN], power.shape)
        base = power[MEDIAN]
    elif base is None:
        base = np.full(CELLS, np.sort(level)[CELLS // 24])
    band, excess = air.band_of(level - base, base, label)
    if band.stop - band.start < CELLS // 8 and label == "sweep" and usual is not None:
        band, excess = air.band_of(power[MEAN] - usual[MEAN], usual[MEAN], label)  # it started or stopped

    series = air.series(band)
    low, high = np.sort(series)[[len(series) // 10, -1 - len(series) // 8]]
    on = series > (low + high) / 2
    # Traffic comes and goes too. A gap is the jammer's if it takes away what was measured, for good or in step.
    gaps = high > 2.5 * low and (
        np.count_nonzero(on[1:] != on[:-1]) <= 2 or low < 0.4 * excess[band].mean() or label == "unknown"
    )
    if gaps and not on.all() and on.any():
        beneath = air.mean(~on)
        return (
            *air.band_of(air.mean(on) - beneath, beneath, label),
            _duty(series, low, high),
            beneath,
        )
    if usual is not None:
        return band, excess, 1.0, usual[MEAN]
    beneath = _beside(power[MEAN], band, air.window.counted > 0)
    if label != "sweep":  # what comes and goes under a steady jammer is traffic
        beneath[band] = np.maximum(beneath[band], (power[MEAN] - power[MEDIAN])[band].mean())
    excess = air.across_dc(power[MEAN] - beneath)
    if label == "sweep" and (excess[band].sum() < 0.5 * CELLS or band.stop - band.start > 0.92 * CELLS):
        # What was taken for the background is the sweep too: it fills the band.
        return slice(0, CELLS), power[MEAN], 1.0, np.zeros(CELLS)
    return band, excess, 1.0, beneath


def _pulsed(air: _Air, label: str) -> tuple[slice, NDArray, float, NDArray]:
    """Find the purest rhythm that pulses could have, then compare the rows on its beat with those off it."""
    window, at, mean = air.window, air.levels.at, air.power[MEAN]
    swing = _pairs(air.levels.rows, air.levels.power[MEAN])
    np.log(swing, out=swing)
    swing -= np.einsum("tf->f", swing) / np.float32(len(swing))
    new = mean / (mean + 0.3) if air.usual is None else 1 - air.usual[MEAN] / mean
    weight = np.sqrt(np.maximum(new, 0.02) * window.counted)
    weight = np.maximum(weight[::2], weight[1::2])
    purity = _purity(rhythms(swing, at), 1 / (MAX_ROWS * window.row_s))
    rate, pair = divmod(int((purity * weight).argmax()), CELLS // 2)

    alike = purity[rate] * weight > 0.7 * purity[rate, pair] * weight[pair]
    alike[pair] = True
    series = air.series(alike.repeat(2))
    # The beat, to a sixteenth of the transform's resolution.
    turns = _finest_beat(np.einsum("tf,f", swing, alike.astype(np.float32)), at, max(0, 16 * rate - 8))
    beat = np.cos(2 * np.pi * turns)
    ordered = series[beat.argsort()]
    on_beat = ordered[-len(beat) // 7 :]
    low, high = median(ordered[: len(beat) // 4 + 1]), median(on_beat)
    regular = (
        purity[rate, pair] > 0.12
        and high > 1.1 * low
        and np.count_nonzero(on_beat > (low + high) / 2) > 0.75 * len(on_beat)
    )
    if not regular:  # irregular pulses, or ones that start or stop
        low, high = np.sort(series)[[len(series) // 10, -1 - len(series) // 40]]
        beat = np.where(series > (low + high) / 2, 1.0, -1.0)
    on, off = (beat > 0.5) & (series >= low + 0.6 * (high - low)), beat <= max(-0.6, beat.min())
    on[series.argmax()] |= not on.any()
    base = air.lower_third(off)
    band, excess = air.band_of(air.lower_third(on) - base, base, label)
    if regular:  # each phase's median is free of traffic that has another rhythm
        phases = min(25, len(series) // 3)
        each = len(series) // phases
        by_phase = np.sort(series[(turns % 1).argsort()][: each * phases].reshape(phases, each))
        series = (by_phase[:, (each - 1) // 2] + by_phase[:, each // 2]) / 2
    return band, excess, _duty(series, low, high), air.mean(off)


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
def _purity(rhythm: NDArray, apart_hz: float) -> NDArray:
    """Return the share of each column's energy in every two adjacent lines, at the rates that pulses can have."""
    energy, total = np.empty(rhythm.shape, np.float32), np.full(rhythm.shape[1], 1e-9, np.float32)
    for k in range(len(rhythm)):
        for c in range(len(total)):
            energy[k, c] = rhythm[k, c].real ** 2 + rhythm[k, c].imag ** 2
            total[c] += energy[k, c]
    for k in range(len(rhythm) - 1):
        possible = np.float32((k + 1) * apart_hz >= _PULSE_RATES_HZ[0] and k * apart_hz <= _PULSE_RATES_HZ[1])
        line, above = energy[k], energy[k + 1]
        for c in range(len(total)):
            line[c] = (line[c] + above[c]) / total[c] * possible
    return energy[:-1]


@compiled
def _finest_beat(swing: NDArray, at: NDArray, lowest: int) -> NDArray:
    """Return the phase in turns, at each row, of the strongest of 33 rates from ``lowest`` / ``_FINE`` turns a row."""
    lines = np.zeros(min(33, _FINE // 2 + 1 - lowest), np.complex128)
    for t in range(len(swing)):
        for k in range(len(lines)):
            lines[k] += swing[t] * _TURN[at[t] * (lowest + k) % _FINE]
    best = 0
    for k in range(len(lines)):
        best = k if abs(lines[k]) > abs(lines[best]) else best
    turns = np.empty(len(at))
    for t in range(len(at)):
        turns[t] = (lowest + best) / _FINE * at[t] + math.atan2(lines[best].imag, lines[best].real) / (
            2 * np.pi
        )
    return turns


def _duty(series: NDArray, low: float, high: float) -> float:
    return float(((series - low) / (high - low + 1e-12) * 1.4 - 0.2).clip(0, 1).mean())


def _beside(mean: NDArray, band: slice, known: NDArray[np.bool_]) -> NDArray:
    """Return the spectrum with ``band`` replaced by the level on either side of it."""
    sides = slice(max(0, band.start - 10), max(0, band.start - 2)), slice(band.stop + 2, band.stop + 10)
    levels = [median(mean[side][known[side]]) for side in sides if known[side].any()]
    beside, near = mean.copy(), slice(max(0, band.start - 2), band.stop + 2)
    beside[near] = np.minimum(mean[near], sum(levels) / len(levels)) if levels else 0
    return beside
