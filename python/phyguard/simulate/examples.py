"""Streams of labelled windows for training and evaluation."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from ..core.errors import InputError
from ..jamming.rows import FFT_SIZES
from ..jamming.site import SiteProfile
from ..jamming.window import Window
from ..kpi.resample import Downsampler
from ..models.labels import BENIGN, KINDS, UNKNOWN
from ..recordings.datasets.example import Example
from .emission import log_uniform
from .jammers import JAMMERS, draw_jammer, draw_name
from .jammers.base import Jammer, Tuning
from .jammers.noise import Noise
from .jammers.rows import add_jammer
from .link import Link, Trouble
from .receiver import clip_window, settle, wander_gain
from .sensor import CleanAir, Sensor
from .site import Site, add_rhythms, draw_site, random_site, varied_load
from .traffic import CELLS


def simulate_examples(seed: int, preset: str = "field", window_s: float = 0.5) -> Iterator[Example]:
    """Yield examples without end. ``notes["group"]`` is shared by those of one site, which belong in one split.

    ``field``: any rate, traffic and receiver, with jammers 3 to 20 dB above the background. It dwells on the
    commonest cases, so that a few thousand windows can teach it.
    ``paper``: the four classes, three gains and three FFT sizes of the paper's Table I, at 20 MS/s.
    ``wide``: ``field`` with weak and unknown jammers, short windows, gaps and dead sensors.
    ``congested``: busy channels, most with profiles from a quiet hour; mostly benign.
    ``rhythmic``: ``wide`` with short periodic bursts at every site.
    """
    if preset not in PRESETS:
        raise InputError(f"there is no preset {preset!r}: choose from {', '.join(PRESETS)}")
    for group in itertools.count():
        for example in PRESETS[preset](np.random.default_rng([seed, group]), group, window_s):
            example.notes["group"] = f"{preset}-{seed}-{group}"
            yield example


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
            jammer = Noise(
                Tuning(site.rate_hz, site.dc).place(rng, width + 0.15),
                width,
                level_db,
                label,
                faded=rng.random() < 0.45,
                filtered=rng.random() < 0.5,
                seed=int(rng.integers(2**31)),
            )
            if label == "pulse":
                duty = rng.uniform(0.2, 0.6)
                jammer = replace(jammer, duty=duty, period_s=rng.uniform(0.005, 0.02) / duty)
            window = add_jammer(window, jammer, rng, site.receiver.response)
        felt = jammer if rng.random() < 0.8 else None  # some devices stand out of its reach
        window = with_kpis(rng, window, Link(rng, wifi, complete=True), load, Trouble.draw(rng), felt)
        yield _example(window, site, jammer)


def _field(rng: Generator, group: int, window_s: float) -> Iterator[Example]:
    has_profile = rng.random() < 0.85
    usual = str(rng.choice(["wifi", "wifi", *CELLS, "idle"])) if rng.random() < 0.6 else ""
    site = random_site(rng, has_profile, usual)
    sensor = Sensor(rng, site, window_s, has_profile, odd_share=0.2, fault_share=0.3)
    for label in (BENIGN, *KINDS):
        air, jammer = sensor.clean_air(), None
        if label != BENIGN:
            name = draw_name(rng, label, air.as_learned) if rng.random() < 0.25 else label
            jammer = draw_jammer(rng, name, site.rate_hz, 0, site.dc, air.as_learned)
            # What is gone too quickly for the rows to show stands out only by its mean power.
            unseen_db = -10 * math.log10(jammer.share_heard) * (jammer.period_s < 0.005)
            jammer = replace(jammer, level_db=rng.uniform(3 + unseen_db, 20))
            jammer = _partly(rng, jammer, air.window, window_s) if rng.random() < 0.06 else jammer
        window = sensor.receive(air.window, jammer)
        window = settle(rng, window) if rng.random() < 0.02 else window
        if rng.random() < 0.7:
            window = _with_any_kpis(rng, window, site, air.load, jammer)
        yield _example(window, site, jammer, sensor.profile)


def _wide(rng: Generator, group: int, window_s: float, rhythms: bool = False) -> Iterator[Example]:
    has_profile = rng.random() < 0.33
    site = random_site(rng, has_profile)
    if rhythms:
        add_rhythms(rng, site)
    sensor = Sensor(rng, site, window_s, has_profile)
    # Each stretch of air is shown clean and jammed, and some with a second jammer instead.
    for _ in range(5 if has_profile else 2):
        air = sensor.clean_air()
        kinds = [*KINDS, *KINDS, "wideband", "pulse", *[UNKNOWN] * (air.as_learned and rng.random() < 0.6)]
        for label in (BENIGN, *rng.choice(kinds, 1 + (rng.random() < 0.45), replace=False)):
            yield _observed(rng, sensor, air, str(label))


def _congested(rng: Generator, group: int, window_s: float) -> Iterator[Example]:
    has_profile = rng.random() < 0.65
    site = random_site(
        rng, channel=str(rng.choice(["wifi", "wifi", "lte_fdd", "lte_fdd", "bluetooth", *CELLS]))
    )
    site.load = log_uniform(rng, 0.02, 0.5) if rng.random() < 0.7 else 1.0
    sensor = Sensor(rng, site, window_s, has_profile, odd_share=0.3)
    for label in (BENIGN, BENIGN, BENIGN, str(rng.choice([*KINDS, "wideband", "wideband"]))):
        yield _observed(rng, sensor, sensor.clean_air(min(1.0, rng.uniform(0.5, 1.5))), label)


def _observed(rng: Generator, sensor: Sensor, air: CleanAir, label: str) -> Example:
    """Return the air with a jammer of any level that can be told, as a sensor with any faults has it.

    KPIs are drawn last, so that having them says nothing about the jammer or its level.
    """
    window, jammer = air.window, None
    present = _rows_present(rng, window)
    seen_s = np.count_nonzero(present) * window.row_s
    if label != BENIGN:
        level_db = _level_db(rng, sensor, air, label, seen_s)
        jammer = _jammer(rng, sensor, air, label, level_db, seen_s)
        if rng.random() < 0.16 and level_db > (0 if air.as_learned else 4) and present[-1] and seen_s > 0.1:
            jammer = _partly(rng, jammer, window, seen_s)
    window = sensor.receive(window, jammer)
    if jammer and jammer.level_db > 6 and rng.random() < 0.12:
        window = clip_window(window, rng.uniform(-3, 6))
    if rng.random() < 0.07 and not sensor.profile:
        window = wander_gain(rng, window)
    window = replace(window, frames=window.frames * present)
    if rng.random() < (0.015 if sensor.profile else 0.07):
        window = settle(rng, window)
    if rng.random() < 0.35:
        window = _with_any_kpis(rng, window, sensor.site, air.load, jammer)
        if rng.random() < 0.1:  # the collector starts or dies
            cut = rng.integers(1, len(window.kpi))
            window.kpi[slice(cut) if rng.random() < 0.5 else slice(cut, None)] = np.nan
        if rng.random() < 0.08:  # the radio does
            window.frames[:] = 0
    return _example(window, sensor.site, jammer, sensor.profile)


def _with_any_kpis(rng: Generator, window: Window, site: Site, load: float, jammer: Jammer | None) -> Window:
    return with_kpis(rng, window, Link(rng, site.channel == "wifi"), load, Trouble.draw(rng), jammer)


def _level_db(rng: Generator, sensor: Sensor, air: CleanAir, label: str, seen_s: float) -> float:
    """Draw a level no weaker than the evidence at hand can reveal; weaker ones would only teach false alarms."""
    weakest_db = -1
    if air.as_learned and label != UNKNOWN:
        weakest_db = -6 if air.congested or seen_s < 0.21 else -11
    weakest_db += 3 * (seen_s < 0.1)
    return rng.uniform(weakest_db, 7) if rng.random() < 0.65 else rng.uniform(7, rng.choice([20, 40]))


def _jammer(
    rng: Generator, sensor: Sensor, air: CleanAir, label: str, level_db: float, seen_s: float
) -> Jammer:
    """Draw a jammer that shows what it is in ``seen_s``: it repeats, and enough of its power arrives."""
    site = sensor.site
    while True:
        name = draw_name(rng, label, air.as_learned)
        jammer = draw_jammer(rng, name, site.rate_hz, level_db, site.dc, air.as_learned)
        if math.isinf(jammer.period_s) or jammer.period_s <= seen_s / 2:
            break
    if jammer.width > 0.1 and math.isfinite(jammer.period_s) and air.as_learned and rng.random() < 0.15:
        jammer = _aimed(jammer, air.window)
    least_db = -1.0 if JAMMERS[name].needs_profile else -math.inf
    if jammer.period_s < 0.005:  # rows average it
        least_db = max(least_db, (-9 if air.as_learned else -2) - 10 * math.log10(jammer.share_heard))
    return replace(jammer, level_db=level_db if level_db >= least_db else least_db + rng.uniform(0, 6))


def _aimed(jammer: Jammer, window: Window) -> Jammer:
    """Let the jammer cover just the band that the traffic takes."""
    total = np.cumsum(window.power.mean(axis=0) * window.counted)
    low, high = total.searchsorted(total[-1] * np.array([0.015, 0.985])) / len(total) - 0.5
    return replace(jammer, centre=(low + high) / 2, width=high - low) if high - low > 0.2 else jammer


def _partly(rng: Generator, jammer: Jammer, window: Window, seen_s: float) -> Jammer:
    """Let the jammer start inside the window's last ``seen_s``, or stop inside a whole window."""
    on_s = max(
        seen_s * rng.uniform(0.22, 0.9), 0.09, 2 * jammer.period_s if jammer.period_s < math.inf else 0
    )
    if rng.random() < 0.65 or seen_s < 0.9 * window.window_s:
        return replace(jammer, start_s=window.start_s + window.window_s - on_s)
    return replace(jammer, end_s=window.start_s + on_s)


def _rows_present(rng: Generator, window: Window) -> np.ndarray:
    """Return which rows arrive: all, the last few that an early alert judges, a short capture, or all but a gap."""
    rows, case = len(window.frames), rng.random()
    present = np.ones(rows, bool)
    if case < 0.14:
        present[: -math.ceil(rng.uniform(0.1, 0.21) / window.row_s)] = False
    elif case < 0.2:
        present[round(log_uniform(rng, 10, rows)) :] = False
    elif case < 0.24:
        first = rng.integers(rows)
        present[first : first + rng.integers(1, rows // 8 + 2)] = False
    return present


PRESETS: dict[str, Callable[[Generator, int, float], Iterator[Example]]] = {
    "field": _field,
    "paper": _paper,
    "wide": _wide,
    "congested": _congested,
    "rhythmic": partial(_wide, rhythms=True),
}
