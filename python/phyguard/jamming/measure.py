"""Where the interference of a jammed window lies, how much of the time, and how strong it is.

Traffic only ever adds power, so the estimates lean on low quantiles and on the quietest rows.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .band import median
from .levels import LOW, MEAN, MEDIAN, Levels
from .pulses import measure_pulses
from .site import SiteProfile
from .spectra import Spectra, duty_of
from .window import CELLS, Window, cell_offsets


def measure_interference(
    window: Window, levels: Levels, label: str, site: SiteProfile | None
) -> dict[str, float | None]:
    """Return the measurements of the strongest interference of the kind that ``label`` names.

    ``excess_db`` is its power while on over the background's total power. It is None when it covers the whole
    band all the time and no site profile tells what lies beneath.
    """
    spectra = Spectra(window, levels, site)
    band, excess, duty, beneath = (measure_pulses if label == "pulse" else _lasting)(spectra, label)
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
        "excess_db": round(10 * math.log10(jammer / background), 1)
        if jammer > 0 and background > 0
        else None,
    }


def _lasting(spectra: Spectra, label: str) -> tuple[slice, NDArray, float, NDArray]:
    """Return the band, each cell's excess, the duty cycle and the background of anything but pulses."""
    power, usual = spectra.power, spectra.usual
    if label in ("single_tone", "wideband"):
        first, last = spectra.levels.ends[2:] * spectra.scale  # these catch a jammer that starts or stops
        level = np.maximum(power[LOW], np.maximum(first, last))
        base = None if usual is None else usual[LOW]
    elif label == "sweep" and usual is not None:
        # A sweep within the band has the same power in every row, so the quietest rows hold all of it.
        loudness = spectra.levels.loudness
        level = spectra.mean(loudness.argsort()[: len(loudness) * 2 // 5 + 1])
        base = np.minimum(usual[MEDIAN], usual[LOW] * (1 + 0.5 / np.sqrt(spectra.window.frames.max())))
        level = np.maximum(level, base + np.sort(power[MEAN] - usual[MEAN])[CELLS // 8])
    else:
        level, base = power[MEAN], None if usual is None else usual[MEAN]
    # Each cell is free of a slow sweep most of the time, and then shows its own background.
    slow = label == "sweep" and spectra.window.total(power[MEDIAN]) < 0.4
    if base is None and slow:
        usual = np.broadcast_to(power[MEDIAN], power.shape)
        base = power[MEDIAN]
    elif base is None:
        base = np.full(CELLS, np.sort(level)[CELLS // 24])
    band, excess = spectra.band_of(level - base, base, label)
    if band.stop - band.start < CELLS // 8 and label == "sweep" and usual is not None:
        band, excess = spectra.band_of(power[MEAN] - usual[MEAN], usual[MEAN], label)  # it started or stopped

    series = spectra.series(band)
    low, high = np.sort(series)[[len(series) // 10, -1 - len(series) // 8]].tolist()
    on = series > (low + high) / 2
    # Traffic comes and goes too. A gap is the jammer's if it takes away what was measured, for good or in step.
    gaps = high > 2.5 * low and (
        np.count_nonzero(on[1:] != on[:-1]) <= 2 or low < 0.4 * excess[band].mean() or label == "unknown"
    )
    if gaps and not on.all() and on.any():
        beneath = spectra.mean(~on)
        return (
            *spectra.band_of(spectra.mean(on) - beneath, beneath, label),
            duty_of(series, low, high),
            beneath,
        )
    if usual is not None:
        return band, excess, 1.0, usual[MEAN]
    beneath = _beside(power[MEAN], band, spectra.window.counted > 0)
    if label != "sweep":  # what comes and goes under a steady jammer is traffic
        beneath[band] = np.maximum(beneath[band], (power[MEAN] - power[MEDIAN])[band].mean())
    excess = spectra.across_dc(power[MEAN] - beneath)
    if label == "sweep" and (excess[band].sum() < 0.5 * CELLS or band.stop - band.start > 0.92 * CELLS):
        # What was taken for the background is the sweep too: it fills the band.
        return slice(0, CELLS), power[MEAN], 1.0, np.zeros(CELLS)
    return band, excess, 1.0, beneath


def _beside(mean: NDArray, band: slice, known: NDArray[np.bool_]) -> NDArray:
    """Return the spectrum with ``band`` replaced by the level on either side of it."""
    sides = slice(max(0, band.start - 10), max(0, band.start - 2)), slice(band.stop + 2, band.stop + 10)
    levels = [median(mean[side][known[side]]) for side in sides if known[side].any()]
    beside, near = mean.copy(), slice(max(0, band.start - 2), band.stop + 2)
    beside[near] = np.minimum(mean[near], sum(levels) / len(levels)) if levels else 0
    return beside
