"""One band of one excerpt as samples, and what is measured on them. Rates are in cycles a sample."""

import math
from functools import cached_property

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from ...excerpts import LENGTH
from ..band import median, smoothed

SMOOTH = 32
"""The samples over which the envelope is averaged to tell on from off."""


class Baseband:
    """The samples have a mean power of 1, and are at least twice oversampled unless the band is over half of all.

    Args:
        spectrum: the band's bins.
        filled: the share of the excerpt that holds samples.
        noise: the share of the power that was there before, which is taken for Gaussian.
    """

    def __init__(self, spectrum: NDArray, filled: float, noise: float, excerpt_rate_hz: float) -> None:
        self._spectrum, self._filled, self._excerpt_rate_hz = spectrum, filled, excerpt_rate_hz
        self._size = size = min(1 << (2 * len(spectrum) - 1).bit_length(), LENGTH)
        self.noise, self.rate_hz = noise, excerpt_rate_hz * size / LENGTH
        padded, half = np.zeros(size, np.complex64), len(spectrum) // 2
        padded[size - half :], padded[: len(spectrum) - half] = spectrum[:half], spectrum[half:]
        edge = max(size // 100, 4)
        samples = scipy.fft.ifft(padded, overwrite_x=True)[edge : int(size * filled) - edge]
        power = np.square(samples.real) + np.square(samples.imag)
        scale = np.float32(1 / (power.mean() + 1e-36))
        self.samples, self.power = samples * np.sqrt(scale), power * scale

    def without_lines(self) -> "Baseband":
        limit = 10 * np.median(self._density[self._density > 0])
        clipped = self._spectrum * np.sqrt(limit / np.maximum(self._density, limit))
        return Baseband(clipped, self._filled, self.noise, self._excerpt_rate_hz)

    @cached_property
    def _density(self) -> NDArray:
        density = np.square(self._spectrum.real) + np.square(self._spectrum.imag)
        return density / density.mean()

    @cached_property
    def _on_with_edges(self) -> NDArray[np.bool_]:
        above = np.maximum(smoothed(self.power, round(SMOOTH / (1 - self.noise) ** 2)) - self.noise, 0)
        return above * above.sum() > 0.3 * np.square(above).sum()

    @cached_property
    def on(self) -> NDArray[np.bool_]:
        """The samples at which the signal is on, without its edges."""
        return self._on_with_edges if self.duty == 1 else smoothed(self._on_with_edges, SMOOTH) > 0.99

    @cached_property
    def duty(self) -> float:
        return np.count_nonzero(self._on_with_edges) / len(self.power)

    @cached_property
    def level(self) -> float:
        """The signal's power while on."""
        return max(float(self.power[self.on].mean()) - self.noise, 1e-6)

    @cached_property
    def kurtosis(self) -> float:
        """Its own E|x|⁴ / (E|x|²)² while on: 1 for a constant envelope, up to 1.7 for QAM, and 2 for noise."""
        fourth = float(np.square(self.power[self.on]).mean())
        return (fourth - 4 * self.level * self.noise - 2 * self.noise**2) / self.level**2

    @cached_property
    def width(self) -> float:
        """That of the rectangle which is most like the signal's spectrum."""
        length = max(16, len(self._density) // 1024 * 16)
        coarse = self._density[: len(self._density) // length * length].reshape(-1, length).mean(axis=1)
        above = np.maximum(coarse - self.noise, 0)
        return length * float(above.sum() ** 2 / (np.square(above).sum() + 1e-30)) / self._size

    @cached_property
    def spread(self) -> float:
        """The RMS of the sine of the signal's frequency about its centre, in radians a sample."""
        above = np.maximum(self._density.reshape(-1, 16).mean(axis=1) - self.noise, 0) + 1e-30
        angles = np.float32(2 * np.pi * 16 / self._size) * np.arange(len(above), dtype=np.float32)
        centre = math.atan2((above * np.sin(angles)).sum(), (above * np.cos(angles)).sum())
        return float(np.sqrt(np.sum(above * np.sin(angles - centre) ** 2) / above.sum())) + 1e-6

    @cached_property
    def in_lines(self) -> float:
        """The share of the signal in the strongest 4% of the bins: 0.17 for noise, and 1 for carriers."""
        rest = len(self._density) - len(self._density) // 25 - 1
        above = np.partition(self._density, rest)[rest:] - self.noise
        return float(above.sum()) / (len(self._density) * (1 - self.noise))

    @cached_property
    def lines(self) -> int:
        """How many runs of bins hold most of the signal."""
        ordered = np.sort(self._density)[::-1]
        above = np.cumsum(ordered - self.noise)
        strong = self._density >= ordered[np.argmax(above >= 0.75 * above[-1])]
        return int(np.count_nonzero(strong[1:] & ~strong[:-1]))

    @cached_property
    def turns(self) -> NDArray:
        """Each sample times the conjugate of the one before: its angle is the frequency."""
        return np.append(np.complex64(0), self.samples[1:] * self.samples[:-1].conj())

    @cached_property
    def deviation(self) -> NDArray:
        """Power × frequency about the centre. Unlike the frequency itself, it adds up over signals."""
        return (self.turns * np.exp(np.complex64(-1j * np.angle(self.turns.sum())))).imag


def _power_spectrum(values: NDArray) -> NDArray:
    size = 1 << (len(values) - 1).bit_length()
    spectrum = scipy.fft.rfft(values - values.mean(), size)
    return (np.square(spectrum.real) + np.square(spectrum.imag)) * (2 / (size * len(values)))


def strongest_line(values: NDArray, lowest: float = 0.0) -> tuple[float, float]:
    """Return the power and rate of the strongest line. It may wander by a percent, as a free oscillator does."""
    spectrum = _power_spectrum(values)
    first = max(int(lowest * 2 * len(spectrum)), 3)
    if first >= len(spectrum) - 1:
        return 0.0, 0.0
    peak = first + int(spectrum[first:].argmax())
    reach = 2 + peak // 70
    around = spectrum[max(peak - 6 * reach, 1) : peak + 6 * reach]
    line, near = spectrum[max(peak - reach, 1) : peak + reach + 1], spectrum[peak - 1 : peak + 2]
    centre = peak - 1 + float(np.arange(len(near)) @ near / (near.sum() + 1e-30))
    return float(line.sum() - 1.44 * len(line) * median(around)), centre / (2 * len(spectrum) - 2)


def has_line(values: NDArray, lowest: float, highest: float) -> bool:
    """Whether the spectrum of ``values`` has a line between two rates that noise would give once in 3,000 times."""
    spectrum = _power_spectrum(values)
    length = min(64, len(spectrum) // 4)
    blocks = spectrum[1:].reshape(-1, length)
    usual = np.partition(blocks, length // 2)[:, length // 2]
    usual = np.maximum(usual, np.maximum(np.append(usual[1:], 0), np.append(0, usual[:-1])))
    ratios = (blocks / (usual[:, None] + 1e-4 * float(blocks.mean()) + 1e-30)).ravel()
    ratios = ratios[int(lowest * 2 * len(ratios)) : int(highest * 2 * len(ratios)) + 1]
    return bool(len(ratios) and ratios.max() > 1.44 * (math.log(len(ratios)) + 8))
