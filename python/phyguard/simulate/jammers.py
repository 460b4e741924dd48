"""Jammers: what they are, and how to draw one."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ..core.errors import InputError
from ..csi.geometry import phasor
from ..models.labels import KINDS
from .emission import log_uniform

DC_CLEARANCE = 0.027
"""Narrow jammers are drawn at least this share of the band from DC, where receivers have spurs of their own."""
_MOST_LEVEL_DB = 100


@dataclass(frozen=True)
class Jammer:
    """Frequencies are shares of the band, and times are seconds of the stream."""

    label: str
    waveform: str
    """``noise``, ``carrier``, ``subcarriers`` (several carriers), ``fm`` (noise of constant envelope) or ``chirp``."""
    centre: float
    width: float
    level_db: float
    """Power while on, over the background's total power."""
    period_s: float = math.inf
    """Of the pulses or of the sweep."""
    duty: float = 1.0
    irregularity: float = 0.0
    """How much the period varies: 0 for not at all, about 1 for random bursts."""
    triangle: bool = False
    """The sweep runs back instead of jumping."""
    start_s: float = -math.inf
    end_s: float = math.inf
    seed: int = 0

    def cycles(self, time_s: NDArray) -> NDArray:
        """Return how many periods have passed. Irregularity bends this clock smoothly."""
        cycles = time_s / self.period_s + self.seed % 997 / 997
        if self.irregularity:
            turn = 2 * np.pi * cycles
            cycles = cycles + self.irregularity * (
                0.28 * np.sin(0.211 * turn) + 0.2 * np.sin(0.437 * turn + 1)
            )
        return cycles

    def is_on(self, time_s: NDArray) -> NDArray[np.bool_]:
        on = (time_s >= self.start_s) & (time_s < self.end_s)
        return on & (self.cycles(time_s) % 1 < self.duty) if self.duty < 1 else on

    def samples(self, index: NDArray[np.integer], rate_hz: float) -> NDArray[np.complex64]:
        """Return these samples of any waveform but ``noise``: ungated, of power 1 while inside the band."""
        rng = np.random.default_rng(self.seed)
        turns, inside = self.centre * index, None
        if self.waveform == "subcarriers":
            # One period of the group, repeated.
            tones = int(log_uniform(rng, 2, 37))
            spectrum = np.zeros(max(tones, min(8192, round((tones - 1) / self.width))), complex)
            spectrum[np.arange(tones) - tones // 2] = np.exp(
                2j * np.pi * rng.random(tones) * rng.choice([0, 1, 1, 1])
            )
            group = np.fft.ifft(spectrum, norm="forward").astype(np.complex64) / np.float32(math.sqrt(tones))
            return group[index % len(group)] * _rotate(turns + (1 - tones % 2) / 2 / len(group) * index)
        if self.waveform == "fm":
            hold = max(1, round(log_uniform(rng, 1.5, 12) / self.width))
            steps = rng.uniform(-0.5, 0.5, 4099) * self.width * hold
            turns += np.interp(
                index % (4099 * hold), np.arange(4100) * hold, np.cumsum(np.r_[0, steps - steps.mean()])
            )
        elif self.waveform == "chirp":
            cycles = index / (rate_hz * self.period_s) + self.seed % 997 / 997
            whole = np.floor(cycles)
            part, direction = cycles - whole, 1 - 2 * (self.seed % 2)
            if self.triangle:
                position, area = 0.5 - np.abs(2 * part - 1), (part - 0.5) * (0.5 - np.abs(part - 0.5))
            else:
                position, area = part - 0.5, part * (part - 1) / 2
            turns += direction * self.width * rate_hz * self.period_s * area
            if self.irregularity:  # an oscillator that does not come back to the same phase
                turns += (rng.random(1009) * self.irregularity)[whole.astype(int) % 1009]
            inside = np.abs(self.centre + direction * self.width * position) < 0.5
        return _rotate(turns) if inside is None else _rotate(turns) * inside


def _rotate(turns: NDArray) -> NDArray[np.complex64]:
    return phasor((turns - np.floor(turns)).astype(np.float32) * np.float32(2 * np.pi))


def check_level(level_db: float) -> None:
    if not abs(level_db) <= _MOST_LEVEL_DB:
        raise InputError(f"the jammer's level is {level_db:g} dB: give -{_MOST_LEVEL_DB} to {_MOST_LEVEL_DB}")


def tone_limit(rate_hz: float) -> float:
    """The widest ``single_tone``, as a share of the band."""
    return min(400e3 / rate_hz, 0.04)


def wideband_limit(rate_hz: float) -> float:
    """The narrowest ``wideband``, as a share of the band."""
    return min(2e6 / rate_hz, 0.2)


def place(rng: Generator, width: float, dc: float, clearance: float = DC_CLEARANCE) -> float:
    """Return a centre at which ``width`` fits in the band, clear of DC."""
    if width > 0.92:
        return 0.0
    reach = max(0.04, (0.98 - width) / 2)
    while True:
        centre = 0.0 if rng.random() < 0.1 else rng.uniform(-reach, reach) * rng.choice([1, 1, 0.3])
        # A wide, steady block in the middle of the band is what a busy cell looks like.
        if abs(centre - dc) + max(0, width / 2 - 0.02) >= clearance and (
            width < 0.42 or abs(centre) >= DC_CLEARANCE
        ):
            return centre


def draw_jammer(
    rng: Generator, label: str, rate_hz: float, level_db: float, dc: float = 0.0, with_site: bool = False
) -> Jammer:
    """Return a random jammer of a class. Only a site profile reveals whole-band noise, or what is ``unknown``."""
    narrow, wide = tone_limit(rate_hz), wideband_limit(rate_hz)
    jammer = Jammer(label, "noise", 0.0, 0.0, level_db, seed=int(rng.integers(2**31)))
    if label == "single_tone":
        waveform = str(rng.choice(["carrier", "noise", "subcarriers", "fm"], p=[0.35, 0.35, 0.2, 0.1]))
        width = 0.0 if waveform == "carrier" else max(narrow * 1.15 * rng.random(), 0.001)
        jammer = replace(jammer, waveform=waveform, width=width)
    elif label == "wideband":
        width = float(
            rng.choice(
                [wide * rng.uniform(0.8, 1.1), rng.uniform(wide, 0.6), rng.uniform(0.5, 0.85)],
                p=[0.15, 0.65, 0.2],
            )
        )
        if with_site and level_db > -1 and rng.random() < 0.3:
            width = 1.0
        jammer = replace(
            jammer, width=width, waveform="fm" if width < 0.6 and rng.random() < 0.05 else "noise"
        )
    elif label == "pulse":
        waveform = str(rng.choice(["noise", "carrier", "subcarriers"], p=[0.75, 0.13, 0.12]))
        width = {
            "noise": log_uniform(rng, 0.01, 0.85),
            "carrier": 0.0,
            "subcarriers": log_uniform(rng, 0.01, 0.2),
        }[waveform]
        on_s, duty = log_uniform(rng, 0.0047, 0.021), rng.uniform(0.18, 0.62)
        jammer = replace(
            jammer,
            waveform=waveform,
            width=1.0 if waveform == "noise" and rng.random() < 0.07 else width,
            period_s=on_s / duty,
            duty=duty,
            irregularity=rng.uniform(0, 0.7) * (rng.random() < 0.15),
        )
    elif label == "sweep":
        jammer = replace(
            jammer,
            waveform="chirp",
            width=float(rng.choice([rng.uniform(0.05, 0.92), 1.0, rng.uniform(1, 4)], p=[0.6, 0.2, 0.2])),
            period_s=log_uniform(rng, max(3e-6, 12 / rate_hz), 0.08),
            triangle=rng.random() < 0.25,
            irregularity=rng.random() * (rng.random() < 0.3),
        )
    elif rng.random() < 0.4:  # unknown: a comb of carriers
        jammer = replace(jammer, waveform="subcarriers", width=rng.uniform(0.25, 0.9))
    else:  # unknown: bursts too short to be pulses
        jammer = replace(
            jammer,
            width=log_uniform(rng, 0.02, 1.2),
            period_s=log_uniform(rng, 5e-4, 5e-3),
            duty=rng.uniform(0.15, 0.6),
            irregularity=rng.uniform(0.3, 1.2),
        )
    if label == "sweep" and rng.random() < 0.15:
        return jammer  # nothing benign looks like a sweep, even in the middle of the band
    return replace(jammer, centre=place(rng, jammer.width, dc, 0.018 if with_site else DC_CLEARANCE))


def typical_jammer(label: str, rate_hz: float, level_db: float) -> Jammer:
    """Return one fixed example of a class, for demonstrations."""
    check_level(level_db)
    examples = {
        "single_tone": Jammer(label, "noise", 0.11, tone_limit(rate_hz) / 2, level_db),
        "pulse": Jammer(label, "noise", -0.16, 0.08, level_db, period_s=0.03, duty=0.35),
        "wideband": Jammer(label, "noise", 0.17, 0.3, level_db),
        "sweep": Jammer(label, "chirp", -0.08, 0.6, level_db, period_s=0.023),
    }
    if label not in examples:
        raise InputError(f"there is no jammer {label!r}: choose from {', '.join(KINDS)}")
    return examples[label]
