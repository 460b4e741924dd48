"""A real receiver's faults: filter shape, DC line and hump, image, settling, gain wander, and clipping."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..jamming.window import CELLS, Window
from .emission import SLOT_S, Emission, bin_offsets, from_db, lines, log_uniform, steady


class Receiver:
    def __init__(self, rng: Generator, size: int, dc: float) -> None:
        self._size, self._dc = size, dc
        offset = bin_offsets(size)
        edge, order = (
            (rng.uniform(0.22, 0.4), rng.uniform(3, 12))
            if rng.random() < 0.35
            else (rng.uniform(0.38, 0.56), rng.uniform(4, 40))
        )
        tilt_db = rng.normal(0, 1.5) * offset - rng.exponential(6) * offset**2
        edges = np.full(size, edge)
        if rng.random() < 0.2:  # lopsided, as with a low IF, an LO offset or the flank of an antenna's filter
            edges = np.where(offset * rng.choice([-1, 1]) > 0, rng.uniform(0.2, 0.45), max(edge, 0.4))
            tilt_db, order = tilt_db + rng.normal(0, 5) * offset, min(order, 14)
        ripple_db = rng.exponential(0.15) * np.cos(offset * rng.uniform(8, 250) + rng.uniform(0, 7))
        self.response = 10 ** ((tilt_db + ripple_db) / 10) / (1 + np.abs(offset / edges) ** order) + 1e-5
        hump = (
            rng.integers(2)
            * from_db(rng.uniform(0, 25))
            / (1 + np.abs((offset - dc) / log_uniform(rng, 0.001, 0.008)) ** rng.uniform(1, 2.2))
        )
        # The converter's own noise comes after the filter.
        self._noise = self.response + from_db(rng.uniform(-35, -4)) + hump
        self._dc_power = from_db(rng.uniform(-35, 28)) * (abs(dc) < 0.5)
        if rng.random() < 0.1:  # a flat, clean receiver, as behind a digital down-converter
            self.response, self._noise, self._dc_power = np.ones(size), np.ones(size), 0.0
        self._dc_wander = rng.exponential(0.6)
        self.image = from_db(rng.uniform(-60, -22))
        self._noise_spread = 1 + rng.exponential(0.06) * rng.integers(2)

    @property
    def noise_power(self) -> float:
        return float(np.median(self._noise))

    def own_emissions(self, rng: Generator, start_s: float, slots: int) -> list[Emission]:
        time_s = (start_s + np.arange(slots) * SLOT_S).astype(np.float32)
        wander = np.exp(np.float32(self._dc_wander) * np.sin(time_s * np.float32(log_uniform(rng, 3, 600))))
        dc = lines(self._size, self._dc) * self._dc_power
        return [
            Emission(self._noise[None], steady(1, slots), self._noise_spread),
            Emission(dc, wander[None], spread=0.0, envelope=1.0, carriers=np.array([self._dc])),
        ]

    def receive(self, emission: Emission) -> Emission:
        """Filter a signal from the air, and add its image about DC."""
        shapes = emission.shapes * self.response
        mirrored = np.roll(shapes[:, ::-1], 1 + round(2 * self._dc * self._size), axis=1)
        return replace(emission, shapes=shapes + self.image * mirrored)


def clip_window(window: Window, backoff_db: float) -> Window:
    """Return the window as a converter would give it whose rails lie ``backoff_db`` above its mean power.

    Each row is compressed, and what it loses returns as a third harmonic and as a flat floor.
    """
    power = window.power.mean(axis=1, keepdims=True)
    drive = power / np.float32(power.mean() * from_db(backoff_db))
    kept = 1 / np.sqrt(1 + drive**2)
    distortion = 0.18 * drive**2 / (1 + drive**2)
    harmonic = np.roll(window.power, CELLS // 2, axis=1)[
        :, np.arange(CELLS) * 85 % CELLS
    ]  # 85 × -3 = 1 (mod 256)
    harmonic = np.roll(harmonic, CELLS // 2, axis=1)
    added = distortion * (0.4 * harmonic + 0.6 * power)
    share = window.power / (window.power + added)
    envelope = window.envelope.copy()
    envelope[:, 0] = 1 + (envelope[:, 0] - 1) * (0.25 + 0.75 * kept[:, 0] ** 2)
    envelope[:, 1] *= 0.2 + 0.8 * kept[:, 0] ** 2
    kurtosis = 1 + (window.kurtosis - 1) * share**2
    return replace(window, power=(window.power + added) * kept, kurtosis=kurtosis, envelope=envelope)


def wander_gain(rng: Generator, window: Window) -> Window:
    """Return the window with slow fading of the whole band, or with a step of automatic gain control."""
    position = np.linspace(0, 1, len(window.power), dtype=np.float32)
    if rng.random() < 0.5:
        gain_db = rng.normal(0, 1) * np.sin(position * rng.uniform(1, 25) + rng.uniform(0, 7))
    else:
        gain_db = rng.normal(0, 4) * (position > rng.random())
    return replace(window, power=window.power * (10 ** (gain_db / 10)).astype(np.float32)[:, None])


def settle(rng: Generator, window: Window) -> Window:
    """Return the window as a receiver gives it just after starting or tuning.

    It is nearly silent at first, or its gain creeps to its value, or an offset at DC dies away.
    """
    time_s = (np.arange(len(window.power))[:, None] - np.argmax(window.frames > 0)).clip(0) * window.row_s
    left = np.exp(-time_s / log_uniform(rng, 0.001, 0.03))
    fault = rng.integers(3)
    if fault == 0:
        power = window.power * np.where(left > 0.3, from_db(rng.uniform(-60, -15)), 1)
    elif fault == 1:
        power = window.power * 10 ** (rng.uniform(-25, 10) * left / 10)
    else:
        hump = 1 / (1 + np.square(window.dc_distance / log_uniform(rng, 0.0005, 0.004)))
        power = window.power + left * hump * (window.power.mean() * from_db(rng.uniform(15, 40)))
    return replace(window, power=power.astype(np.float32))


def flutter(rng: Generator, window: Window, depth: float) -> Window:
    """Return the window with a faint rhythm of relative size ``depth`` in every cell.

    Fans, fluorescent lamps and a supply's ripple cause that, so a rhythm alone does not prove a jammer.
    """
    rates_hz = log_uniform(rng, 8, 250) * rng.integers(1, 5, 8)
    in_time = 2 * np.pi * window.row_s * np.outer(np.arange(len(window.power)), rates_hz)
    delays = rng.uniform(-1, 1, (8, 1)) * log_uniform(rng, 0.02, 3)
    in_band = delays * np.arange(CELLS) + 7 * rng.random((8, 1))
    swing = (np.exp(1j * in_time).astype(np.complex64) @ np.exp(1j * in_band).astype(np.complex64)).real
    return replace(window, power=window.power * np.exp(np.float32(depth / 2) * swing))


def digitise(samples: NDArray[np.complex64], bits: int) -> NDArray[np.complex64]:
    """Round samples to ``bits`` and clip them at full scale, in place."""
    steps, values = np.float32(2 ** (bits - 1)), samples.view(np.float32)
    values *= steps
    np.rint(values, out=values).clip(-steps, steps - 1, out=values)
    values *= 1 / steps
    return samples
