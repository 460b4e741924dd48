"""A KPI log of any length and order, put aside as it is read and handed out in order of time."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.spool import Slot, Spool
from ..counters import LogRates
from ..own import OwnKpis
from ..schema import HOLD_S, KpiLog
from ..stations import LogSummary, merge_equal_times

MOST_ROWS_OF_ONE_TIME = 200_000
_BLOCK_ROWS, _LEAST_BLOCKS = 256, 32


class SortedRuns:
    """Rows that begin with their time. Each ``add`` is sorted by itself; ``merged`` is an external merge sort."""

    def __init__(self, name: object) -> None:
        self._name, self._spool = name, Spool(name)
        self._slots: list[Slot] = []
        self._blocks: list[NDArray] = []  # for each block: its first and last time, its run and its first row
        self.first_s, self.last_s = math.inf, -math.inf

    def add(self, rows: NDArray[np.float64]) -> None:
        if (np.diff(rows[:, 0]) < 0).any():
            rows = rows[np.argsort(rows[:, 0], kind="stable")]
        firsts = np.arange(0, len(rows), _BLOCK_ROWS)
        lasts = np.minimum(firsts + _BLOCK_ROWS, len(rows)) - 1
        run = np.full(len(firsts), len(self._slots))
        self._blocks.append(np.column_stack([rows[firsts, 0], rows[lasts, 0], run, firsts]))
        self._slots.append(self._spool.put(rows))
        self.first_s, self.last_s = min(self.first_s, rows[0, 0]), max(self.last_s, rows[-1, 0])

    def check(self) -> None:
        """Rows of one time are held together to be merged, so they must be few enough."""
        blocks = np.concatenate(self._blocks)
        times_s, counts = np.unique(blocks[blocks[:, 0] == blocks[:, 1], 0], return_counts=True)
        if counts.max(initial=0) * _BLOCK_ROWS > MOST_ROWS_OF_ONE_TIME:
            raise InputError(
                f"{self._name} has more than {MOST_ROWS_OF_ONE_TIME:,} rows of the one time "
                f"{times_s[counts.argmax()]:.15g}: is that column really the time?"
            )

    def merged(self, from_s: float) -> Iterator[NDArray[np.float64]]:
        """Yield the rows from a time on, in order. Those of one time come in one piece."""
        blocks = np.concatenate(self._blocks)
        blocks = blocks[blocks[:, 1] >= from_s]
        blocks = blocks[np.argsort(blocks[:, 0], kind="stable")]
        at, held = 0, np.empty((0, self._slots[0].shape[1]))
        while at < len(blocks):
            places = blocks[at : at + max(_LEAST_BLOCKS, len(held) // _BLOCK_ROWS), 2:].astype(int).tolist()
            at += len(places)
            rows = np.concatenate(
                [held, *(self._spool.get(self._slots[r], k, _BLOCK_ROWS) for r, k in places)]
            )
            if (np.diff(rows[:, 0]) < 0).any():
                rows = rows[np.argsort(rows[:, 0], kind="stable")]
            first, last = rows[:, 0].searchsorted([from_s, blocks[at, 0] if at < len(blocks) else math.inf])
            held = rows[max(first, last) :]
            if first < last:
                yield rows[first:last]


class SpooledLog(KpiLog):
    """``pieces`` needs little memory. ``times_s`` and ``values`` bring the whole log into it.

    Args:
        runs: rows of a time, the ``kpis``, and then the station's number if the log names stations.
        ends_s: each station's last time, if several are to be summarised.
        counters: those of the ``kpis`` that are running totals.
        unmeasured: those that are left out.
    """

    def __init__(
        self,
        runs: SortedRuns,
        kpis: Sequence[str],
        ends_s: NDArray[np.float64] | None,
        counters: Sequence[str] = (),
        unmeasured: Sequence[str] = (),
        own: OwnKpis = (),
        unitless_column: str = "",
    ) -> None:
        object.__setattr__(self, "own", own)
        object.__setattr__(self, "unitless_column", unitless_column)
        self._runs, self._kpis, self._ends_s = runs, kpis, ends_s
        self._counters, self._unmeasured = counters, unmeasured

    @property
    def span_s(self) -> tuple[float, float]:
        return self._runs.first_s, self._runs.last_s

    def pieces(self, from_s: float = -math.inf) -> Iterator[KpiLog]:
        summary = None if self._ends_s is None else LogSummary(self._kpis, self._ends_s)
        rates = LogRates(self._kpis, self._counters)
        for rows in self._runs.merged(from_s - HOLD_S):
            rows = rates(rows) if self._counters else rows
            times_s, values = summary(rows) if summary else merge_equal_times(rows[:, 0], rows[:, 1:])
            if (first := times_s.searchsorted(from_s)) < len(times_s):
                full = np.full((len(times_s) - first, len(self.names)), np.nan)
                full[:, [*map(self.names.index, self._kpis)]] = values[first:, : len(self._kpis)]
                full[:, [*map(self.names.index, self._unmeasured)]] = np.nan
                yield KpiLog(np.ascontiguousarray(times_s[first:]), full, self.own)

    @cached_property
    def times_s(self) -> NDArray[np.float64]:  # type: ignore[override]
        return np.concatenate([piece.times_s for piece in self.pieces()])

    @cached_property
    def values(self) -> NDArray[np.float64]:  # type: ignore[override]
        return np.concatenate([piece.values for piece in self.pieces()])
