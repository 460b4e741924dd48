"""What a window is compared with: the site's levels at the present gain or, with no profile, its own quietest cells."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..levels import FLOOR, LOW, MEAN, PEAK, QUANTILES, Levels
from ..site import ACCEPTED, LINK, TRAFFIC, SiteProfile
from ..window import CELLS, Window

_MOST_DRIFT = 10**0.25
_NORMAL_QUANTILES = np.array([-1.64, -0.67, 0, 0.52, 1.04, 1.64, 2.9, 0], np.float32)[:, None]


@dataclass(frozen=True)
class Reference:
    """Linear levels with the rows of ``Levels.power``."""

    typical: NDArray[np.float32]
    highest: NDArray[np.float32]
    site: SiteProfile | None = None

    @classmethod
    def of_site(
        cls, site: SiteProfile, levels: Levels, close: bool = False, typical: bool = False
    ) -> "Reference":
        """Unless it is ``close``, the whole band may have drifted up by 2.5 dB. With ``typical``, anything above the
        typical levels is new, but for what the profile is known to hold."""
        highest = site.highest
        if typical and site.occupants is not None:
            highest = np.where(site.holds(ACCEPTED | LINK), highest, site.typical)
        if (share := len(levels.at) / levels.whole) < 0.9:
            # What fills a part of a window is as high in that part as the upper quantiles of a whole one.
            upper = np.searchsorted(QUANTILES, 1 - share * (1 - np.array(QUANTILES)) - 0.05)
            highest = highest[[*np.maximum(upper, range(MEAN)), MEAN]]
        if (accepted := site.holds(ACCEPTED)).any():
            held = 2 * np.maximum(highest, np.minimum(highest[PEAK], 10 * highest[MEAN]))
            highest = np.where(accepted, held, highest)
        if close:
            return cls(site.typical, highest, site)
        return cls(site.typical * _drift(levels, site.typical), highest * _drift(levels, highest), site)

    @classmethod
    def of_itself(cls, window: Window, levels: Levels) -> "Reference":
        floor = np.partition(levels.power[LOW], CELLS // 12)[CELLS // 12]
        typical = np.broadcast_to(floor * noise_quantiles(window) / noise_quantiles(window)[LOW], (8, CELLS))
        return cls(typical, typical)

    def may_hold_traffic(self, band: slice) -> bool:
        return self.site is not None and (
            self.site.occupants is None or bool(self.site.holds(TRAFFIC)[band].any())
        )


def _drift(levels: Levels, usual: NDArray) -> np.float32:
    """Return how far the whole band has risen, unless that is too far for a drift."""
    rise = np.partition(levels.power[FLOOR] / usual[FLOOR], CELLS // 8)[CELLS // 8]
    return np.float32(rise if 1 < rise < _MOST_DRIFT else 1)


def row_scatter(window: Window) -> float:
    """Return the relative standard deviation of noise in one cell of one row."""
    return float(max(window.frames.max() * max(window.fft_size / CELLS / 1.6, 1), 1)) ** -0.5


def noise_quantiles(window: Window) -> NDArray[np.float32]:
    """Return the rows of ``Levels.power`` for noise of power 1, as a column (Wilson and Hilferty's approximation)."""
    third = np.float32(row_scatter(window) / 3)
    quantiles = (1 - third**2 + _NORMAL_QUANTILES * third) ** 3
    quantiles[MEAN] = 1
    return quantiles
