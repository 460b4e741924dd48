"""What the compact network sees of a window's spectrum.

Time is summarised for each frequency, so the network convolves along frequency alone. Every channel is a
ratio, so receiver gain changes nothing unless a site profile is given, and every channel is unchanged by
mirroring the band, so training may flip it.
"""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import compiled
from ..core.units import to_db
from .levels import FLOOR, HIGH, LOW, MEAN, MEDIAN, PEAK, TOP, Levels
from .rhythm import rhythm_features
from .site import SiteProfile
from .window import CELLS, DC_GUARD, Window, cell_offsets

BLIND_CHANNELS, SITE_CHANNELS = 43, 17
CHANNELS = BLIND_CHANNELS + SITE_CHANNELS
CONTEXT = 14
"""The first context value says that there is a spectrum, and the second that there is a site profile."""

_LEVEL_CHANNELS = slice(2, 24)


def spectrum_features(window: Window, levels: Levels, site: SiteProfile | None) -> tuple[NDArray, NDArray]:
    """Return ``CHANNELS`` × cells and ``CONTEXT`` values, all of order 1."""
    features = np.zeros((CHANNELS, CELLS), np.float32)
    features[_LEVEL_CHANNELS] = _level_channels(window, levels)
    paired = features[_LEVEL_CHANNELS.stop : BLIND_CHANNELS]
    paired[:, ::2] = paired[:, 1::2] = rhythm_features(window, levels)
    if site is not None:
        features[BLIND_CHANNELS:] = _site_channels(window, levels, site)
    at_dc, nearest, places = _places(window.fft_size, window.dc_offset_hz / window.rate_hz)
    features[:, at_dc] = features[:, nearest]  # what happens at DC is the receiver's own doing
    features.clip(-4, 4, out=features)
    features[:2] = places
    return features, _context(window, levels, site)


@functools.lru_cache(16)
def _places(fft_size: int, dc: float) -> tuple[NDArray, NDArray, NDArray]:
    """Return the cells at DC, the nearest other cell to each, and the channels that tell where a cell lies."""
    offsets = cell_offsets(fft_size)
    (at_dc,), (outside,) = (
        (np.abs(offsets - dc) <= DC_GUARD).nonzero(),
        (np.abs(offsets - dc) > DC_GUARD).nonzero(),
    )
    nearest = outside[((outside[1:] + outside[:-1]) / 2).searchsorted(at_dc)]
    return at_dc, nearest, np.float32([np.exp(-(((offsets - dc) / 0.025) ** 2)) * 2, np.abs(offsets) * 4 - 1])


def _level_channels(window: Window, levels: Levels) -> NDArray:
    mean = levels.power[MEAN]
    db = to_db(levels.power / np.float32(levels.total))
    share = mean * window.counted * np.float32(2 / (levels.total * CELLS))
    ends = to_db(levels.ends / mean)
    channels = (
        [db[MEAN] / 10, np.tanh(db[MEAN] / 4), _box(share, 3), _box(share, 13)],
        (db[:MEAN] - db[MEAN]) / 10,
        np.tanh((db[TOP] - db[FLOOR]) / 4)[None],
        [(db[row] - np.sort(db[row])[CELLS // 6]) / 15 for row in (MEAN, LOW)],
        ends[:2] / 8,
        ends[2:] / 15,
        np.log(levels.kurtosis + 0.03) / 1.5,
        np.tanh((levels.kurtosis - 1) * 4),
    )
    return np.concatenate(channels)


def _site_channels(window: Window, levels: Levels, site: SiteProfile) -> list[NDArray]:
    db = to_db(levels.power)
    above_usual, above_highest = db - site.typical_db, db - site.highest_db
    usual_total = window.total(site.mean_power)
    excess = np.maximum(levels.power[MEAN] - 10 ** (site.highest_db[MEAN] / 10), 0) / usual_total
    drift = np.sort(above_usual[FLOOR])[CELLS // 4].clip(-3, 3)
    return [
        *(above_usual[[FLOOR, MEDIAN, MEAN]] / 10),
        *(above_highest[[HIGH, PEAK]] / 10),
        *np.tanh((above_highest[[LOW, HIGH, MEAN]] - drift) / 2),
        np.tanh((above_usual[FLOOR] - drift) / 2),
        np.tanh((db[HIGH] - site.highest_db[PEAK]) / 4),
        np.log1p(4 * excess) / 2,
        np.log1p(_box(excess * window.counted, 13) / 20),
        (site.typical_db[MEAN] - to_db(usual_total)) / 10,
        (site.highest_db[PEAK] - site.typical_db[FLOOR]) / 15,
        np.log(site.kurtosis[1] + 0.03) / 1.5,
        *np.tanh(2 * np.log((levels.kurtosis + 0.1) / (site.kurtosis + 0.1))),
    ]


def _context(window: Window, levels: Levels, site: SiteProfile | None) -> NDArray[np.float32]:
    frames, envelope = (np.ascontiguousarray(array, np.float32) for array in (window.frames, window.envelope))
    loudness = window.total(levels.rows)
    peaky, flicker, loud_peaky, loud_flicker, mean_frames, unsteady = _envelope(
        envelope, frames, levels.at, loudness, window.fft_size
    )
    peaky.sort()
    flicker.sort()
    context = [
        1,
        site is not None,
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
        to_db(levels.total / window.total(site.mean_power)) / 10 if site else 0,
    ]
    return np.array(context, np.float32).clip(-4, 4)


@compiled
def _envelope(envelope: NDArray, frames: NDArray, at: NDArray, loudness: NDArray, fft_size: int) -> tuple:
    """Return each row's peakiness and flicker, their means weighted by loudness, the mean count of frames, and the
    loudness's relative spread. Flicker is taken relative to that of white noise."""
    peaky, flicker = np.empty(len(at), np.float32), np.empty(len(at), np.float32)
    total = squares = loud_peaky = loud_flicker = count = 0.0
    for n, t in enumerate(at):
        peaky[n] = np.log(np.float32(max(envelope[t, 0], 1.0) / 2))
        flicker[n] = np.log(np.float32(envelope[t, 1] * fft_size + 0.05)) / 4
        weight = np.float64(loudness[n])
        total, squares, count = total + weight, squares + weight * weight, count + frames[t]
        loud_peaky, loud_flicker = loud_peaky + peaky[n] * weight, loud_flicker + flicker[n] * weight
    spread = np.sqrt(max(squares * len(at) / (total * total) - 1, 0.0))
    return peaky, flicker, loud_peaky / total, loud_flicker / total, count / len(at), spread


def _box(values: NDArray, width: int) -> NDArray:
    return np.correlate(values, np.ones(width, np.float32), "same")
