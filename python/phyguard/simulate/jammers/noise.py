"""Noise in a band, or across all of it."""

import numpy as np
from numpy.random import Generator

from ..emission import Emission, band, bin_offsets, log_uniform, steady
from .base import Jammer, Tuning


class Noise(Jammer):
    """It has no ``samples`` of its own: a scene shapes it together with the receiver's noise."""

    def statistics(self, size: int, rate_hz: float) -> Emission:
        rng = np.random.default_rng(self.seed)
        shape = band(size, self.centre, self.width, rng.uniform(-80, -18))
        if rng.random() < 0.3 and self.width < 0.9:  # a low-order filter
            away = (bin_offsets(size) - self.centre) / (self.width / 2 + 0.5 / size)
            shape = 1 / (1 + np.abs(away[None]) ** rng.uniform(5, 24))
        return Emission(shape / shape.mean(), steady(1, 0))


def wideband(rng: Generator, tuning: Tuning) -> Jammer:
    least = tuning.narrowest_wideband
    widths = [least * rng.uniform(0.8, 1.1), rng.uniform(least, 0.6), rng.uniform(0.5, 0.85)]
    width = float(rng.choice(widths, p=[0.15, 0.68, 0.17]))
    return Noise(tuning.place(rng, width), width)


def barrage(rng: Generator, tuning: Tuning) -> Jammer:
    return Noise(0.0, 1.0)


def random_bursts(rng: Generator, tuning: Tuning) -> Jammer:
    width = rng.uniform(0.08, 0.7)
    return Noise(
        tuning.place(rng, width),
        width,
        period_s=log_uniform(rng, 5e-4, 5e-3),
        duty=rng.uniform(0.4, 0.95),
        chance=rng.uniform(0.35, 0.7),
        irregularity=rng.uniform(0.3, 1),
    )
