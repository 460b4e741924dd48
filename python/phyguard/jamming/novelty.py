"""Finds interference that no class describes, by comparing a window with the site profile alone."""

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import compiled
from ..core.units import to_db
from .levels import FLOOR, PEAK, Levels
from .site import SiteProfile
from .window import CELLS, Window

_MARGIN_DB = 3.0
_SLICES = 20


def novelty(window: Window, levels: Levels, site: SiteProfile) -> float:
    """Return the share of the window's time slices with substantial power above anything in the profile.

    Congestion makes the usual signals more frequent but no louder, so it does not count. Nor does one burst.
    """
    # A burst that is shorter than a row, or a lightly loaded cell, has not shown its full level in the profile.
    headroom_db = np.maximum(
        (site.highest_db[PEAK] - site.typical_db[FLOOR]) / 2, 1.5 * to_db(site.kurtosis[1])
    )
    ceiling = 10 ** ((site.highest_db[PEAK] + _MARGIN_DB + headroom_db.clip(0, 7)) / 10)
    loud = _above(levels.rows, ceiling.astype(np.float32), window.counted) > 0.1 * window.total(
        site.mean_power
    )
    return np.count_nonzero(np.bincount(levels.at[loud] * _SLICES // len(window.frames))) / _SLICES


@compiled
def _above(rows: NDArray, ceiling: NDArray, counted: NDArray) -> NDArray:
    """Return each row's total power in the cells that are above every ceiling within two cells of them."""
    limit, totals = np.empty(CELLS, np.float32), np.empty(len(rows), np.float32)
    for c in range(CELLS):
        limit[c] = 0 if counted[c] else np.inf
        for near in range(max(0, c - 2), min(c + 3, CELLS)):
            limit[c] = max(limit[c], ceiling[near])
    for t in range(len(rows)):
        total = np.float32(0)
        for c in range(rows.shape[1]):
            total += rows[t, c] if rows[t, c] > limit[c] else np.float32(0)
        totals[t] = total / CELLS
    return totals
