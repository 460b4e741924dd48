"""Steady lines."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..emission import Emission, band, lines, steady


class Carriers:
    """Steady lines: spurs, or with ``width`` narrow neighbours such as GSM beacons."""

    def __init__(self, size: int, centres: NDArray, powers: NDArray, width: float = 0.0) -> None:
        self._centres, self._width = centres, width
        self._shapes = (band(size, centres, width, -25) if width else lines(size, centres)) * powers[:, None]

    def emit(self, rng: Generator, start_s: float, slots: int, load: float) -> Emission:
        activity = steady(len(self._shapes), slots)
        if self._width:
            # Their power control steps from one TDMA slot to the next.
            steps = rng.lognormal(0, rng.exponential(0.25), (len(activity), 8)).clip(0, 2).astype(np.float32)
            return Emission(self._shapes, steps[:, np.arange(slots) * 13 // 120 % 8], envelope=1.0)
        return Emission(self._shapes, activity, spread=0.0, envelope=1.0, carriers=self._centres)
