"""Bursts of no particular standard."""

import numpy as np
from numpy.random import Generator

from ..emission import SLOT_S, Emission, band, bin_offsets, bursts, from_db, log_uniform
from ..modulation import Fsk, Linear, on_carrier
from .span import Span


class NarrowBursts:
    """Irregular bursts on a few neighbouring channels, as from NB-IoT or ZigBee devices."""

    def __init__(self, rng: Generator, rate_hz: float, size: int) -> None:
        span = min(0.45, log_uniform(rng, 1.5e5, 4e6) / rate_hz)
        centre = rng.uniform(-0.5, 0.5) * (1 - span) * rng.integers(2)
        skirt_db = rng.uniform(-35, -8)
        widths = span / rng.choice([1, 2, 4, 12, 12, 48], 6)
        centres = centre + rng.uniform(-0.5, 0.5, 6) * (span - widths)
        self._channels = list(zip(centres, widths, strict=True))
        parts = [band(size, at, width, skirt_db)[0] for at, width in self._channels]
        self._shapes = np.array(parts) * from_db(rng.uniform(-5, 40))
        self._length_s = log_uniform(rng, 6e-4, 0.035)
        self._spread, self._envelope = rng.uniform(0.3, 2), rng.uniform(1, 2)

    def emit(self, rng: Generator, start_s: float, slots: int, load: float) -> Emission:
        span_s = slots * SLOT_S
        count = rng.poisson(span_s * (0.02 + 0.3 * load) / self._length_s * rng.lognormal(0, 0.4))
        starts = rng.uniform(-0.02, span_s, count)
        lengths = np.minimum(self._length_s * rng.lognormal(0, 0.7, count), 0.07)
        gains, part = rng.lognormal(0, 0.9, count), rng.choice(6, count, p=rng.dirichlet(np.ones(6)))
        activity = np.array(
            [bursts(slots, starts[part == k], lengths[part == k], gains[part == k]) for k in range(6)]
        )
        return Emission(self._shapes, activity, self._spread, envelope=self._envelope)

    def render(self, emission: Emission, span: Span) -> None:
        """Send MSK if the envelope is to be steady, and otherwise QPSK."""
        for part, (centre, width) in enumerate(self._channels):
            modulation = Fsk(width, seed=part) if self._envelope < 1.3 else Linear(width / 1.2, seed=part)
            span.add(on_carrier(modulation, centre), emission.activity[part], span.received(emission)[part])


class PeriodicBursts:
    """Bursts on a fixed rhythm, too sparse to be a jammer's pulses: beacons, paging, radar.

    ``power`` is theirs while on. A ``click`` is one slot long, and spreads from ``centre`` over the whole band.
    """

    def __init__(self, rng: Generator, size: int, power: float, centre: float, click: bool = False) -> None:
        self._period_s = float(
            rng.choice([0.004615, 0.005, 0.01, 0.02, 0.02, 0.04, 0.08, log_uniform(rng, 0.004, 0.16)])
        )
        self._length_s = SLOT_S if click else min(log_uniform(rng, SLOT_S, 0.003), 0.06 * self._period_s)
        self._phase_s = rng.uniform(0, self._period_s)
        if click:
            shape = 1 / (1 + np.square((bin_offsets(size)[None] - centre) / log_uniform(rng, 0.002, 0.3)))
        else:
            shape = band(size, centre, log_uniform(rng, 0.01, 0.5), rng.uniform(-45, -15))
        self._shapes = shape / shape.mean() * power
        self._kept = rng.choice([1, 1, rng.uniform(0.5, 1)])

    def emit(self, rng: Generator, start_s: float, slots: int, load: float) -> Emission:
        starts = np.arange((self._phase_s - start_s) % self._period_s, slots * SLOT_S, self._period_s)
        return Emission(
            self._shapes, bursts(slots, starts[rng.random(len(starts)) < self._kept], self._length_s)[None]
        )
