"""Adds a jammer to a window's rows, whether the window is simulated or recorded."""

from dataclasses import replace

import numpy as np
import scipy.fft
from numpy.random import Generator
from numpy.typing import NDArray

from ..jamming.rows import taper
from ..jamming.window import CELLS, Window, cell_offsets, to_cells
from .emission import SLOT_S, Emission, band, bin_offsets, fading, from_db, lines
from .jammers import Jammer
from .moments import Moments, add_to, moments_of, slots_of

_MEASURED_FRAMES = 32
_SLOW_SWEEP_FRAMES = 5


def add_jammer(
    window: Window, jammer: Jammer, rng: Generator, response: NDArray | None = None, loop_s: float = 0.0
) -> Window:
    """Return ``window`` with the jammer at its level above the window's own power. KPIs are left as they are.

    ``response`` is the receiver's filter. Some jammers pass through it and through a multipath channel.
    With ``loop_s`` its noise repeats, as a waveform played from a short buffer does.
    """
    size = window.fft_size
    gain = np.ones(size)
    if rng.random() < 0.45 and jammer.width < 1:
        gain = gain * fading(rng, size, window.rate_hz / 6)
    if response is not None and rng.random() < 0.5:
        gain = gain * (response + 0.003)
    # The moments are worked out for a background of power 1, so that squares stay within float32.
    background = float(window.total(window.power[window.frames > 0].mean(axis=0)))
    power = from_db(jammer.level_db)
    slow = jammer.period_s * window.rate_hz > _SLOW_SWEEP_FRAMES * size
    if jammer.waveform == "chirp" and (slow or not jammer.irregularity):
        moments = _sweep(jammer, window, power, to_cells(gain), rng)
    else:
        time_s = window.start_s + np.arange(slots_of(window)) * SLOT_S
        emission = _emission(jammer, size, window.rate_hz, jammer.is_on(time_s).astype(np.float32)[None], rng)
        shape = emission.shapes * gain
        emission.shapes = shape * (power * emission.shapes.mean() / shape.mean())
        moments = moments_of([emission], window)
    jammed = add_to(
        replace(window, power=window.power / np.float32(background)), moments, rng, loop_s / window.row_s
    )
    jammed.power *= np.float32(background)
    return jammed


def _emission(jammer: Jammer, size: int, rate_hz: float, activity: NDArray, rng: Generator) -> Emission:
    if jammer.waveform == "noise":
        shape = band(size, jammer.centre, jammer.width, rng.uniform(-80, -18))
        if rng.random() < 0.3 and jammer.width < 0.9:  # a low-order filter
            away = (bin_offsets(size) - jammer.centre) / (jammer.width / 2 + 0.5 / size)
            shape = 1 / (1 + np.abs(away[None]) ** rng.uniform(5, 24))
        return Emission(shape / shape.mean(), activity)
    if jammer.waveform == "carrier":
        return Emission(lines(size, jammer.centre), activity, spread=rng.exponential(0.01), envelope=1.0)
    # These have no handy formula, so a few frames of the waveform itself are measured.
    spectra, envelope = _frames(jammer, np.arange(_MEASURED_FRAMES) * size, size, rate_hz)
    mean = spectra.mean(axis=0)
    energy = envelope.mean(axis=1)
    if jammer.waveform == "fm":
        mean = np.convolve(mean, np.ones(3) / 3, "same")
    return Emission(
        mean[None],
        activity,
        spread=spectra.var(axis=0) / mean**2,
        randomness=1.0 if jammer.waveform == "fm" else rng.random() ** 2,
        envelope=float(np.square(envelope).mean() / energy.mean() ** 2),
        flicker=float(energy.var() / energy.mean() ** 2),
    )


def _frames(jammer: Jammer, firsts: NDArray, size: int, rate_hz: float) -> tuple[NDArray, NDArray]:
    """Return the power spectra and the squared envelopes of the frames that start at these samples."""
    frames = jammer.samples(firsts[:, None] + np.arange(size), rate_hz)
    spectra = np.fft.fftshift(np.square(np.abs(scipy.fft.fft(frames * taper(size)))), axes=1)
    return spectra + np.float32(1e-9), np.square(np.abs(frames))


def _sweep(jammer: Jammer, window: Window, power: float, gain: NDArray, rng: Generator) -> Moments:
    """A frame's spectrum depends only on the sweep's phase, so a row is a sum over a table of phases."""
    size, rows = window.fft_size, len(window.frames)
    period = jammer.period_s * window.rate_hz
    if period > _SLOW_SWEEP_FRAMES * size:
        table, table2 = _slow_sweep_table(jammer, size, size / period, rng)
        fourth = table.mean(axis=1) * np.minimum(table.mean(axis=1) + 3 * size / period, 1)
    else:
        firsts = np.rint(np.arange(_MEASURED_FRAMES) / _MEASURED_FRAMES * period).astype(int)
        spectra, envelope = _frames(jammer, firsts, size, window.rate_hz)
        table, table2, fourth = to_cells(spectra), to_cells(spectra**2), np.square(envelope).mean(axis=1)
        fine = to_cells(spectra.mean(axis=0) ** 2) / table.mean(axis=0) ** 2
    plain = table.mean(axis=1)
    gain = (gain * power * table.mean() / (table * gain).mean()).astype(np.float32)
    table, table2 = table * gain, table2 * gain**2
    energy = table.mean(axis=1)
    fourth = fourth * np.square(energy / (plain + 1e-9))

    counts = window.frames.astype(int)
    row = np.repeat(np.arange(rows), counts)
    time_s = window.start_s + np.arange(len(row)) * (size / window.rate_hz)
    phase = ((time_s / jammer.period_s + rng.random()) * len(table)).astype(int) % len(table)
    frames = np.maximum(window.frames, 1)[:, None]
    visits = np.bincount(row * len(table) + phase, jammer.is_on(time_s), rows * len(table))
    visits = visits.reshape(rows, -1).astype(np.float32) / frames
    mean = visits @ table + np.float32(1e-9)
    square = mean**2 if period > _SLOW_SWEEP_FRAMES * size else mean**2 * fine
    # These frames are no random sample, so the estimator saturates less: the less, the stronger the sweep.
    seen = ((visits @ table2) / square - 1).clip(0, frames - 1)
    variance = (
        square * seen * frames / np.maximum(frames - 1 - seen * (power / (1 + power)) ** 2, 0.05 * frames)
    )
    row_energy = visits @ energy
    flicker = np.maximum(visits @ energy**2 - row_energy**2, 0)
    return Moments(mean, square, variance, np.zeros_like(mean), row_energy, visits @ fourth, flicker)


def _slow_sweep_table(jammer: Jammer, size: int, frame: float, rng: Generator) -> tuple[NDArray, NDArray]:
    """Return P and P², phases × cells, of a sweep whose period is many frames. ``frame`` is in periods."""
    position = (cell_offsets(size) - jammer.centre) / jammer.width * rng.choice([-1, 1]) + 0.5
    reached = ((0.5 - np.abs(position - 0.5)) * jammer.width * CELLS + 0.5).clip(0, 1).astype(np.float32)
    legs = [position / 2, 1 - position / 2] if jammer.triangle else [position]
    dwell = 1 / (jammer.width * CELLS * len(legs))
    # A bin sees the passage spread by the Hann window, in time and in frequency; a cell adds its own width.
    in_bin = np.hypot(0.141 * frame, 0.58 * dwell * CELLS / size)
    in_cell = np.hypot(in_bin, 0.29 * dwell * (size > CELLS))
    phases = min(512, int(1.2 / in_cell) + 1)
    in_cell = max(in_cell, 0.6 / phases)
    table = np.zeros((phases, CELLS), np.float32)
    for leg in legs:
        away = np.arange(phases, dtype=np.float32)[:, None] / phases - leg.astype(np.float32)
        away = (away - np.rint(away)) / np.float32(in_cell)
        table += np.exp(np.maximum(np.float32(-0.5) * away * away, np.float32(-15)))
    table *= reached * np.float32(CELLS * dwell / (in_cell * np.sqrt(2 * np.pi)))
    return table, table**2 * np.float32(in_cell / in_bin)
