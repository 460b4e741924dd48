"""Carriers: one, a close group, or a comb across the band."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..emission import Emission, lines, log_uniform, steady
from ..modulation import measured, rotate
from .base import Jammer, Tuning, frame_indices
from .noise import Noise


@dataclass(frozen=True)
class Tones(Jammer):
    offsets: tuple[float, ...] = (0.0,)
    """Of each carrier from the centre."""
    powers: tuple[float, ...] = (1.0,)
    """They add up to 1."""

    def samples(self, index: NDArray[np.integer], rate_hz: float) -> NDArray[np.complex64]:
        phases = np.random.default_rng(self.seed).random(len(self.offsets))
        total = np.zeros(index.shape, np.complex64)
        for offset, power, phase in zip(self.offsets, self.powers, phases, strict=True):
            total += rotate((self.centre + offset) * index + phase) * np.float32(math.sqrt(power))
        return total

    def statistics(self, size: int, rate_hz: float) -> Emission:
        powers = np.array(self.powers)
        shape = powers[None] @ lines(size, self.centre + np.array(self.offsets))
        phase_noise = np.random.default_rng(self.seed).exponential(0.01)
        return Emission(shape, steady(1, 0), phase_noise, envelope=2 - float(powers @ powers))


class Subcarriers(Jammer):
    """A group of evenly spaced carriers, as from an OFDM transmitter that repeats one symbol."""

    def samples(self, index: NDArray[np.integer], rate_hz: float) -> NDArray[np.complex64]:
        rng = np.random.default_rng(self.seed)
        tones = int(log_uniform(rng, 2, 37))
        spectrum = np.zeros(max(tones, min(8192, round((tones - 1) / self.width))), complex)
        phases = rng.random(tones) * rng.choice([0, 1, 1, 1])
        spectrum[np.arange(tones) - tones // 2] = np.exp(2j * np.pi * phases)
        period = np.fft.ifft(spectrum, norm="forward").astype(np.complex64) / np.float32(math.sqrt(tones))
        return period[index % len(period)] * rotate((self.centre + (1 - tones % 2) / 2 / len(period)) * index)

    def statistics(self, size: int, rate_hz: float) -> Emission:
        return measured(self.samples(frame_indices(size), rate_hz), randomness=(self.seed % 101 / 100) ** 2)


class NoiseFm(Jammer):
    """A carrier whose frequency follows noise."""

    def samples(self, index: NDArray[np.integer], rate_hz: float) -> NDArray[np.complex64]:
        rng = np.random.default_rng(self.seed)
        hold = max(1, round(log_uniform(rng, 1.5, 12) / self.width))
        steps = rng.uniform(-0.5, 0.5, 4099) * self.width * hold
        turns = np.interp(
            index % (4099 * hold), np.arange(4100) * hold, np.cumsum(np.r_[0, steps - steps.mean()])
        )
        return rotate(self.centre * index + turns)


def single_tone(rng: Generator, tuning: Tuning) -> Jammer:
    waveform = (Tones, Noise, Subcarriers, NoiseFm)[rng.choice(4, p=[0.38, 0.38, 0.16, 0.08])]
    width = 0.0 if waveform is Tones else max(tuning.widest_tone * 1.15 * rng.random(), 0.001)
    return waveform(tuning.place(rng, width), width)


def comb(rng: Generator, tuning: Tuning) -> Jammer:
    count, width = int(log_uniform(rng, 2, 17)), rng.uniform(0.15, 0.92)
    offsets = np.linspace(-0.5, 0.5, count) * width
    if rng.random() < 0.5:
        offsets[1:-1] += rng.uniform(-0.4, 0.4, count - 2) * width / (count - 1)
    powers = rng.lognormal(0, rng.uniform(0, 0.8) * rng.integers(2), count)
    return Tones(tuning.place(rng, width), width, offsets=tuple(offsets), powers=tuple(powers / powers.sum()))
