"""What the compact network sees of a window's spectrum.

Time is summarised for each frequency, so the network convolves along frequency alone. Every channel is a
ratio, so receiver gain changes nothing unless a site profile is given, and every channel is unchanged by
mirroring the band, so training may flip it.
"""

import functools
import math
from collections import namedtuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.compiled import compiled
from ...core.units import to_db
from ..levels import FLOOR, HIGH, LOW, MEAN, MEDIAN, PEAK, TOP, Levels
from ..site import SiteProfile
from ..window import CELLS, DC_GUARD, Window, cell_offsets
from .rhythm import RHYTHM_NAMES, rhythm_features

_QUANTILES = ("floor", "low", "median", "upper", "high", "top", "peak")
CHANNEL_NAMES = (
    # Where the cell lies.
    *("near_dc", "from_centre"),
    # Its mean power: against the band's, the same with small differences magnified, and as a share of the band's.
    *("level", "level_sign", "share_of_3_cells", "share_of_13_cells"),
    # Its quantiles over time against its mean, and how far apart they lie.
    *(f"{quantile}_over_mean" for quantile in _QUANTILES),
    "range",
    # Against the band's quietest cells.
    *("mean_over_band_floor", "low_over_band_floor"),
    # The mean and the least of the first and last fifth of the window, which show a start or a stop.
    *("first_mean", "last_mean", "first_least", "last_least"),
    *("kurtosis", "loud_kurtosis", "kurtosis_sign", "loud_kurtosis_sign"),
    *RHYTHM_NAMES,
    # From here on, zeros without a site profile. Against its typical levels, and against its highest.
    *(
        "floor_over_typical",
        "median_over_typical",
        "mean_over_typical",
        "high_over_highest",
        "peak_over_highest",
    ),
    # Likewise, less the gain's drift and with small differences magnified.
    *("low_exceeds", "high_exceeds", "mean_exceeds", "floor_exceeds", "high_exceeds_peak"),
    # Power above the highest mean.
    *("excess", "excess_of_13_cells"),
    # The profile itself, and the kurtosis against it.
    *("usual_level", "usual_range", "usual_kurtosis", "kurtosis_change", "loud_kurtosis_change"),
)
"""In the order in which every stored model takes them."""
CHANNELS = len(CHANNEL_NAMES)
_Channels = namedtuple("_Channels", CHANNEL_NAMES)  # type: ignore[misc]
_AT: Any = _Channels._make(range(CHANNELS))
CONTEXT = 14
"""The first context value says that there is a spectrum, and the second that there is a site profile."""


def spectrum_features(window: Window, levels: Levels, site: SiteProfile | None) -> tuple[NDArray, NDArray]:
    """Return ``CHANNELS`` × cells and ``CONTEXT`` values, all of order 1."""
    features = np.zeros((CHANNELS, CELLS), np.float32)
    db, share = to_db(levels.power), levels.power[MEAN] * window.counted / np.float32(levels.total * CELLS)
    floors_db = np.sort(db[MEAN])[CELLS // 6], np.sort(db[LOW])[CELLS // 6]
    ends_db = to_db(levels.ends / levels.power[MEAN])
    _level_channels(features, db, 10 * math.log10(levels.total), floors_db, share, ends_db, levels.kurtosis)
    usual_total = float(window.total(site.mean_power)) if site else levels.total
    if site:
        drift_db = min(max(float(np.sort(db[FLOOR] - site.typical_db[FLOOR])[CELLS // 4]), -3.0), 3.0)
        excess = np.maximum(levels.power[MEAN] - site.highest[MEAN], 0) / np.float32(usual_total)
        now, usual = (db, levels.kurtosis), (site.typical_db, site.highest_db, site.kurtosis)
        _site_channels(
            features,
            *now,
            *usual,
            10 * math.log10(usual_total),
            drift_db,
            excess,
            window.counted,
        )
    _finish(
        features,
        rhythm_features(window, levels),
        *_places(window.fft_size, window.dc_offset_hz / window.rate_hz),
    )
    return features, _context(window, levels, site is not None, usual_total)


@functools.lru_cache(16)
def _places(fft_size: int, dc: float) -> tuple[NDArray, NDArray, NDArray]:
    """Return the cells at DC, the nearest other cell to each, and the channels that tell where a cell lies."""
    offsets = cell_offsets(fft_size)
    (at_dc,), (outside,) = (
        (np.abs(offsets - dc) <= DC_GUARD).nonzero(),
        (np.abs(offsets - dc) > DC_GUARD).nonzero(),
    )
    nearest = outside[((outside[1:] + outside[:-1]) / 2).searchsorted(at_dc)]
    places = [np.exp(-(((offsets - dc) / 0.025) ** 2)) * 2, np.abs(offsets) * 4 - 1]
    return at_dc, nearest, np.array(places, np.float32)


@compiled
def _finish(features: NDArray, rhythm: NDArray, at_dc: NDArray, nearest: NDArray, places: NDArray) -> None:
    for k in range(len(rhythm)):
        row = features[_AT.swing + k]
        for c in range(rhythm.shape[1]):
            row[2 * c] = row[2 * c + 1] = rhythm[k, c]
    for k in range(len(features)):
        row = features[k]
        for n in range(len(at_dc)):  # what happens at DC is the receiver's own doing
            row[at_dc[n]] = row[nearest[n]]
        for c in range(len(row)):
            row[c] = places[k, c] if k < len(places) else min(max(row[c], np.float32(-4)), np.float32(4))


@compiled
def _level_channels(
    out: NDArray,
    db: NDArray,
    total_db: float,
    floors_db: tuple,
    share: NDArray,
    ends_db: NDArray,
    kurtosis: NDArray,
) -> None:
    for c in range(CELLS):
        mean_db = db[MEAN, c]
        out[_AT.level, c] = (mean_db - total_db) / 10
        out[_AT.level_sign, c] = _tanh((mean_db - total_db) / 4)
        out[_AT.share_of_3_cells, c] = 2 * _around(share, c, 1)
        out[_AT.share_of_13_cells, c] = 2 * _around(share, c, 6)
        for quantile in range(MEAN):
            out[_AT.floor_over_mean + quantile, c] = (db[quantile, c] - mean_db) / 10
        out[_AT.range, c] = _tanh((db[TOP, c] - db[FLOOR, c]) / 4)
        out[_AT.mean_over_band_floor, c] = (mean_db - floors_db[0]) / 15
        out[_AT.low_over_band_floor, c] = (db[LOW, c] - floors_db[1]) / 15
        for k in range(2):
            out[_AT.first_mean + k, c] = ends_db[k, c] / 8
            out[_AT.first_least + k, c] = ends_db[2 + k, c] / 15
            out[_AT.kurtosis + k, c] = _log(kurtosis[k, c] + 0.03) / 1.5
            out[_AT.kurtosis_sign + k, c] = _tanh((kurtosis[k, c] - 1) * 4)


@compiled
def _site_channels(
    out: NDArray,
    db: NDArray,
    kurtosis: NDArray,
    usual_db: NDArray,
    highest_db: NDArray,
    usual_kurtosis: NDArray,
    usual_total_db: float,
    drift_db: float,
    excess: NDArray,
    counted: NDArray,
) -> None:
    counted_excess = np.empty_like(excess)
    for c in range(CELLS):
        counted_excess[c] = excess[c] * counted[c]
    for c in range(CELLS):
        for k, level in enumerate((FLOOR, MEDIAN, MEAN)):
            out[_AT.floor_over_typical + k, c] = (db[level, c] - usual_db[level, c]) / 10
        for k, level in enumerate((HIGH, PEAK)):
            out[_AT.high_over_highest + k, c] = (db[level, c] - highest_db[level, c]) / 10
        for k, level in enumerate((LOW, HIGH, MEAN)):
            out[_AT.low_exceeds + k, c] = _tanh((db[level, c] - highest_db[level, c] - drift_db) / 2)
        out[_AT.floor_exceeds, c] = _tanh((db[FLOOR, c] - usual_db[FLOOR, c] - drift_db) / 2)
        out[_AT.high_exceeds_peak, c] = _tanh((db[HIGH, c] - highest_db[PEAK, c]) / 4)
        out[_AT.excess, c] = _log(1 + 4 * excess[c]) / 2
        out[_AT.excess_of_13_cells, c] = _log(1 + _around(counted_excess, c, 6) / 20)
        out[_AT.usual_level, c] = (usual_db[MEAN, c] - usual_total_db) / 10
        out[_AT.usual_range, c] = (highest_db[PEAK, c] - usual_db[FLOOR, c]) / 15
        out[_AT.usual_kurtosis, c] = _log(usual_kurtosis[1, c] + 0.03) / 1.5
        for k in range(2):
            out[_AT.kurtosis_change + k, c] = _tanh(
                2 * _log((kurtosis[k, c] + 0.1) / (usual_kurtosis[k, c] + 0.1))
            )


def _context(window: Window, levels: Levels, has_site: bool, usual_total: float) -> NDArray[np.float32]:
    frames, envelope = (np.ascontiguousarray(array, np.float32) for array in (window.frames, window.envelope))
    peaky, flicker, loud_peaky, loud_flicker, mean_frames, unsteady = _envelope(
        envelope, frames, levels.at, levels.loudness, window.fft_size
    )
    peaky.sort()
    flicker.sort()
    context = [
        1,
        has_site,
        math.log10(window.rate_hz / 8e6),
        math.log(mean_frames / 16) / 2,
        math.log2(window.fft_size / 512),
        math.log(len(peaky) / len(frames)) / 2,
        peaky[len(peaky) // 8] * 2,
        peaky[len(peaky) // 2] * 2,
        loud_peaky,
        math.tanh(6 * loud_peaky),
        flicker[len(flicker) // 2],
        loud_flicker,
        math.log(unsteady + 0.01) / 2 + 1,
        math.log10(levels.total / usual_total),
    ]
    return np.array(context, np.float32).clip(-4, 4)


@compiled
def _envelope(envelope: NDArray, frames: NDArray, at: NDArray, loudness: NDArray, fft_size: int) -> tuple:
    """Return each row's peakiness and flicker, their means weighted by loudness, the mean count of frames, and the
    loudness's relative spread. Flicker is taken relative to that of white noise."""
    peaky, flicker = np.empty(len(at), np.float32), np.empty(len(at), np.float32)
    total = squares = loud_peaky = loud_flicker = count = 0.0
    for n, t in enumerate(at):
        peaky[n] = _log(max(envelope[t, 0], 1.0) / 2)
        flicker[n] = _log(envelope[t, 1] * fft_size + 0.05) / 4
        weight: Any = np.float64(loudness[n])
        total, squares, count = total + weight, squares + weight * weight, count + frames[t]
        loud_peaky, loud_flicker = loud_peaky + peaky[n] * weight, loud_flicker + flicker[n] * weight
    spread = np.sqrt(max(squares * len(at) / (total * total) - 1, 0.0))
    return peaky, flicker, loud_peaky / total, loud_flicker / total, count / len(at), spread


@compiled
def _around(values: NDArray, cell: int, reach: int) -> float:
    total = 0.0
    for near in range(max(0, cell - reach), min(cell + reach + 1, CELLS)):
        total += values[near]
    return total


@compiled
def _log(value: float) -> np.float32:
    return np.log(np.float32(value))


@compiled
def _tanh(value: float | np.floating) -> np.float32:
    return np.float32(1) - np.float32(2) / (
        np.exp(np.float32(2 * value)) + np.float32(1)
    )  # faster than libm's
