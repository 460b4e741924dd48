"""Remembers what the IQ has shown of a signal. Reading it costs several times the rest of a verdict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..levels import LOW, MEAN, TOP, Levels
from .signal import Nature

_KEPT_S = 3.0
_MOST_KEPT = 32
_ALIKE = 1.2

Reading = TypeVar("Reading", bound=tuple[Nature, Any])


@dataclass
class _Kept:
    finder: str
    band: slice
    looks: NDArray
    time_s: float
    reading: tuple[Nature, Any]
    confirmed: bool


class Readings:
    """A reading is used again once two in a row have agreed, while the band looks the same, for a few seconds."""

    def __init__(self) -> None:
        self._kept: list[_Kept] = []

    def of(
        self, finder: str, band: slice, levels: Levels, time_s: float, read: Callable[[], Reading]
    ) -> Reading:
        looks = np.append(
            levels.power[[LOW, MEAN, TOP], band].sum(axis=1), (levels.kurtosis[1, band] + 0.3).sum()
        )
        self._kept = [kept for kept in self._kept[-_MOST_KEPT:] if 0 <= time_s - kept.time_s < 2 * _KEPT_S]
        slack = 1 + (band.stop - band.start) // 16
        for kept in reversed(self._kept):
            moved = max(abs(kept.band.start - band.start), abs(kept.band.stop - band.stop))
            ratios = looks / kept.looks
            if (
                kept.finder == finder
                and moved <= slack
                and 1 / _ALIKE < ratios.min() <= ratios.max() < _ALIKE
            ):
                if (kept.confirmed and time_s - kept.time_s < _KEPT_S) or kept.time_s == time_s:
                    return kept.reading  # type: ignore[return-value]
                reading = read()
                kept.confirmed, kept.reading, kept.time_s = reading[0] == kept.reading[0], reading, time_s
                return reading
        self._kept.append(_Kept(finder, band, looks, time_s, reading := read(), False))
        return reading
