"""Finds data: a symbol rate, shifts of frequency, keying, or the prefix of any OFDM."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from ..band import runs, smoothed
from .baseband import SMOOTH, Baseband, has_line


def keying(band: Baseband) -> NDArray:
    """Return the samples at which the envelope switches, if it is either on or off and switches several times."""
    amplitude = np.sqrt(np.maximum(smoothed(band.power, 3) - band.noise, 0))
    squares = np.square(amplitude)
    top = float((squares * amplitude).sum() / squares.sum())
    high, low = amplitude > 0.7 * top, amplitude < 0.3 * top
    (sure,) = (high | low).nonzero()
    edges = sure[1:][high[sure[1:]] != high[sure[:-1]]]
    two_levels = len(sure) > len(high) - 0.45 * np.count_nonzero(high) and low.mean() > 0.08
    if two_levels and len(edges) >= 5 and band.power[high].var() < (0.15 + 2 * band.noise / top**2) * top**4:
        return edges
    return edges[:0]


def is_graded(band: Baseband) -> bool:
    """Whether the envelope dwells between its lowest level and its highest, as that of a burst does not."""
    amplitude = np.sqrt(smoothed(band.power, 5))
    return bool(np.mean(np.abs(amplitude / amplitude.max() - 0.5) < 0.3) > 0.25)


def decorrelation(band: Baseband) -> tuple[int, NDArray] | None:
    """Return the lag at which a constant envelope loses its phase, and its turns over that lag. None for a carrier."""
    lag = 2
    while (
        lag <= len(band.samples) // 6 and np.count_nonzero(both := band.on[lag:] & band.on[:-lag]) >= SMOOTH
    ):
        turns = (band.samples[lag:] * band.samples[:-lag].conj())[both]
        if abs(mean := turns.mean()) < 0.72 * band.level:
            return lag, np.angle(turns * np.complex64(mean).conj())
        lag += (lag + 1) // 2
    return None


def is_shift_keyed(band: Baseband, lag: int, turns: NDArray) -> bool:
    """FSK dwells on a few frequencies, where those of noise or speech have a Gaussian's kurtosis of 3.

    Under noise the two look alike, and FSK has the benefit of the doubt.
    """
    squares = np.square(turns)
    kurtosis = float(np.mean(squares**2) / np.mean(squares) ** 2) - min(5 * band.noise, 0.9)
    reversals = _reversals(lag, turns)  # a carrier that wanders has few, and no sharp ones
    return kurtosis < (2.2 if reversals >= 10 else 1.3 - min(4 * band.noise, 0.7)) or (
        reversals >= 10 and _dips(band, 0.1 / lag, 0.5)
    )


def is_in_packets(band: Baseband) -> bool:
    """Whether bursts of a constant envelope change their frequency more often than a sweep that passes by."""
    if band.duty > 0.9 or band.kurtosis > 1.5 or not (lost := decorrelation(band)):
        return False
    return _reversals(*lost) > 10 * len(runs(band.on)) and is_shift_keyed(band, *lost)


def _reversals(lag: int, turns: NDArray) -> int:
    above = smoothed(turns, lag) > 0
    return int(np.count_nonzero(above[1:] != above[:-1]))


def has_symbol_rate(band: Baseband) -> bool:
    """The envelope of PSK and QAM dips between symbols, whose rate is about the bandwidth."""
    if band.kurtosis > (
        2.1 if band.noise < 0.05 else 1.8
    ):  # else they may be the symbols of what was there before
        return False
    lowest = max(
        min(0.65 * band.width, 1 - 1.2 * band.width), 0.02
    )  # a rate above half the sample rate folds
    return _dips(band, lowest, 1.4 * band.width)


def _dips(band: Baseband, lowest: float, highest: float) -> bool:
    return has_line((band.power - band.power[band.on].mean()) * band.on, lowest, highest)


def has_prefix(band: Baseband) -> bool:
    """OFDM of any size. An echo correlates at one lag too, but not once a symbol."""
    samples = band.samples
    if len(samples) < 256:
        return False
    density = np.square(np.abs(scipy.fft.fft(samples, 1 << (len(samples) - 1).bit_length())))
    lags = np.abs(scipy.fft.rfft(np.minimum(density, 5 * np.square(density).sum() / density.sum())))
    lags = lags[: len(samples) // 4]
    peaks = np.maximum(lags[12:] - smoothed(lags, 23)[12:], 0)
    for lag in 12 + np.argpartition(peaks, -2)[-2:]:
        if max(0.045, 0.3 * band.noise) < lags[lag] / lags[0] < 0.5 and peaks[lag - 12] > 3.5 * np.median(
            lags
        ):
            product = samples[lag:] * samples[:-lag].conj()
            if has_line((product * product.sum().conj()).real, 0.65 / lag, 0.99 / lag):
                return True
    return False
