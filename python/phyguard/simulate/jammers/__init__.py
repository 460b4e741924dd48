"""The table of simulated jammers. Options, help texts, the Scene Source and training all follow from it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from numpy.random import Generator

from ...core.errors import InputError
from . import modulated, noise, pulses, sweep, tones
from .base import Jammer, Tuning
from .modulated import Modulated
from .noise import Noise
from .sweep import Chirp
from .tones import Tones

_MOST_LEVEL_DB = 100


@dataclass(frozen=True)
class JammerKind:
    label: str
    """The verdict that it should get."""
    summary: str
    draw: Callable[[Generator, Tuning], Jammer]
    typical: Jammer
    """One fixed example, for demonstrations."""
    weight: float = 1.0
    """How often training draws it, against the other kinds of its label."""
    needs_profile: bool = False
    """A window alone does not tell it from the receiver's noise or from traffic."""


JAMMERS = {
    "single_tone": JammerKind(
        "single_tone", "a carrier, or a narrow signal", tones.single_tone, Noise(0.11, 0.02)
    ),
    "pulse": JammerKind(
        "pulse", "on for 5 to 20 ms", pulses.pulse, Noise(-0.16, 0.08, period_s=0.03, duty=0.35)
    ),
    "wideband": JammerKind("wideband", "noise in a part of the band", noise.wideband, Noise(0.17, 0.3)),
    "sweep": JammerKind("sweep", "a sweep inside the band", sweep.sweep, Chirp(-0.08, 0.6, period_s=0.023)),
    "comb": JammerKind(
        "single_tone",
        "2 to 16 carriers",
        tones.comb,
        Tones(0.03, 0.6, offsets=(-0.3, -0.1, 0.1, 0.3), powers=(0.25,) * 4),
        0.25,
    ),
    "short_pulse": JammerKind(
        "pulse", "on for 50 µs to 5 ms", pulses.short_pulse, Noise(0.2, 0.3, period_s=9e-4, duty=0.3), 0.5
    ),
    "long_pulse": JammerKind(
        "pulse",
        "on for 5 to 100 ms, up to 90% of the time",
        pulses.long_pulse,
        Noise(0.2, 0.3, period_s=0.08, duty=0.75),
        0.45,
    ),
    "barrage": JammerKind("wideband", "noise across the whole band", noise.barrage, Noise(0, 1), 0.2, True),
    "modulated": JammerKind(
        "wideband",
        "a continuous PSK, QAM, FSK or FM signal",
        modulated.modulated,
        Modulated(0.17, 0.3),
        0.15,
        True,
    ),
    "wide_sweep": JammerKind(
        "sweep",
        "a wandering sweep, up to 20 bands wide",
        sweep.wide_sweep,
        Chirp(0.4, 5, period_s=1.7e-4, irregularity=0.8),
        0.35,
    ),
    "random_bursts": JammerKind(
        "unknown",
        "noise that comes and goes at random",
        noise.random_bursts,
        Noise(-0.2, 0.3, period_s=0.002, duty=0.7, chance=0.5, irregularity=0.6),
        needs_profile=True,
    ),
}


def check_level(level_db: float) -> None:
    if not abs(level_db) <= _MOST_LEVEL_DB:
        raise InputError(f"the jammer's level is {level_db:g} dB: give -{_MOST_LEVEL_DB} to {_MOST_LEVEL_DB}")


def draw_jammer(
    rng: Generator, name: str, rate_hz: float, level_db: float, dc: float = 0.0, with_site: bool = False
) -> Jammer:
    """Return a random jammer of one row of the table."""
    kind = _kind(name)
    return replace(
        kind.draw(rng, Tuning(rate_hz, dc, with_site)),
        label=kind.label,
        level_db=level_db,
        faded=rng.random() < 0.45,
        filtered=rng.random() < 0.5,
        seed=int(rng.integers(2**31)),
    )


def draw_plain_jammer(rng: Generator, name: str, rate_hz: float, level_db: float) -> Jammer:
    """As ``draw_jammer``, for a scene whose annotations must be beyond doubt."""
    while True:
        jammer = draw_jammer(rng, name, rate_hz, level_db)
        if jammer.is_plain(rate_hz):
            return jammer


def draw_name(rng: Generator, label: str, with_site: bool = False) -> str:
    """Return a row of the table that has this label, and that the evidence at hand can reveal."""
    weights = [
        kind.weight * (kind.label == label and (with_site or not kind.needs_profile))
        for kind in JAMMERS.values()
    ]
    return str(rng.choice(list(JAMMERS), p=[weight / sum(weights) for weight in weights]))


def typical_jammer(name: str, rate_hz: float, level_db: float) -> Jammer:
    """Return one fixed example of a row of the table, for demonstrations."""
    check_level(level_db)
    kind = _kind(name)
    jammer = replace(kind.typical, label=kind.label, level_db=level_db)
    # What counts as a tone is bounded in hertz too.
    return replace(jammer, width=Tuning(rate_hz).widest_tone / 2) if name == "single_tone" else jammer


def _kind(name: str) -> JammerKind:
    if name not in JAMMERS:
        raise InputError(f"there is no jammer {name!r}: choose from {', '.join(JAMMERS)}")
    return JAMMERS[name]
