"""Remote controls and sensors."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..emission import (
    SLOT_S,
    Emission,
    bursts,
    from_db,
    lines,
    log_uniform,
    splatter,
    steady,
)
from ..modulation import Fsk, on_carrier, rotate
from .span import Span


class Remote:
    """Sends a packet several times over, then rests. It keys its carrier in pulses of two widths, or shifts it."""

    def __init__(self, rng: Generator, rate_hz: float, size: int) -> None:
        self._centre = rng.uniform(-0.45, 0.45) * rng.choice([1, 0.2])
        self._bit_slots = 3 * round(log_uniform(rng, 1, 14))
        self._packet_s = log_uniform(rng, 0.004, 0.06)
        self._fsk: Fsk | None = None
        if rng.random() < 0.4:
            symbol_rate = min(log_uniform(rng, 2e3, 1e5) / rate_hz, 0.05)
            index = min(log_uniform(rng, 0.5, 12), 0.15 / symbol_rate)
            self._fsk = Fsk(symbol_rate, index, float(rng.choice([0.5, 1, 4])), int(rng.integers(2**31)))
            self._signal = self._fsk.statistics(size, self._centre)
        else:
            self._packet_s = min(self._bit_slots * SLOT_S * rng.integers(24, 80), 0.15)
            shapes = np.vstack([lines(size, self._centre), splatter(size, self._centre, 0, rate_hz)])
            self._signal = Emission(shapes, steady(2, 0), spread=np.array([[0.0], [1.0]]), envelope=1.0)
        self._signal.shapes *= from_db(rng.uniform(-3, 38))
        self._gap_s = log_uniform(rng, 0.003, 0.04)
        self._repeats = rng.integers(1, 3 if self._fsk else 12)

    def emit(self, rng: Generator, start_s: float, slots: int, load: float) -> Emission:
        span_s, step_s = slots * SLOT_S, self._packet_s + self._gap_s
        train_s = step_s * self._repeats
        rests_s = rng.exponential(0.06 / (load + 0.1), int(span_s / train_s) + 3)
        trains = np.cumsum(train_s + rests_s) - (train_s + rests_s[0]) * rng.uniform(1, 2)
        on = bursts(
            slots, np.add.outer(trains, np.arange(self._repeats) * step_s).ravel(), self._packet_s
        ).clip(0, 1)
        if self._fsk:
            return replace(self._signal, activity=on[None])
        widths = rng.integers(1, 3, (slots // self._bit_slots + 1, 1)) * (self._bit_slots // 3)
        on *= (np.arange(self._bit_slots) < widths).ravel()[:slots]
        return replace(self._signal, activity=np.stack([on, np.abs(np.diff(on, prepend=on[0]))]))

    def render(self, emission: Emission, span: Span) -> None:
        waveform = (
            on_carrier(self._fsk, self._centre) if self._fsk else lambda index: rotate(self._centre * index)
        )
        span.add(waveform, emission.activity[0], span.received(emission)[0])
