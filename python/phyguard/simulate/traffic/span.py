"""The run of samples that a source is asked for, and the steps that sources share in making them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..emission import SLOT_S, Emission, bin_offsets

PIECE = 1 << 16
"""Samples are worked on this many at a time, which stay in the CPU's cache."""

Waveform = Callable[[NDArray[np.int64]], NDArray[np.complex64]]
"""Gives the samples with these indices in the stream, at power 1."""


@dataclass(frozen=True)
class Span:
    samples: NDArray[np.complex64]
    """Sources add to these."""
    first: int
    """The index of the first in the stream."""
    rate_hz: float
    planned_s: float
    """When the first slot of the emissions starts."""
    response: NDArray
    """The receiver's gain in power for each FFT bin."""
    rng: Generator

    def sample_at(self, time_s: NDArray) -> NDArray[np.int64]:
        """Return where in ``samples`` these times after ``planned_s`` lie."""
        return np.rint((self.planned_s + time_s) * self.rate_hz).astype(np.int64) - self.first

    def runs(self, activity: NDArray) -> Iterator[tuple[int, int, float]]:
        """Yield the start, end and gain of each run of ``samples`` in which a part is on at one gain."""
        starts = np.flatnonzero(np.diff(activity, prepend=-1))
        edges = self.sample_at(np.append(starts, len(activity)) * SLOT_S).clip(0, len(self.samples))
        for k in np.flatnonzero((activity[starts] > 1e-6) & (np.diff(edges) > 0)):
            yield edges[k], edges[k + 1], activity[starts[k]]

    def received(self, emission: Emission) -> NDArray:
        """Return each part's power behind the receiver's filter."""
        return (emission.shapes * self.response).mean(axis=1)

    def add(self, waveform: Waveform, activity: NDArray, power: float, longest: int = PIECE) -> None:
        """Add a waveform wherever its part is on, asking for at most ``longest`` samples at a time."""
        for start, end, gain in self.runs(activity):
            for at in range(start, end, longest):
                piece = self.samples[at : min(at + longest, end)]
                index = np.arange(self.first + at, self.first + at + len(piece))
                piece += waveform(index) * np.float32(math.sqrt(power * gain))


def at_bins(shape: NDArray, size: int) -> NDArray[np.float32]:
    """Return a curve over the band at the bins of an FFT of another size, in the FFT's order."""
    return np.interp(np.fft.fftfreq(size), bin_offsets(len(shape)), shape).astype(np.float32)
