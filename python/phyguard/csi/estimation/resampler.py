"""Brings a faster stream down to an 802.11 channel's width. GNU Radio's resampler takes over a core a channel."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from ...core.compiled import compiled_long

_FLAT = 0.42
"""Subcarriers reach 0.41 of the width from the centre. The filter is flat to here, and nothing folds into it."""
_STOP_DB = 60
_LANES = 32
"""Taps come in multiples of this, which the compiler turns into whole vectors."""


@compiled_long
def _filter(parts: NDArray, taps: NDArray, down: int, position: int, out: NDArray) -> None:
    """``parts`` holds I and Q as two rows. ``position`` is that of the first output, in phases of ``taps``."""
    up, length = taps.shape
    first, phase = position // up, position % up
    whole, rest = down // up, down % up
    for n in range(len(out)):
        re = im = np.float32(0)
        at, row = np.uint64(first), np.uint64(phase)  # unsigned, so that no index is checked for its sign
        for k in range(np.uint64(length)):
            re += parts[0, at + np.uint64(k)] * taps[row, k]
            im += parts[1, at + np.uint64(k)] * taps[row, k]
        out[n] = complex(re, im)
        first, phase = first + whole, phase + rest
        if phase >= up:
            first, phase = first + 1, phase - up


class Resampler:
    """A polyphase filter with no delay: output ``n`` lies at input ``n * step``, however the input is cut."""

    def __init__(self, rate_hz: float, width_hz: float, channels: int) -> None:
        self._down, self._up = Fraction(rate_hz / width_hz).limit_denominator(2000).as_integer_ratio()
        self.step, self._channels = self._down / self._up, channels
        needed = (_STOP_DB - 8) / (2.285 * 2 * np.pi * (1 - 2 * _FLAT) / self.step)  # Kaiser's estimate
        self._half = half = math.ceil(needed / _LANES) * _LANES // 2
        away = np.arange(1 - half, half + 1) - np.arange(self._up)[:, None] / self._up
        window = np.i0(0.1102 * (_STOP_DB - 8.7) * np.sqrt(1 - (away / half) ** 2))
        taps = np.sinc(away / self.step) * window
        self._taps = (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)
        self._restart()
        self.flush()  # compiles now, not on the sample path

    def _restart(self) -> None:
        self._kept, self._position = np.zeros((self._channels, 2, self._half - 1), np.float32), 0

    def push(self, channels: list[NDArray]) -> list[NDArray]:
        """Take the next samples of each channel, and return the outputs that they complete."""
        kept = self._kept.shape[2]
        parts = np.empty((self._channels, 2, kept + len(channels[0])), np.float32)
        parts[:, :, :kept] = self._kept
        starts = parts.shape[2] - 2 * self._half + 1
        count = max(0, -((self._position - starts * self._up) // self._down))
        out = np.empty((self._channels, count), np.complex64)
        for planes, channel, row in zip(parts, channels, out, strict=True):
            planes[0, kept:], planes[1, kept:] = channel.real, channel.imag
            _filter(planes, self._taps, self._down, self._position, row)
        used, self._position = divmod(self._position + count * self._down, self._up)
        self._kept = parts[:, :, used:].copy()
        return list(out)

    def flush(self) -> list[NDArray]:
        """End a stretch of contiguous samples, and return its last outputs."""
        last = self.push([np.zeros(self._half, np.complex64)] * self._channels)
        self._restart()
        return last
