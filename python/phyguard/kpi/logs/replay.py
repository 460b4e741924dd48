"""Hands out a log's samples as a stream reaches their time."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...core.clock import EPOCH_LIKE_S, format_utc
from ...core.errors import InputError
from ..schema import HOLD_S, KpiLog

_LOOK_BACK_S = 60.0
_TOO_LONG = 300
"""Times as long as the stream. A log in milliseconds is a thousand, less what it misses at either end."""


class LogReplay:
    """``origin_s`` is the UTC of the stream's start, or None if it is not known."""

    def __init__(self, log: KpiLog, name: str) -> None:
        self._log, self._name, self.own = log, name, log.own
        self._pieces: Iterator[KpiLog] | None = None
        self._piece: KpiLog | None = None
        self._next = 0

    def check(self, origin_s: float | None, duration_s: float = math.inf) -> None:
        """Raise unless some sample bears on a stream of this start and length."""
        shift_s, (first_s, last_s) = self.shift_s(origin_s), self._log.span_s
        piece = next(self._log.pieces(shift_s - HOLD_S), None)
        if piece is None or piece.times_s[0] >= shift_s + duration_s + 1e-6:
            show = format_utc if shift_s else "{:g} s".format
            end = f" to {show(shift_s + duration_s)}" if duration_s < math.inf else ""
            raise InputError(
                f"{self._name} runs from {show(first_s)} to {show(last_s)}, but the samples from "
                f"{show(shift_s)}{end}: check the log's time zone and unit, or give the start time (--start-time)"
            )
        if not shift_s and last_s - first_s > _TOO_LONG * max(duration_s, 1.0):
            self._refuse_finer_unit(piece.times_s, duration_s)

    def _refuse_finer_unit(self, times_s: NDArray[np.float64], duration_s: float) -> None:
        """Milliseconds from 0 look like the seconds of a log that is slow and far longer than the stream."""
        if (column := self._log.unitless_column) and len(times_s) > 1 and np.median(np.diff(times_s)) >= 1:
            raise InputError(
                f"{self._name} runs to {self._log.span_s[1]:g}, and the samples last {duration_s:g} s, so its "
                f"times may not be seconds: give their unit, as in --kpi-column '{column:.60}=time:ms' or :s"
            )

    def until(self, end_s: float, origin_s: float | None, last: bool = False) -> NDArray[np.float64]:
        """Return the samples not yet given up to stream time ``end_s``, each as its stream time and its values."""
        shift_s = self.shift_s(origin_s)
        if self._pieces is None or last:
            self.check(origin_s, end_s if last else math.inf)
        if self._pieces is None:
            self._pieces = self._log.pieces(shift_s - _LOOK_BACK_S)
            self._piece = next(self._pieces)
        parts = [np.empty((0, 1 + len(self._log.names)))]
        while piece := self._piece:
            chosen = slice(
                self._next, max(self._next, int(piece.times_s.searchsorted(shift_s + end_s + 1e-6)))
            )
            parts.append(np.column_stack([(piece.times_s[chosen] - shift_s).round(6), piece.values[chosen]]))
            self._next = chosen.stop
            if self._next < len(piece.times_s):
                break
            self._piece, self._next = next(self._pieces, None), 0
        return np.concatenate(parts)

    def shift_s(self, origin_s: float | None) -> float:
        """Return the log's time at the stream's start."""
        first_s, _ = self._log.span_s
        if first_s < EPOCH_LIKE_S:
            return 0.0
        if origin_s is None:
            raise InputError(
                f"{self._name} is stamped in UTC, from {format_utc(first_s)}, but the recording does "
                "not say when it began: give the start time (--start-time), or stamp the log in seconds from it"
            )
        return round(origin_s, 6)
