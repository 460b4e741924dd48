"""KPI samples on their way to a window."""

import numpy as np
from numpy.typing import NDArray

from ..core.tail import Tail
from .schema import NAMES

WIDTH = 1 + len(NAMES)
"""A sample is its time, then the values of ``NAMES``."""


class TimedSamples(Tail):
    """Keeps samples in order of time, and of arrival where times are equal."""

    def __init__(self) -> None:
        super().__init__((np.float64, WIDTH))

    def add(self, samples: NDArray) -> None:
        self.extend(len(samples))[:] = samples
        times_s = self.items[-len(samples) - 1 :, 0]
        if (times_s[1:] < times_s[:-1]).any():
            later = self.items[self.items[: -len(samples), 0].searchsorted(times_s.min()) :]
            later[:] = later[later[:, 0].argsort(kind="stable")]

    def take(self, until_s: float) -> NDArray:
        """Remove and return the samples up to a time."""
        taken = self.items[: self.items[:, 0].searchsorted(until_s, "right")].copy()
        self.drop(len(taken))
        return taken

    def thin(self, before_s: float) -> None:
        """Of the samples before a time, keep only those that hold the last value of some KPI."""
        old = self.items[: self.items[:, 0].searchsorted(before_s)]
        if len(old) > 4 * WIDTH:
            kept = old[np.unique(len(old) - 1 - np.isnan(old[::-1]).argmin(axis=0))]
            old[-len(kept) :] = kept
            self.drop(len(old) - len(kept))
