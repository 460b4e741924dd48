"""Makes training windows from a site's clean air, for sites that may not transmit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..jamming.window import Window
from ..models.labels import BENIGN, KINDS
from ..recordings.datasets.example import Example
from .jammers import draw_jammer
from .jammers.rows import add_jammer


def with_jammer(clean: Example, rng: Generator, kinds: Sequence[str] = KINDS) -> Example:
    """Return the window with a simulated jammer of one of ``kinds``. Its KPIs never felt that, so they are masked."""
    window, kind = _varied(clean.window, rng), str(rng.choice(kinds))
    level_db = rng.uniform(0, 8) if rng.random() < 0.6 else rng.uniform(8, 22)
    site = clean.site if rng.random() < 0.5 else None
    return Example(_add(window, kind, level_db, rng), kind, site, {"level_db": round(level_db, 1)})


def without_jammer(clean: Example, rng: Generator) -> Example:
    """Return a benign window treated just as those of ``with_jammer`` are, so that only the jammer tells them apart.

    That is why its KPIs are masked too: else having any would mean benign.
    """
    window = _varied(clean.window, rng)
    if rng.random() < 0.3:
        window = _add(window, "wideband", rng.uniform(-45, -25), rng)
    return Example(window, BENIGN, clean.site if rng.random() < 0.5 else None)


def _add(window: Window, kind: str, level_db: float, rng: Generator) -> Window:
    dc = window.dc_offset_hz / window.rate_hz
    return add_jammer(window, draw_jammer(rng, kind, window.rate_hz, level_db, dc), rng)


def _varied(window: Window, rng: Generator) -> Window:
    """Return the same air at another moment, with no KPIs."""
    order = np.roll(np.arange(len(window.frames)), rng.integers(len(window.frames)))
    return replace(
        window,
        power=window.power[order],
        kurtosis=window.kurtosis[order],
        envelope=window.envelope[order],
        frames=window.frames[order],
        kpi=np.full_like(window.kpi, np.nan),
    )
