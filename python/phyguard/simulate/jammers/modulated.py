"""Another transmitter's continuous signal. Only a site profile tells it from the user's own link."""

from functools import cached_property

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..emission import Emission
from ..modulation import Fsk, Linear, draw_modulation, on_carrier
from .base import Jammer, Tuning
from .tones import NoiseFm


class Modulated(Jammer):
    def samples(self, index: NDArray[np.integer], rate_hz: float) -> NDArray[np.complex64]:
        return on_carrier(self._modulation, self.centre)(index)

    def statistics(self, size: int, rate_hz: float) -> Emission:
        return self._modulation.statistics(size, self.centre)

    @cached_property
    def _modulation(self) -> Linear | Fsk:
        return draw_modulation(np.random.default_rng(self.seed), self.width)


def modulated(rng: Generator, tuning: Tuning) -> Jammer:
    width = rng.uniform(min(0.1, tuning.narrowest_wideband), 0.8)
    return (NoiseFm if width < 0.6 and rng.random() < 0.25 else Modulated)(tuning.place(rng, width), width)
