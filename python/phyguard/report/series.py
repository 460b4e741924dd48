"""Values over time, kept out of memory until they are plotted."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from ..core.spool import Slot, Spool

_POINTS_AT_ONCE = 1 << 15


class Series:
    """Iterating gives times and values, some at a time and in any order. ``shift`` is added to the times."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self.parts: list[tuple[Slot, Slot]] = []
        self.shift, self.least = 0.0, np.inf

    def __iter__(self) -> Iterator[tuple[NDArray[np.float64], NDArray[np.float64]]]:
        gathered, count = [], 0
        for at, part in enumerate(self.parts, 1):
            gathered.append([*map(self._spool.get, part)])
            if (count := count + part[0].shape[0]) >= _POINTS_AT_ONCE or at == len(self.parts):
                times, values = np.hstack(gathered)
                yield times + self.shift, values
                gathered, count = [], 0


def extend(series: dict[str, Series], spool: Spool, times: NDArray, columns: Mapping[str, NDArray]) -> None:
    """Add each column that has a value to the series of its name."""
    when = spool.put(times)
    for name, values in columns.items():
        if np.isfinite(least := np.fmin.reduce(values)):
            one = series.setdefault(name, Series(spool))
            one.parts.append((when, spool.put(values)))
            one.least = min(one.least, least)
