"""Renders a simulated scene as IQ samples and KPIs, one stretch at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.random import Generator
from numpy.typing import NDArray

from ..core.errors import InputError
from ..jamming.rows import default_fft_size
from ..jamming.window import DC_GUARD
from ..kpi.schema import NAMES, KpiLog
from .emission import SLOT_S, Emission, band, bin_offsets, from_db, normal_rows
from .jammers.base import Jammer
from .jammers.noise import Noise
from .link import Link, Trouble
from .modulation import rotate
from .receiver import digitise
from .site import Site, draw_site
from .traffic.span import PIECE, Span

STRETCH_S = 0.1
_PLANNED_STRETCHES = 20
"""Traffic is drawn for this many stretches at once, so that packets can outlast one."""
_GATE_STEP = 8
"""Jammers switch between groups of this many samples."""
_BLOCK = 256


@dataclass
class Stretch:
    start_s: float
    samples: NDArray[np.complex64]
    kpis: KpiLog

    def kpi_samples(self) -> list[dict[str, float]]:
        """Return the KPIs as a KPI Source sends them."""
        rows = np.column_stack([self.kpis.times_s, self.kpis.values]).tolist()
        return [
            {k: v for k, v in zip(("time", *NAMES), row, strict=True) if not math.isnan(v)} for row in rows
        ]


class Scene:
    """A site and its link. Traffic has the modulation and timing of the real thing, but its data is random.

    Args:
        level_dbfs: the background's mean power. Samples are rounded to ``bits`` and clip at full scale.
    """

    def __init__(self, rng: Generator, site: Site, level_dbfs: float = -40.0, bits: int = 16) -> None:
        self.site, self.load, self.trouble = site, site.load, Trouble()
        self._rng, self._bits = rng, bits
        self.link = Link(rng, site.channel == "wifi", complete=True)
        counted = np.abs(bin_offsets(site.fft_size) - site.dc) > DC_GUARD
        # Rare packets need many seconds to show their mean power.
        usual = (e for _ in range(5) for e in site.emissions(rng, 0.0, round(2 / SLOT_S), site.load))
        self._background = (
            sum(float((e.shapes * counted).mean(axis=1) @ e.activity.mean(axis=1)) for e in usual) / 5
        )
        self._scale = np.float32(np.sqrt(from_db(level_dbfs) / self._background))
        self._count = self._stretches = 0
        self._planned: list[Emission] = []
        self._planned_at, self._planned_load = 0, math.nan

    @classmethod
    def draw(cls, seed: int, channel: str, rate_hz: float, load: float = 0.3, bits: int = 16) -> "Scene":
        """Return a scene with one kind of traffic, and DC in the middle."""
        if seed < 0:
            raise InputError(f"the seed is {seed}: it must be 0 or more")
        rng = np.random.default_rng(seed)
        site = draw_site(rng, channel, rate_hz, default_fft_size(rate_hz), neighbours=False)
        site.load = load
        return cls(rng, site, -40.0 if bits > 8 else -22.0, bits)

    def next(self, jammers: Sequence[Jammer] = ()) -> Stretch:
        """Return the next ``STRETCH_S`` of the scene with these jammers in it."""
        site, rng, first, start_s = self.site, self._rng, self._count, self._stretches * STRETCH_S
        count, slots = (
            round((self._stretches + 1) * STRETCH_S * site.rate_hz) - first,
            round(STRETCH_S / SLOT_S),
        )
        emissions = site.receiver.own_emissions(rng, start_s, slots)
        emissions += [spur.emit(rng, start_s, slots, self.load) for spur in site.spurs]
        switched = []
        for jammer in jammers:
            if (
                isinstance(jammer, Noise) and jammer.duty == 1
            ):  # it costs nothing beside the receiver's own noise
                on = jammer.is_on(start_s + (np.arange(slots) + 0.5) * SLOT_S)
                emissions += [self._noise_of(jammer, on * self._power_of(jammer))] if on.any() else []
            elif jammer.start_s < start_s + STRETCH_S and jammer.end_s > start_s:
                switched.append(jammer)
        samples = self._traffic(first, count)
        self._add_noise(samples, [e for e in emissions if e.carriers is None])
        for jammer in switched:
            self._add_jammer(samples, jammer, first)
        coarse, within = self._carriers([e for e in emissions if e.carriers is not None], first, count)
        for at in range(0, count, PIECE):
            piece = samples[at : at + PIECE]
            piece += (coarse[at // _BLOCK : (at + PIECE) // _BLOCK] @ within).reshape(-1)[: len(piece)]
            piece.view(np.float32)[:] *= self._scale
            digitise(piece, self._bits)
        self._stretches, self._count = self._stretches + 1, first + count
        kpis = self.link.report(rng, start_s, start_s + STRETCH_S, self.load, self.trouble, jammers)
        return Stretch(start_s, samples, kpis)

    def _traffic(self, first: int, count: int) -> NDArray[np.complex64]:
        site, rng = self.site, self._rng
        if self.load != self._planned_load or self._stretches >= self._planned_at + _PLANNED_STRETCHES:
            self._planned_at, self._planned_load = self._stretches, self.load
            start_s, slots = self._stretches * STRETCH_S, round(_PLANNED_STRETCHES * STRETCH_S / SLOT_S)
            self._planned = [source.emit(rng, start_s, slots, self.load) for source in site.traffic]
        samples = np.zeros(count, np.complex64)
        span = Span(samples, first, site.rate_hz, self._planned_at * STRETCH_S, site.receiver.response, rng)
        for source, emission in zip(site.traffic, self._planned, strict=True):
            source.render(emission, span)
        image = np.float32(math.sqrt(site.receiver.image))
        for at in range(0, count if site.traffic else 0, PIECE):
            piece = samples[at : at + PIECE]
            piece += piece.conj() * (
                rotate(2 * site.dc * (first + at + np.arange(len(piece)))) * image if site.dc else image
            )
        return samples

    def _power_of(self, jammer: Jammer) -> np.float32:
        return np.float32(self._background * from_db(jammer.level_db))

    def _noise_of(self, jammer: Noise, activity: NDArray) -> Emission:
        shape = band(self.site.fft_size, jammer.centre, jammer.width)
        return Emission(shape / shape.mean(), activity[None])

    def _add_jammer(self, samples: NDArray[np.complex64], jammer: Jammer, first: int) -> None:
        rate_hz, amplitude = self.site.rate_hz, np.sqrt(self._power_of(jammer))
        noise = None
        if isinstance(jammer, Noise):
            noise = np.zeros_like(samples)
            self._add_noise(noise, [self._noise_of(jammer, np.ones(1, np.float32))])
        for at in range(0, len(samples), PIECE):
            piece = samples[at : at + PIECE]
            index = np.arange(first + at, first + at + len(piece))
            on = jammer.is_on(index[::_GATE_STEP] / rate_hz)
            if on.any():
                sent = jammer.samples(index, rate_hz) if noise is None else noise[at : at + PIECE]
                piece += sent * np.repeat(on * amplitude, _GATE_STEP)[: len(piece)]

    def _add_noise(self, samples: NDArray[np.complex64], emissions: list[Emission]) -> None:
        """Overlap blocks of noise, each with the spectrum that the emissions have at its time."""
        size = self.site.fft_size
        hop = size // 2
        blocks = len(samples) // hop + 2
        shapes = np.fft.ifftshift(np.concatenate([e.shapes for e in emissions]), axes=1).astype(np.float32)
        activity = np.concatenate([e.activity for e in emissions])
        slots = activity.shape[1]
        edges = (
            ((np.arange(blocks + 1) - 0.5) * hop / self.site.rate_hz / SLOT_S).clip(0, slots - 1).astype(int)
        )
        sums = np.add.reduceat(activity, edges, axis=1)[:, :-1]
        gains = (sums / np.maximum(np.diff(edges), 1).astype(np.float32)).T
        # I and Q lie side by side as floats: NumPy would make a real factor of complex numbers complex first.
        halves = np.repeat(shapes / 2, 2, axis=1)
        window = np.repeat(np.sin(np.pi * (np.arange(size) + 0.5) / size).astype(np.float32), 2)
        table = normal_rows(2 * size)
        chosen = self._rng.integers(len(table), size=blocks)
        step = PIECE // size
        for at in range(0, blocks - 1, step):
            noise, scale = table[chosen[at : at + step + 1]], gains[at : at + step + 1] @ halves
            noise *= np.sqrt(scale, out=scale)
            pieces = scipy.fft.ifft(noise.view(np.complex64), norm="ortho", overwrite_x=True).view(np.float32)
            pieces *= window
            piece = samples[at * hop : (at + step) * hop].view(np.float32)
            piece += (pieces[:-1, size:] + pieces[1:, :size]).reshape(-1)[: len(piece)]

    def _carriers(self, emissions: list[Emission], first: int, count: int) -> tuple[NDArray, NDArray]:
        """Return the carriers' phases at each block's start and within a block. Their product is the sum of all."""
        turns = 2j * np.pi * np.concatenate([e.carriers for e in emissions])
        power = np.concatenate([e.activity * e.shapes.mean(axis=1, keepdims=True) for e in emissions])
        starts = np.arange(0, count, _BLOCK)
        coarse = np.exp(np.outer(first + starts, turns)) * np.sqrt(
            power[:, starts * power.shape[1] // count].T
        )
        within = np.exp(np.outer(turns, np.arange(_BLOCK)))
        return coarse.astype(np.complex64), within.astype(np.complex64)
