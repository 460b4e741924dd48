"""Streams of labelled windows for training and evaluation."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from ..core.errors import InputError
from ..jamming.rows import FFT_SIZES, default_fft_size
from ..jamming.site import SiteProfile, learn_site
from ..jamming.window import Window
from ..kpi.resample import Downsampler
from ..models.labels import BENIGN, KINDS
from ..recordings.datasets.example import Example
from .emission import from_db, log_uniform
from .jammer_rows import add_jammer
from .jammers import Jammer, draw_jammer, place
from .link import Link, Trouble
from .receiver import clip_window, wander_gain
from .site import CHANNELS, Site, add_rhythms, draw_site

_COMMON_RATES_HZ = (
    1e6,
    1.92e6,
    2.4e6,
    4e6,
    7.68e6,
    10e6,
    15.36e6,
    19.2e6,
    20e6,
    20e6,
    23.04e6,
    30.72e6,
    46.08e6,
)
_CHANNEL_SHARES = (0.24, 0.17, 0.14, 0.05, 0.12, 0.05, 0.11, 0.12)


def simulate_examples(seed: int, preset: str = "field", window_s: float = 0.5) -> Iterator[Example]:
    """Yield examples without end. ``notes["group"]`` is shared by those of one site, which belong in one split.

    ``field``: any rate, traffic and receiver, with jammers 3 to 20 dB above the background.
    ``paper``: the four classes, three gains and three FFT sizes of the paper's Table I, at 20 MS/s.
    ``wide``: ``field`` with site profiles, weak and unknown jammers, gaps and dead sensors.
    ``congested``: busy channels, with profiles from a quiet hour; mostly benign.
    ``rhythmic``: ``wide`` with short periodic bursts at every site.
    """
    if preset not in PRESETS:
        raise InputError(f"there is no preset {preset!r}: choose from {', '.join(PRESETS)}")
    for group in itertools.count():
        for example in PRESETS[preset](np.random.default_rng([seed, group]), group, window_s):
            example.notes["group"] = f"{preset}-{seed}-{group}"
            yield example


def random_site(rng: Generator, known: bool = False) -> Site:
    rate_hz = float(rng.choice(_COMMON_RATES_HZ)) if rng.random() < 0.6 else log_uniform(rng, 0.5e6, 61.44e6)
    fft_size = default_fft_size(rate_hz) if rng.random() < 0.6 else int(rng.choice(FFT_SIZES))
    dc = float(rng.choice([0.0, 0.25, rng.uniform(-0.45, 0.45), 0.7], p=[0.65, 0.12, 0.18, 0.05]))
    return draw_site(rng, str(rng.choice(CHANNELS, p=_CHANNEL_SHARES)), rate_hz, fft_size, dc, known=known)


def varied_load(rng: Generator, site: Site) -> float:
    """Return the site's load at some other time; now and then it is congested."""
    return rng.uniform(0.7, 1) if rng.random() < 0.12 else min(1.0, site.load * rng.lognormal(0, 0.5))


def with_kpis(
    rng: Generator, window: Window, link: Link, load: float, trouble: Trouble, jammer: Jammer | None
) -> Window:
    start_s, end_s = window.start_s, window.start_s + window.window_s
    log = link.report(rng, start_s - link.keep_s(), end_s, load, trouble, [jammer] if jammer else [])
    return replace(window, kpi=Downsampler()(log.times_s, log.values, start_s, end_s))


def _example(
    window: Window, site: Site, jammer: Jammer | None, profile: SiteProfile | None = None
) -> Example:
    notes = {"channel": site.channel, "level_db": round(jammer.level_db, 1) if jammer else None}
    return Example(window, jammer.label if jammer else BENIGN, profile, notes)


def _partly(rng: Generator, jammer: Jammer, window: Window) -> Jammer:
    """Let the jammer start or stop inside the window."""
    on_s = window.window_s * rng.uniform(0.2, 0.9)
    if rng.random() < 0.6:
        return replace(jammer, start_s=window.start_s + window.window_s - on_s)
    return replace(jammer, end_s=window.start_s + on_s)


def _paper(rng: Generator, group: int, window_s: float) -> Iterator[Example]:
    wifi, level_db = rng.random() < 0.5, 6.0 * (group // 3 % 3)
    site = draw_site(rng, "wifi" if wifi else "nr_tdd", 20e6, FFT_SIZES[group % 3], 0.25, neighbours=False)
    for label in (BENIGN, *KINDS[:3]):
        load, jammer = varied_load(rng, site), None
        window = site.window(rng, load, rng.uniform(0, 10), window_s)
        if label != BENIGN:
            subcarriers = rng.integers(12, 37) if label == "single_tone" else rng.integers(48, 97)
            width = (
                rng.choice([1e6, 2e6, 4e6, 8e6]) if label == "wideband" else subcarriers * 15e3
            ) / site.rate_hz
            jammer = Jammer(
                label,
                "noise",
                place(rng, width + 0.15, site.dc),
                width,
                level_db,
                seed=int(rng.integers(997)),
            )
            if label == "pulse":
                duty = rng.uniform(0.2, 0.6)
                jammer = replace(jammer, duty=duty, period_s=rng.uniform(0.005, 0.02) / duty)
            window = add_jammer(window, jammer, rng, site.receiver.response)
        felt = jammer if rng.random() < 0.8 else None  # some devices stand out of its reach
        window = with_kpis(rng, window, Link(rng, wifi, complete=True), load, Trouble.draw(rng), felt)
        yield _example(window, site, jammer)


def _field(rng: Generator, group: int, window_s: float) -> Iterator[Example]:
    site = random_site(rng)
    for label in (BENIGN, *KINDS):
        load, jammer = varied_load(rng, site), None
        window = site.window(rng, load, rng.uniform(0, 10), window_s)
        if label != BENIGN:
            jammer = draw_jammer(rng, label, site.rate_hz, rng.uniform(3, 20), site.dc)
            jammer = _partly(rng, jammer, window) if rng.random() < 0.1 else jammer
            window = add_jammer(window, jammer, rng, site.receiver.response)
        if rng.random() < 0.7:
            window = with_kpis(
                rng, window, Link(rng, site.channel == "wifi"), load, Trouble.draw(rng), jammer
            )
        yield _example(window, site, jammer)


def _wide(rng: Generator, group: int, window_s: float, rhythms: bool = False) -> Iterator[Example]:
    known = rng.random() < 0.42
    site = random_site(rng, known)
    if rhythms:
        add_rhythms(rng, site)
    loop_s = log_uniform(rng, 0.004, 0.15) * (rng.random() < 0.3)
    coarse_db = rng.uniform(-2, 8) if rng.random() < 0.08 else None  # a converter of few bits, or overdriven

    def air(load: float) -> Window:
        window = site.window(rng, load, rng.uniform(0, 10), window_s, loop_s)
        return window if coarse_db is None else clip_window(window, coarse_db)

    profile = None
    if known:
        count = 1 if loop_s or rng.random() < 0.15 else 3
        profile = learn_site(
            (air(min(1.0, site.load * rng.lognormal(0, 0.25))) for _ in range(count)), least_s=0
        )
    site.moved_db = rng.uniform(0, 2) * (rng.random() < 0.35)
    labels = [BENIGN] * 3 + [*KINDS] + ["unknown"] * (known and rng.random() < 0.7)
    for label in labels if known else rng.permutation([*labels, "wideband"])[:4]:
        load, jammer, has_kpis = varied_load(rng, site), None, rng.random() < 0.4
        window = air(load)
        drift_db = rng.choice([0, rng.uniform(-2, 1.7), rng.uniform(-15, 0)], p=[0.5, 0.47, 0.03])
        window.power *= np.float32(from_db(drift_db))
        blind, short = has_kpis and rng.random() < 0.12, rng.random() < 0.06
        if label != BENIGN:
            level_db = _level_db(rng, str(label), known, has_kpis and not blind, short)
            jammer = draw_jammer(rng, str(label), site.rate_hz, level_db, site.dc, known and drift_db > -0.5)
            if rng.random() < 0.2 and level_db > (1 if known else 4) and not short:
                jammer = _partly(rng, jammer, window)
            window = add_jammer(window, jammer, rng, site.receiver.response, loop_s * rng.integers(2))
            if level_db > 6 and rng.random() < 0.12:
                window = clip_window(window, rng.uniform(-3, 6))
        if rng.random() < 0.08 and not known:
            window = wander_gain(rng, window)
        if has_kpis:
            window = with_kpis(
                rng, window, Link(rng, site.channel == "wifi"), load, Trouble.draw(rng), jammer
            )
            if rng.random() < 0.1:  # the collector starts or dies
                cut = rng.integers(1, len(window.kpi))
                window.kpi[slice(cut) if rng.random() < 0.5 else slice(cut, None)] = np.nan
        window.frames = _gaps(rng, window.frames, blind, short)
        seen_s = window.start_s + np.flatnonzero(window.frames) * window.row_s
        if not short or not jammer or jammer.is_on(seen_s).any():
            yield _example(window, site, jammer, profile)


def _congested(rng: Generator, group: int, window_s: float) -> Iterator[Example]:
    site = random_site(rng)
    site.load, site.moved_db = log_uniform(rng, 0.02, 0.5), rng.random()
    quiet = (site.window(rng, site.load, rng.uniform(0, 10), window_s) for _ in range(2))
    profile = learn_site(quiet, least_s=0) if rng.random() < 0.8 else None
    for label in (BENIGN, BENIGN, BENIGN, str(rng.choice([*KINDS, "wideband", "wideband"]))):
        load, jammer = min(1.0, rng.uniform(0.5, 1.5)), None
        window = site.window(rng, load, rng.uniform(0, 10), window_s)
        window.power *= np.float32(from_db(rng.uniform(-2, 1.7)))
        if label != BENIGN:
            level_db = rng.uniform(-6 if profile else 1, 10)
            jammer = draw_jammer(rng, label, site.rate_hz, level_db, site.dc)
            window = add_jammer(window, jammer, rng, site.receiver.response)
        if rng.random() < 0.5:
            window = with_kpis(
                rng, window, Link(rng, site.channel == "wifi"), load, Trouble.draw(rng), jammer
            )
        yield _example(window, site, jammer, profile)


def _level_db(rng: Generator, label: str, known: bool, has_kpis: bool, short: bool) -> float:
    """Draw a level no weaker than the evidence at hand can reveal; weaker ones would only teach false alarms."""
    weakest_db = (-11 if known else -1 if label == "single_tone" else -2) - 6 * has_kpis
    if label == "unknown" or short:
        weakest_db = max(weakest_db, -2)
    return rng.uniform(weakest_db, 7) if rng.random() < 0.65 else rng.uniform(7, rng.choice([18, 40]))


def _gaps(rng: Generator, frames: np.ndarray, blind: bool, short: bool) -> np.ndarray:
    frames = frames * (not blind)
    if short:
        frames[round(log_uniform(rng, 10, len(frames))) :] = 0
    elif rng.random() < 0.05:
        first = rng.integers(len(frames))
        frames[first : first + rng.integers(1, len(frames) // 8 + 2)] = 0
    return frames


PRESETS: dict[str, Callable[[Generator, int, float], Iterator[Example]]] = {
    "field": _field,
    "paper": _paper,
    "wide": _wide,
    "congested": _congested,
    "rhythmic": partial(_wide, rhythms=True),
}
