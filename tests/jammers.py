"""Jammers of every kind that the manual lists, in IQ. Written apart from the simulator, so that they can test it."""

import numpy as np
import scipy.signal
from air import Added, carrier, jammer, noise, reactive, rotate


def between(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def place(rng, width):
    return rng.uniform(-1, 1) * max(0.47 - width / 2, 0)


def comb(rng, count, rate):
    number = rng.integers(2, 13)
    evenly = place(rng, 0.7) + np.linspace(-0.35, 0.35, number)
    centres = evenly if rng.random() < 0.5 else rng.uniform(-0.45, 0.45, number)
    tones = sum(
        carrier(count, centre) * np.complex64(np.exp(2j * np.pi * rng.random())) for centre in centres
    )
    return Added(tones / np.float32(np.sqrt(number)), np.nan, 0)


def centre_tone(rng, count, rate):
    centre = rng.uniform(-0.008, 0.008)
    return Added(carrier(count, centre), centre, 0)


def barrage(rng, count, rate):
    return Added(noise(rng, count), 0, 1)


def pulses(rng, count, rate):
    """Noise of any width or a carrier, on for 50 µs to 100 ms, at a duty cycle of 0.1 to 0.9."""
    on, duty = between(rng, 50e-6, 0.1) * rate, rng.uniform(0.1, 0.9)
    width = rng.choice([0, rng.uniform(0.05, 0.6), 1])
    centre = place(rng, width) if width else rng.choice([-1, 1]) * rng.uniform(0.03, 0.45)
    gate = np.arange(round(on / duty)) < on
    gate = np.resize(np.roll(gate, rng.integers(min(len(gate), count) - int(on) + 1)), count)
    return Added(
        (noise(rng, count, centre, width) if width else carrier(count, centre)) * gate, centre, width, duty
    )


def free_sweep(rng, count, rate):
    """A sawtooth or triangle up to eight bands wide, from an oscillator that wanders, through the receiver's filter."""
    width, length, over = between(rng, 0.5, 8), min(count, 1 << 19), 10
    period = max(between(rng, 5e-6, 5e-3) * rate, 12 * width, 24) * over
    period = length * over / np.ceil(length * over / period)
    slow = np.repeat(rng.standard_normal((2, length * over // 4096 + 1)), 4096, axis=1)[:, : length * over]
    phase = np.cumsum(1 + 0.002 * slow[0]) / period
    ramp = scipy.signal.sawtooth(2 * np.pi * phase, rng.choice([1, 0.5])) / 2
    samples = scipy.signal.resample_poly(rotate(np.cumsum((width * ramp + 0.003 * slow[1]) / over)), 1, over)
    return Added(np.resize(samples.astype(np.complex64), count), 0, min(width, 1), min(1, 1 / width))


def modulated(rng, count, rate):
    """QPSK or FSK that is wide enough to be ``wideband``."""
    each = int(rng.integers(2, 5))
    symbols = rng.integers(4, size=min(count, 1 << 20) // each)
    if rng.random() < 0.5:
        samples = scipy.signal.resample_poly(1j**symbols, each, 1).astype(np.complex64)
    else:
        samples = rotate(np.cumsum(np.repeat(symbols % 2 - 0.5, each) * 0.7 / each))
    centre = place(rng, 1.3 / each)
    return Added(np.resize(samples, count) * carrier(count, centre), centre, 1 / each)


def _of(kind):
    return lambda rng, count, rate: jammer(rng, kind, count, rate)


EVERY_KIND = {
    "one carrier": ("single_tone", _of("single_tone")),
    "several carriers": ("single_tone", comb),
    "carrier at the centre": ("single_tone", centre_tone),
    "band of noise": ("wideband", _of("wideband")),
    "full-band noise": ("wideband", barrage),
    "QPSK or FSK": ("wideband", modulated),
    "any pulses": ("pulse", pulses),
    "sweep in the band": ("sweep", _of("sweep")),
    "free-running sweep": ("sweep", free_sweep),
    "hopping": ("unknown", _of("hopping")),
    "reactive": ("unknown", None),
}


def draw(rng, kind, background, rate):
    """Return the label and the jammer of one of ``EVERY_KIND``."""
    label, make = EVERY_KIND[kind]
    return label, make(rng, len(background), rate) if make else reactive(rng, background, rate)
