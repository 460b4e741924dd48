"""What the measurements of every kind of jammer start from."""

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import compiled
from .band import fit_band
from .columns import ranked, weigh_columns, weigh_rows
from .levels import Levels
from .site import SiteProfile
from .window import CELLS, Window


class Spectra:
    """A window and the site's usual levels. All but ``levels`` is relative to the window's total power."""

    def __init__(self, window: Window, levels: Levels, site: SiteProfile | None) -> None:
        self.window, self.levels, self.scale = window, levels, np.float32(1 / levels.total)
        self.power = levels.power * self.scale
        self.usual = None if site is None else site.typical * self.scale

    def band_of(self, excess: NDArray, doubt: NDArray, label: str) -> tuple[slice, NDArray]:
        """Return the band, and the excess carried across the cells at DC."""
        excess = self.across_dc(excess)
        return fit_band(excess, self.across_dc(doubt), label), excess

    def across_dc(self, values: NDArray) -> NDArray:
        return _bridged(np.array(values, np.float64), self.window.counted)

    def series(self, cells: slice | NDArray) -> NDArray:
        """Return the mean power of some cells, row by row. Those at DC count only if there are no others."""
        weights = np.zeros(CELLS, np.float32)
        weights[cells] = 1
        if isinstance(cells, slice) and weights @ self.window.counted:
            weights *= self.window.counted
        return weigh_columns(self.levels.rows, weights * (self.scale / np.float32(np.count_nonzero(weights))))

    def mean(self, rows: NDArray) -> NDArray:
        """Return the mean spectrum of some rows."""
        weights = np.zeros(len(self.levels.rows), np.float32)
        weights[rows] = self.scale
        return weigh_rows(weights, self.levels.rows) / np.float32(np.count_nonzero(weights))

    def lower_third(self, chosen: NDArray[np.bool_]) -> NDArray:
        rows = self.levels.rows.compress(chosen, axis=0)
        return ranked(rows, [len(rows) // 3])[0] * self.scale


@compiled
def duty_of(series: NDArray, low: float, high: float) -> float:
    """Return the share of ``series`` that is at the higher level. A row between the two counts in part."""
    total = 0.0
    for value in series:
        total += min(max((value - low) / (high - low + 1e-12) * 1.4 - 0.2, 0.0), 1.0)
    return total / len(series)


@compiled
def _bridged(values: NDArray, counted: NDArray) -> NDArray:
    """Replace the cells that do not count with a line between their neighbours, or at the band's edge with the one."""
    before = -1
    for after in range(CELLS + 1):
        if after == CELLS or counted[after]:
            low, high = values[before if before >= 0 else after], values[after if after < CELLS else before]
            for c in range(before + 1, after):
                values[c] = low + (high - low) * (c - before) / (after - before)
            before = after
    return values
