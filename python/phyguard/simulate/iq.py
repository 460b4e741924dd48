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
from .jammers import Jammer
from .link import Link, Trouble
from .receiver import digitise
from .site import Site, draw_site

STRETCH_S = 0.1
PIECE = 1 << 16
"""Samples are worked on this many at a time, which stay in the CPU's cache."""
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
    """A site and its link. Traffic is noise with the spectrum and timing of the real thing, not decodable frames.

    Args:
        level_dbfs: the background's mean power. Samples are rounded to ``bits`` and clip at full scale.
    """

    def __init__(self, rng: Generator, site: Site, level_dbfs: float = -40.0, bits: int = 16) -> None:
        self.site, self.load, self.trouble = site, site.load, Trouble()
        self._rng, self._bits = rng, bits
        self.link = Link(rng, site.channel == "wifi", complete=True)
        counted = np.abs(bin_offsets(site.fft_size) - site.dc) > DC_GUARD
        usual = site.emissions(rng, 0.0, round(2 / SLOT_S), site.load)
        self._background = sum(
            float((e.shapes * counted).mean(axis=1) @ e.activity.mean(axis=1)) for e in usual
        )
        self._scale = np.float32(np.sqrt(from_db(level_dbfs) / self._background))
        self._count = self._stretches = 0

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
        site, first, start_s = self.site, self._count, self._stretches * STRETCH_S
        self._stretches += 1
        self._count = round(self._stretches * STRETCH_S * site.rate_hz)
        count, slots = self._count - first, round(STRETCH_S / SLOT_S)
        slot_s = start_s + (np.arange(slots) + 0.5) * SLOT_S
        emissions = site.emissions(self._rng, start_s, slots, self.load)
        waves = []
        for jammer in jammers:
            if jammer.start_s > slot_s[-1] or jammer.end_s <= slot_s[0]:
                continue
            power = (jammer.is_on(slot_s) * self._background * from_db(jammer.level_db)).astype(np.float32)
            if not power.any():
                continue
            if jammer.waveform == "noise":
                shape = band(site.fft_size, jammer.centre, jammer.width)
                emissions.append(Emission(shape / shape.mean(), power[None]))
            else:
                waves.append((jammer, power))
        samples = self._shaped_noise([e for e in emissions if e.carriers is None], count)
        coarse, within = self._carriers([e for e in emissions if e.carriers is not None], first, count)
        for at in range(0, count, PIECE):
            piece = samples[at : at + PIECE]
            piece += (coarse[at // _BLOCK : (at + PIECE) // _BLOCK] @ within).reshape(-1)[: len(piece)]
            for jammer, power in waves:
                index = np.arange(at, at + len(piece))
                piece += jammer.samples(first + index, site.rate_hz) * np.sqrt(power)[index * slots // count]
            piece.view(np.float32)[:] *= self._scale
            digitise(piece, self._bits)
        kpis = self.link.report(self._rng, start_s, start_s + STRETCH_S, self.load, self.trouble, jammers)
        return Stretch(start_s, samples, kpis)

    def _shaped_noise(self, emissions: list[Emission], count: int) -> NDArray[np.complex64]:
        """Overlap blocks of noise, each with the spectrum that the emissions have at its time."""
        size = self.site.fft_size
        hop = size // 2
        blocks = count // hop + 2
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
        out, step = np.empty((blocks - 1, size), np.float32), PIECE // size
        for at in range(0, blocks - 1, step):
            noise, scale = table[chosen[at : at + step + 1]], gains[at : at + step + 1] @ halves
            noise *= np.sqrt(scale, out=scale)
            pieces = scipy.fft.ifft(noise.view(np.complex64), norm="ortho", overwrite_x=True).view(np.float32)
            pieces *= window
            np.add(pieces[:-1, size:], pieces[1:, :size], out=out[at : at + step])
        return out.view(np.complex64).reshape(-1)[:count]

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
