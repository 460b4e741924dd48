"""The recent readings of a link's measures, and what is usual by them."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from .signs import INTERFERENCE, Sign

_READINGS = 240
_SWING_READINGS = 8
_DRIFT_DB_PER_S = 0.1 / 60
_ANCHORED = {sign.measure for sign in INTERFERENCE}


class Past:
    """The last readings of each measure.

    Attributes:
        recent: their median.
        level: the same, but it rises only as fast as a benign drift, so a creeping jammer leaves it behind.
        spread: a standard deviation, from falls alone. Interference only raises a measure, so cannot widen it.
    """

    def __init__(self, names: tuple[str, ...], scale: NDArray | float = 1.0) -> None:
        self.names, self._scale = names, scale
        self._readings = np.full((len(names), _READINGS), np.nan)
        self._level = self._spread = self._recent = self._readings[:, 0].copy()
        self._publish()

    def rise(self, sign: Sign, now: dict[str, float]) -> float:
        if sign.measure not in _ANCHORED:
            return now[sign.measure] - self.recent[sign.measure]
        rise = now[sign.measure] - self.level[sign.measure]
        return min(rise, now[sign.quality] - self.level[sign.quality]) if sign.quality else rise

    def add(self, reading: NDArray, since_s: float) -> None:
        known, readings = np.isfinite(reading), self._readings
        readings[known] = np.column_stack([readings[known, 1:], reading[known]])
        low, self._recent = quantiles(readings, 0.05, 0.5)
        (swing,) = quantiles(readings[:, :-_SWING_READINGS] - readings[:, _SWING_READINGS:], 0.8)
        # A link that swings widely also wanders widely.
        drift = _DRIFT_DB_PER_S * np.fmax(1.0, 2.5 * (self._scale * self._spread) ** 2) / self._scale
        self._level = np.fmin(self._recent, self._level + drift * since_s)
        # The divisors make each a Gaussian's standard deviation.
        self._spread = np.fmax(np.fmax((self._level - low) / 1.64, swing / 1.19), 0.0)
        self._publish()

    def move_to(self, reading: NDArray) -> None:
        """Make a reading the usual one, and keep the spread."""
        self._readings += np.nan_to_num(reading - self._recent)[:, None]
        self._level = np.where(np.isnan(reading), self._level, reading)

    def state(self) -> dict[str, list[float]]:
        """Return each measure's level, and then its readings."""
        return dict(zip(self.names, np.column_stack([self._level, self._readings]).tolist(), strict=True))

    def resume(self, state: Mapping[str, Sequence[float]]) -> None:
        rows = np.array([state[name] for name in self.names], float).reshape(len(self.names), 1 + _READINGS)
        self._level, self._readings = rows[:, 0], rows[:, 1:]
        self.add(np.full(len(self.names), np.nan), 0.0)

    def _publish(self) -> None:
        self.level, self.spread, self.recent = (
            dict(zip(self.names, each.tolist(), strict=True))
            for each in (self._level, self._spread, self._recent)
        )


def quantiles(rows: NDArray, *shares: float) -> list[NDArray]:
    """Return quantiles of each row without its NaNs, some thirty times faster than ``np.nanquantile``."""
    ordered, last = np.sort(rows), rows.shape[1] - 1 - np.isnan(rows).sum(axis=1)
    each = np.arange(len(rows))
    return [ordered[each, (share * last).astype(int)] for share in shares]
