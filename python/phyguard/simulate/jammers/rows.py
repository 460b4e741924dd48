"""Adds a jammer to a window's rows, whether the window is simulated or recorded."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from ...jamming.window import Window
from ..emission import SLOT_S, Emission, fading, from_db, splatter
from ..modulation import measured
from ..moments import add_to, moments_of, slots_of, whole_slots
from .base import Jammer, frame_indices
from .noise import Noise


def background_power(window: Window) -> float:
    return float(window.total(window.power[window.frames > 0].mean(axis=0)))


def add_jammer(window: Window, jammer: Jammer, rng: Generator, response: NDArray | None = None) -> Window:
    """Return ``window`` with the jammer at its level above the window's own power. KPIs are left as they are.

    ``response`` is the receiver's filter.
    """
    size = window.fft_size
    gain = np.ones(size)
    if jammer.faded and jammer.width < 1:
        gain = gain * fading(np.random.default_rng([jammer.seed, 1]), size, window.rate_hz / 6)
    if jammer.filtered and response is not None:
        gain = gain * (response + 0.003)
    # The moments are worked out for a background of power 1, so that squares stay within float32.
    background, power = np.float32(background_power(window)), from_db(jammer.level_db)
    moments = jammer.moments(window, power, gain, rng)
    if moments is None:
        emissions = _switched(jammer, window)
        gain *= power * emissions[0].shapes.mean() / (emissions[0].shapes * gain).mean()
        moments = moments_of([replace(e, shapes=e.shapes * gain) for e in emissions], window)
    jammed = add_to(replace(window, power=window.power / background), moments, rng)
    jammed.power *= background
    return jammed


def _switched(jammer: Jammer, window: Window) -> list[Emission]:
    """Return the jammer with its activity over the window, and then any splatter from its switching."""
    size, rate_hz = window.fft_size, window.rate_hz
    edges_s = window.start_s + np.arange(slots_of(window) + 1) * SLOT_S
    active = jammer.is_active(edges_s[:-1]).astype(np.float32)[None]
    if jammer.duty == 1:
        return [replace(jammer.statistics(size, rate_hz), activity=active)]
    if jammer.period_s * rate_hz < 3 * size and not isinstance(
        jammer, Noise
    ):  # a frame resolves its side lines
        index = frame_indices(size)
        frames = jammer.samples(index, rate_hz) * (jammer.cycles(index / rate_hz) % 1 < jammer.duty)
        return [replace(measured(frames, randomness=0.0), activity=active)]
    cycles = jammer.cycles(edges_s)
    on = (active * _share_on(cycles[:-1], cycles[1:], jammer.duty)).astype(np.float32)
    switchings = active * np.abs(np.diff(np.floor(cycles) + np.floor(cycles - jammer.duty))).astype(
        np.float32
    )
    pulses = _within_slots(replace(jammer.statistics(size, rate_hz), activity=on), jammer, size / rate_hz)
    if jammer.width >= 1:
        return [pulses]
    return [pulses, Emission(splatter(size, jammer.centre, jammer.width, rate_hz), switchings)]


def _share_on(begin: NDArray, end: NDArray, duty: float) -> NDArray:
    """Return the share of each span, in periods, for which a pulse is on."""
    before, after = (np.floor(at) * duty + np.minimum(at % 1, duty) for at in (begin, end))
    return (after - before) / (end - begin)


def _within_slots(emission: Emission, jammer: Jammer, frame_s: float) -> Emission:
    """Put back the variance that averaging the pulses over whole slots took out."""
    phases = np.arange(128) / 128

    def mean_square(span_s: float) -> float:
        return float(np.mean(_share_on(phases, phases + span_s / jammer.period_s, jammer.duty) ** 2))

    if jammer.period_s > 0.004:
        return emission
    as_slots = mean_square(whole_slots(frame_s / 2 / SLOT_S) * SLOT_S)
    ratio = mean_square(0.51 * frame_s) / as_slots
    spread = np.maximum((emission.spread + 1) * ratio - 1, 1e-3)
    lost_flicker = mean_square(frame_s) - mean_square(whole_slots(frame_s / SLOT_S) * SLOT_S)
    return replace(
        emission,
        spread=spread,
        randomness=emission.randomness * ratio * float(np.mean(emission.spread) / np.mean(spread)),
        envelope=2 + (emission.envelope * jammer.duty - 2 * mean_square(SLOT_S)) / as_slots,
        flicker=emission.flicker + lost_flicker / as_slots,
    )
