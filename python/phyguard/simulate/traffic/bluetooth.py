"""Bluetooth: GFSK at 1 Msymbol/s."""

import numpy as np
from numpy.random import Generator

from ..emission import Emission, bin_offsets, from_db
from ..modulation import Fsk, on_carrier
from .span import Span


class Bluetooth:
    """Packets of one to five 625 µs slots that hop over 79 channels of 1 MHz."""

    def __init__(self, rng: Generator, rate_hz: float, size: int) -> None:
        self._reach = max(1, min(40, round(rate_hz / 1e6)))
        self._gfsk = Fsk(1e6 / rate_hz, 0.32, 0.5)
        self._centres = centres = (np.arange(self._reach) + rng.random()) / self._reach - 0.5
        shapes = np.exp(-np.square((bin_offsets(size) - centres[:, None]) * rate_hz / 4e5)) + 1e-5
        self._shapes = (
            shapes / shapes.mean() * from_db(rng.uniform(-5, 25)) * rng.lognormal(0, 0.5, (self._reach, 1))
        )
        self._length = rng.choice([6, 26, 46])

    def emit(self, rng: Generator, start_s: float, slots: int, load: float) -> Emission:
        step = self._length + 14
        hops = slots // step + 1
        channel = np.where(rng.random(hops) < max(load, 0.1), rng.integers(79, size=hops), -1)
        activity = np.zeros((self._reach, hops, step), np.float32)
        activity[channel == np.arange(self._reach)[:, None], : self._length] = 1
        return Emission(
            self._shapes, activity.reshape(self._reach, -1)[:, :slots], rng.uniform(0.8, 1.5), envelope=1.0
        )

    def render(self, emission: Emission, span: Span) -> None:
        for centre, activity, power in zip(
            self._centres, emission.activity, span.received(emission), strict=True
        ):
            span.add(on_carrier(self._gfsk, centre), activity, power)
