"""Finds known preambles in samples from coherent channels, and measures the channel on each.

One frequency offset is estimated from all channels together: correcting each on its own would turn their
phases apart.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from ...core.errors import InputError
from ..geometry import phasor
from . import kernels as _kernels
from .wifi import frames as wifi
from .wifi.header import decode_transmitters

LONGEST_PREAMBLE = 65_536


class Frame(NamedTuple):
    start: int
    """The sample at which the preamble begins."""
    csi: NDArray
    """Antennas × subcarriers."""
    transmitter: str | None = None


def _turned_back(samples: NDArray, starts: NDArray, count: int, radians_a_sample: NDArray) -> NDArray:
    """Return frames × channels × ``count`` samples from each start, without each frame's frequency offset."""
    pieces = np.stack([samples[:, start : start + count] for start in starts.tolist()])
    pieces *= phasor(np.outer(-radians_a_sample, np.arange(count)))[:, None]
    return pieces


def _peaks(quality: NDArray, least: float, apart: int) -> Iterator[int]:
    """Yield the indices above ``least`` that are the highest within ``apart`` on either side."""
    high = np.flatnonzero(quality > least)
    for index in high[(quality[high] >= quality[high - 1]) | (high == 0)].tolist():
        first = max(0, index - apart)
        if first + quality[first : index + apart].argmax() == index:
            yield index


class WifiPreamble:
    """The L-STF and L-LTF of 802.11a/g, and of later frames in a 20 MHz channel."""

    has_address = True
    before, after = 160, 480 + wifi.SYMBOL * wifi.HEADER_SYMBOLS
    """The samples that ``find`` needs on either side of a preamble's start."""
    measured = (188, 316)
    """Those of the preamble on which the channel is measured."""
    _WINDOWS = np.r_[0, 64, 128 + wifi.GUARD + wifi.SYMBOL * np.arange(wifi.HEADER_SYMBOLS)]
    _EARLY = 4
    """FFT windows start this far inside the guard interval, for paths that come before the strongest."""

    def __init__(self, rate_hz: float) -> None:
        if not np.isclose(rate_hz, [20e6, 10e6, 5e6]).any():
            raise InputError(
                f"802.11 needs a sample rate equal to its channel width (20, 10 or 5 MS/s), not {rate_hz / 1e6:g} "
                "MS/s: change the rate, resample, or give your own preamble"
            )
        self.offsets_hz = wifi.SUBCARRIERS * rate_hz / 64
        self._transform = phasor(-2 * np.pi * np.outer(np.arange(64) - self._EARLY, wifi.SUBCARRIERS) / 64)
        self._transform *= 52**0.5 / 64
        self._matched = (
            phasor(-2 * np.pi * np.outer(np.arange(64), wifi.SUBCARRIERS) / 64) @ wifi.LONG_TRAINING
        )
        self._matched = (self._matched / np.linalg.norm(self._matched)).astype(np.complex64)

    def _candidates(self, samples: NDArray) -> tuple[NDArray, NDArray]:
        """Return roughly where each L-STF starts, and its frequency offset. It repeats every 16 samples."""
        sums = np.zeros((3, samples.shape[1] // 16), np.float32)
        _kernels.repetition(samples.view(np.float32), sums)
        repeats, quality = np.empty(sums.shape[1] - 8, complex), np.empty(sums.shape[1] - 8)
        _kernels.stf_quality(sums, repeats, quality)
        # A steady tone repeats too, but only an L-STF stops.
        blocks = np.flatnonzero((quality[:-1] > 0.55) & (quality[1:] <= 0.55))
        blocks = blocks[16 * (blocks - 4) + self.after - 64 <= samples.shape[1]]
        recent = repeats[np.maximum(0, blocks[:, None] + np.arange(-5, 1))]
        return 16 * (blocks - 4), np.angle(recent[np.arange(len(blocks)), np.abs(recent).argmax(1)]) / 16

    def find(self, samples: NDArray) -> list[Frame]:
        """Return the frames in channels × samples."""
        rough, coarse = self._candidates(samples)
        if not len(rough):
            return []
        pieces = _turned_back(samples, rough + 96 - self._EARLY, 320 + self._EARLY, coarse)
        match = np.zeros((len(rough), 257), np.float32)
        later = pieces[..., self._EARLY :]
        _kernels.match_power(later.real.copy(), later.imag.copy(), self._matched, match)
        both = np.minimum(match[:, :-64], match[:, 64:])
        at = both.argmax(1)
        pair = np.stack(
            [piece[:, first : first + 128] for piece, first in zip(pieces, at.tolist(), strict=True)]
        )
        pair = pair.reshape(len(pair), -1, 2, 64)
        energy = (pair.real**2 + pair.imag**2).sum((1, 3)).max(1)
        agreement = (pair[:, :, 0].conj() * pair[:, :, 1]).sum((1, 2))
        starts, kept = rough + at - 96, list[int]()
        for row in np.flatnonzero(
            (both.max(1) > 0.15 * energy) & (np.abs(agreement) >= 0.5 * energy)
        ).tolist():
            if not kept or starts[row] - starts[kept[-1]] >= 320:
                kept.append(row)
        if not kept:
            return []
        starts, turn = starts[kept], coarse[kept] + np.angle(agreement[kept]) / 64
        frames = _turned_back(samples, starts + self.measured[0], self._WINDOWS[-1] + 64, turn)
        windows = sliding_window_view(frames, 64, axis=2)[:, :, self._WINDOWS]
        symbols = (windows.reshape(-1, 64) @ self._transform).reshape(*windows.shape[:3], -1)
        csi = (symbols[:, :, 0] + symbols[:, :, 1]) * (wifi.LONG_TRAINING / 2).astype(np.float32)
        noise = (np.abs(symbols[:, :, 0] - symbols[:, :, 1]) ** 2).mean((1, 2)) / 2
        transmitters = decode_transmitters(symbols[:, :, 2:], csi, noise)
        csi *= phasor(-coarse[kept] * at[kept])[:, None, None]  # phase counts from where the search began
        return [Frame(*found) for found in zip(starts.tolist(), csi, transmitters, strict=True)]


class OwnPreamble:
    """Any known sequence. If it is two equal halves, the channel is measured on their mean."""

    has_address = False

    def __init__(self, sequence: ArrayLike, rate_hz: float) -> None:
        from scipy import fft  # slow to import, and 802.11 does without it

        self._fft = fft
        self._sequence = sequence = np.asarray(sequence, np.complex64).ravel()
        count = len(sequence)
        if not 32 <= count <= LONGEST_PREAMBLE or not np.isfinite(sequence).all() or not sequence.any():
            raise InputError(
                f"the preamble has {count} samples: it needs 32 to {LONGEST_PREAMBLE:,}, finite and not all zero"
            )
        self.before, self.after, self.measured = count, 2 * count, (0, count)
        repeated = count % 2 == 0 and np.allclose(
            sequence[: count // 2], sequence[count // 2 :], atol=1e-4 * np.abs(sequence).max()
        )
        self._period = count // 2 if repeated else count
        spectrum = np.fft.fftshift(np.fft.fft(sequence[: self._period]))
        self._used = np.abs(spectrum) ** 2 > 0.1 * np.mean(np.abs(spectrum) ** 2)
        self._spectrum = spectrum[self._used]
        self.offsets_hz = np.fft.fftshift(np.fft.fftfreq(self._period, 1 / rate_hz))[self._used]
        # Each half is matched on its own, so that a frequency offset costs little and shows as a turn.
        halves = sequence[: count // 2 * 2].reshape(2, -1)[: 1 if repeated else 2]
        halves = halves / (np.linalg.norm(halves, axis=1, keepdims=True) + 1e-30)
        self._filters = np.fft.fft(halves, max(1024, 4 << count.bit_length())).conj().astype(np.complex64)

    def _match(self, samples: NDArray) -> tuple[NDArray, NDArray]:
        """Return, for each start, the product of the two halves' matches, and the power of each sample."""
        fft = self._fft
        size, half = self._filters.shape[1], len(self._sequence) // 2
        step, places = size - 2 * half + 1, samples.shape[1] - 2 * half + 1
        turns = np.zeros((-(-places // step), step), np.complex64)
        padded, power = (
            np.zeros(turns.size + 2 * half - 1, np.complex64),
            np.zeros(samples.shape[1], np.float32),
        )
        for channel in samples:
            padded[: len(channel)] = channel
            spectra = fft.fft(sliding_window_view(padded, size)[::step])
            matches = [fft.ifft(spectra * each, overwrite_x=True) for each in self._filters]
            _kernels.add_products(matches[0], matches[-1], half, turns)
            _kernels.add_power(channel, power)
        return turns.ravel()[:places], power

    def find(self, samples: NDArray) -> list[Frame]:
        """Return the frames in channels × samples."""
        count, half = len(self._sequence), len(self._sequence) // 2
        turns, power = self._match(samples)
        quality = np.empty(len(turns), np.float32)
        _kernels.over_energy(turns, power, 2 * half, quality)
        peaks = _peaks(quality, min(0.6, max(0.15, 10 / half)), count)
        starts = np.array([start for start in peaks if start + count <= samples.shape[1]], int)
        if not len(starts):
            return []
        pieces = _turned_back(samples, starts, count, np.angle(turns[starts]) / half)
        spectra = np.fft.fftshift(
            np.fft.fft(pieces.reshape(*pieces.shape[:2], -1, self._period).mean(2)), axes=2
        )
        csi = (spectra[..., self._used] / self._spectrum).astype(np.complex64)
        return [Frame(*found) for found in zip(starts.tolist(), csi, strict=True)]
