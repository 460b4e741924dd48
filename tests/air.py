"""Real recordings, looped, with jammers added in IQ. Written apart from the simulator, so that it can test it."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
import scipy.signal
from gnuradio.phyguard.jamming.rows import default_fft_size
from gnuradio.phyguard.jamming.synchronizer import Synchronizer
from gnuradio.phyguard.jamming.waterfall import Waterfall
from gnuradio.phyguard.recordings.iq import open_recording
from support import SHARED_DATA

RECORDINGS = (
    *("wifi_11n", "lte_fdd", "lte_tdd", "noise_rtlsdr", "nr_n78_idle", "gnss_l1_spurs"),
    *("lte_beside_carriers", "nbiot_uplink"),
)
KINDS = ("single_tone", "pulse", "wideband", "sweep")


def noise(rng, count, centre=0.0, width=1.0):
    """Noise of power 1 in a band. It repeats after 2**20 samples."""
    size = min(1 << 20, 1 << int(count - 1).bit_length())
    inside = np.flatnonzero(np.abs(np.fft.fftfreq(size) - centre) <= max(width / 2, 1 / size))
    spectrum = np.zeros(size, np.complex64)
    spectrum[inside] = rng.standard_normal(2 * len(inside), np.float32).view(np.complex64)
    return np.resize(scipy.fft.ifft(spectrum, norm="forward") / np.float32(np.sqrt(2 * len(inside))), count)


def rotate(turns):
    angle = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)
    return np.cos(angle) + np.complex64(1j) * np.sin(angle)


def carrier(count, centre):
    return np.outer(
        rotate(centre * 4096 * np.arange(count // 4096 + 1)), rotate(centre * np.arange(4096))
    ).ravel()[:count]


def chirp(count, centre, width, period):
    """A sawtooth sweep with a continuous phase. It is silent while outside the band."""
    frequency = centre + width * (np.arange(period) / period - 0.5)
    one = rotate(np.cumsum(frequency)) * (np.abs(frequency) <= 0.5)
    return np.outer(rotate(frequency.sum() * np.arange(count // period + 1)), one).ravel()[:count]


@dataclass
class Added:
    samples: np.ndarray
    """Of power 1 while on."""
    centre: float
    width: float
    duty: float = 1.0


def jammer(rng, kind, count, rate):
    """A random jammer of one of ``KINDS``, or of two families that no model is trained on."""
    narrow, wide = min(400e3 / rate, 0.04), min(2e6 / rate, 0.2)
    width = {
        "single_tone": rng.choice([0, rng.uniform(0.1, 1) * narrow]),
        "pulse": rng.choice([rng.uniform(0.02, 0.15), rng.uniform(0.15, 0.5)]),
        "wideband": rng.uniform(wide, 0.6),
        "sweep": rng.uniform(0.2, 0.9),
        "hopping": rng.uniform(0.3, 0.9),
    }[kind]
    centre = rng.choice([-1, 1]) * rng.uniform(0.03, max(0.031, 0.45 - width / 2))
    if kind == "sweep":
        period = max(16, round(rate * np.exp(rng.uniform(np.log(5e-6), np.log(0.05)))))
        return Added(chirp(count, centre, width, period), centre, width)
    if kind == "hopping":
        dwell = round(rate * np.exp(rng.uniform(np.log(5e-4), np.log(0.03))))
        hops = centre + width * rng.uniform(-0.5, 0.5, (count // dwell + 1, 1))
        shifts = rotate(hops * np.arange(dwell)).ravel()[:count]
        return Added(
            shifts * noise(rng, count, 0, rng.uniform(0.005, 0.05)) if rng.random() < 0.6 else shifts,
            centre,
            width,
        )
    samples = noise(rng, count, centre, width) if width else carrier(count, centre)
    if kind != "pulse":
        return Added(samples, centre, width)
    on, duty = rng.uniform(0.005, 0.02) * rate, rng.uniform(0.2, 0.6)
    gate = np.arange(round(on / duty)) < on
    return Added(samples * np.resize(np.roll(gate, rng.integers(len(gate))), count), centre, width, duty)


def reactive(rng, background, rate):
    """Noise that follows each loud 100 µs of the background, 50 µs late."""
    step = round(100e-6 * rate)
    power = np.square(np.abs(background[: len(background) // step * step])).reshape(-1, step).mean(axis=1)
    gate = np.roll(
        np.resize(np.repeat(power > np.quantile(power, rng.uniform(0.5, 0.85)), step), len(background)),
        step // 2,
    )
    width = rng.uniform(0.1, 0.6)
    centre = rng.choice([-1, 1]) * rng.uniform(0.03, 0.45 - width / 2)
    return Added(noise(rng, len(background), centre, width) * gate, centre, width)


class RealBackground:
    """One recording, or one ``half`` (0 or 1) of it, as an endless background."""

    def __init__(self, name, half=None):
        recording = open_recording(SHARED_DATA / "iq" / name)
        self.name, self.rate, self.samples = name, recording.rate_hz, recording.read()
        if half is not None:
            self.samples = np.array_split(self.samples, 2)[half]
        self.power, self.distinct_s = power_outside_dc(self.samples), len(self.samples) / self.rate

    def looped(self, rng, seconds=0.5):
        return np.resize(np.roll(self.samples, rng.integers(len(self.samples))), round(seconds * self.rate))

    def with_gaps(self, rng, seconds=0.5):
        """The recording cut into packets, with idle time between them. Returns it with its own power."""
        count, load = round(seconds * self.rate), rng.uniform(0.05, 0.8)
        out, at, on = noise(rng, count) * np.float32(np.sqrt(self.power * 1e-3)), 0, 0
        while at < count:
            length = min(round(rng.uniform(1e-4, 2e-3) * self.rate), count - at)
            first = rng.integers(len(self.samples) - length)
            out[at : at + length] += self.samples[first : first + length]
            at, on = at + length + round(rng.exponential(1e-3 * (1 / load - 1)) * self.rate), on + length
        return out, self.power * (on / count + 1e-3)

    def background(self, rng, seconds=0.5, gaps=False):
        return self.with_gaps(rng, seconds) if gaps else (self.looped(rng, seconds), self.power)


def power_outside_dc(samples):
    frequency, density = scipy.signal.welch(samples, nperseg=2048, detrend=False, return_onesided=False)
    return float(density[np.abs(frequency) > 0.01].sum() / len(density))


def at_level(added, background_power, level_db):
    return added.samples * np.float32(np.sqrt(background_power * 10 ** (level_db / 10)))


def windows(samples, rate, fft_size=None, hop_s=None):
    """The windows that the flowgraph would make of these samples."""
    waterfall, synchronizer = Waterfall(rate, fft_size or default_fft_size(rate)), Synchronizer(hop_s=hop_s)
    pieces = (samples[at : at + (1 << 20)] for at in range(0, len(samples), 1 << 20))
    return [window for piece in pieces for window in synchronizer.push(waterfall.push(piece))]
