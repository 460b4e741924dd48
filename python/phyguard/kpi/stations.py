"""Several stations or UEs: picking one, or summarising them all."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .schema import HOLD_S

Sample = dict[str, Any]
"""A flat KPI sample: ``time`` where known, the KPIs that have a value, and notes such as ``station``."""

SUMMARY = "giving the sum of their rates and buffers, and the mean of the rest; pick one with --station"


def same_station(name: str, asked: str) -> bool:
    """Compare MAC addresses in any case, and RNTIs in hexadecimal (``4601``, ``0x4601``) or decimal."""
    name, asked = (text.strip().lower().replace("-", ":").removeprefix("0x") for text in (name, asked))
    if name.lstrip("0") == asked.lstrip("0"):
        return True
    return any(
        a.isdecimal() and len(a) < 20 and f"{int(a):x}" == b.lstrip("0")
        for a, b in ((name, asked), (asked, name))
    )


def _adds_up(kpi: str) -> bool:
    return kpi.endswith(("_per_s", "_bytes"))


def summarise(samples: Sequence[Sample]) -> Sample:
    """Return one sample for stations that were measured together."""
    summary: Sample = {"stations": len(samples), "summary": "rates and buffers summed, the rest averaged"}
    for key in dict.fromkeys(key for sample in samples for key in sample):
        values = [sample[key] for sample in samples if isinstance(sample.get(key), int | float)]
        if values:
            summary[key] = max(values) if key == "link_up" else sum(values) / (_adds_up(key) or len(values))
    return summary


class LogSummary:
    """Summarises the pieces of a log in turn. ``ends_s`` is the time of each station's last row.

    Stations need not report together: between two of its rows, each counts with the earlier, for two seconds.
    """

    def __init__(self, kpis: Sequence[str], ends_s: NDArray[np.float64]) -> None:
        self._kpis, self._ends_s = kpis, ends_s
        self._held = np.empty((0, len(kpis) + 2))

    def __call__(self, rows: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return each time, and its summary. A row is a time, the KPIs, and its station's number."""
        moments = np.unique(rows[:, 0])
        rows = np.concatenate([self._held, rows])
        rows = rows[np.argsort(rows[:, -1], kind="stable")]
        firsts = np.flatnonzero((np.diff(rows[:, [0, -1]], axis=0, prepend=-np.inf) != 0).any(axis=1))
        times_s, stations, values = rows[firsts, 0], rows[firsts, -1], _means(rows[:, 1:-1], firsts)
        newest = np.diff(stations, append=-1) != 0
        next_s = np.where(
            newest, np.nextafter(self._ends_s[stations.astype(int)], np.inf), np.roll(times_s, -1)
        )
        until_s = np.minimum(next_s, times_s + HOLD_S)
        self._held = np.column_stack([times_s, values, stations])[newest & (until_s > moments[-1])]
        both = np.hstack([np.nan_to_num(values), ~np.isnan(values)])
        first, last = moments.searchsorted([times_s, until_s])
        total, count = np.hsplit(_cover(len(moments), first, last, both), 2)
        adds = [_adds_up(kpi) for kpi in self._kpis]
        summary = total / np.where(count == 0, np.nan, np.where(adds, 1, count))
        return moments, np.where([kpi == "link_up" for kpi in self._kpis], np.ceil(summary), summary)


def _cover(size: int, first: NDArray, last: NDArray, values: NDArray) -> NDArray[np.float64]:
    """Return, for each of ``size`` places, the sum of the values whose range ``first:last`` covers it.

    This is a segment tree. A running sum would be simpler, but one huge value would spoil all that follow.
    """
    total = np.zeros((size, values.shape[1]))
    if (some := first < last).any():
        first, last, values = first[some], last[some], values[some]
        for odd, places in ((first % 2 == 1, first), (last % 2 == 1, last - 1)):
            total += np.column_stack([np.bincount(places[odd], column, size) for column in values[odd].T])
        total += _cover((size + 1) // 2, (first + 1) // 2, last // 2, values).repeat(2, axis=0)[:size]
    return total


def merge_equal_times(times_s: NDArray, values: NDArray) -> tuple[NDArray, NDArray]:
    """Return one row for each of the sorted times."""
    firsts = np.flatnonzero(np.diff(times_s, prepend=-np.inf))
    return times_s[firsts], _means(values, firsts)


def _means(values: NDArray, firsts: NDArray) -> NDArray:
    if len(firsts) == len(values):
        return values
    count = np.add.reduceat(~np.isnan(values), firsts, dtype=np.int64)
    return np.add.reduceat(np.nan_to_num(values), firsts) / np.where(count, count, np.nan)
