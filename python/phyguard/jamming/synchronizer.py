"""Cuts rows and KPIs into aligned windows."""

import math
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..core.clock import EPOCH_LIKE_S
from ..core.errors import InputError
from ..core.log import log
from ..core.recent import RecentItems
from ..kpi.resample import Downsampler
from ..kpi.timed import WIDTH, TimedSamples
from .excerpts import choose_pieces
from .rows import PIECE, ROW, ROW_S
from .stream.onset import LONGEST_EARLY_ROWS, Onsets
from .stream.pooling import POOLED, lay_out, pool_rows
from .window import LONGEST_S, MAX_KPI_STEPS, MIN_S, SHORTEST_S, Window, window_shape

LONGEST_HOP_S = 86400.0
_LONGEST_REPORTED_GAP_S = 60.0
_CARRIED = np.dtype([("index", "i8"), ("piece", PIECE)])
_AT_ONCE = 512  # rows, so that a whole recording is not pooled before its first window


class Synchronizer:
    """Window k covers k × hop to k × hop + window. Lost rows stay gaps; a retune masks the shorter side.

    Args:
        early: also yield a short window soon after each sudden change, with ``early`` set.

    Attributes:
        arrived_s: the stream time up to which rows have come.
    """

    def __init__(
        self,
        window_s: float = 0.5,
        hop_s: float | None = None,
        kpis: Downsampler | None = None,
        early: bool = False,
    ) -> None:
        self.window_s, self.hop_s = window_s, window_s if hop_s is None else hop_s
        self._kpis = kpis or Downsampler()
        if not SHORTEST_S <= window_s <= LONGEST_S:
            raise InputError(f"a window of {window_s:g} s is outside {SHORTEST_S:g} to {LONGEST_S:g} s")
        if not SHORTEST_S <= self.hop_s <= LONGEST_HOP_S:
            raise InputError(f"a hop of {self.hop_s:g} s is outside {SHORTEST_S:g} s to a day")
        if not 1 <= self._kpis.steps <= MAX_KPI_STEPS:
            raise InputError(f"{self._kpis.steps} KPI steps a window is outside 1 to {MAX_KPI_STEPS}")
        self._length = math.floor(window_s / ROW_S + 1e-6)
        self._rows, self._samples = RecentItems(POOLED), TimedSamples()
        self._pieces, self._onsets = RecentItems(_CARRIED), Onsets() if early else None
        self._next = 0
        self.arrived_s = self._judged_s = 0.0
        lay_out(pool_rows(np.zeros(1, ROW)), 0, 1, 1)  # these compile now, not while the radio runs
        Onsets().push(pool_rows(np.zeros(1, ROW)))
        self._kpi_grid(0.0, 0)
        self._samples.thin(0.0)

    @property
    def unjudged_s(self) -> float:
        """How much of the stream's end no window has covered."""
        return max(0.0, self.arrived_s - self._judged_s)

    def add_kpis(self, samples: NDArray) -> None:
        """Take one sample or several: each is its stream time, then the values of ``kpi.schema.NAMES``."""
        if samples.size:
            self._samples.add(samples.reshape(-1, WIDTH))

    def push(self, rows: NDArray) -> Iterator[Window]:
        """Take rows, after the KPIs stamped within them, and yield the windows that they complete."""
        for at in range(0, len(rows), _AT_ONCE):
            part = np.ascontiguousarray(rows[at : at + _AT_ONCE])
            pooled, carried = pool_rows(part, self._rows.extend(len(part))), self._pieces.extend(len(part))
            carried["index"] = part["index"]
            _bytes_of(carried, "piece")[:] = _bytes_of(part, "piece")
            newest = pooled[-1]
            index, seconds = int(newest["index"]), float(newest["seconds"])
            self.arrived_s = index * ROW_S + seconds
            complete = index + (seconds >= ROW_S - 1.5 / float(newest["settings"][0]))
            for first, end in self._onsets.push(pooled) if self._onsets else ():
                yield from self._due(end)
                first = max(first, end - self._length)
                yield self._cut(round(first * ROW_S, 9), first, end, early=True)
            yield from self._due(complete)
            if newest["last"] and not self._next and self.arrived_s >= MIN_S - 1e-6:
                yield self._cut_next()
            kept_from = min(self._first_row(), index - LONGEST_EARLY_ROWS)
            done = int(self._rows.items["index"].searchsorted(kept_from))
            self._rows.drop(done)
            self._pieces.drop(done)
            self._samples.thin(kept_from * ROW_S)

    def _due(self, end_row: int) -> Iterator[Window]:
        while self._first_row() + self._length <= end_row:
            if not self._skip_long_gap():
                yield self._cut_next()

    def _first_row(self) -> int:
        return math.floor(self._next * self.hop_s / ROW_S + 1e-6)

    def _skip_long_gap(self) -> bool:
        first, index = self._first_row(), self._rows.items["index"]
        resumes_s = int(index[index.searchsorted(first)]) * ROW_S
        if resumes_s - first * ROW_S <= _LONGEST_REPORTED_GAP_S:
            return False
        log.warning("no samples from %.3f s to %.3f s: that time is not judged", first * ROW_S, resumes_s)
        self._next = math.floor((resumes_s - self.window_s) / self.hop_s) + 1
        return True

    def _cut_next(self) -> Window:
        first = self._first_row()
        window = self._cut(round(self._next * self.hop_s, 9), first, first + self._length)
        self._next += 1
        self._judged_s = window.start_s + self.window_s
        return window

    def _cut(self, start_s: float, first: int, end_row: int, early: bool = False) -> Window:
        begin, end = self._rows.items["index"].searchsorted([first, end_row])
        tuned = _longest_tuning(self._rows.items[begin:end])
        rows, pieces = self._rows.items[begin:end][tuned], self._pieces.items[begin:end]["piece"][tuned]
        reference = rows[-1] if len(rows) else self._rows.items[begin]
        rate_hz, fft_size, frequency_hz, gain_db, dc_offset_hz = reference["settings"].tolist()
        frames, dead, *_, clipped = np.add.reduce(rows["sums"]).tolist()
        usable_s = float(np.add.reduce(rows["seconds"])) - dead * fft_size / rate_hz if frames else 0.0
        live = bool(reference["live"])
        clock_s = (
            float(reference["host_s" if live else "radio_s"]) + start_s - int(reference["index"]) * ROW_S
        )
        count, group = window_shape(self.window_s)
        power, kurtosis, envelope, row_frames, trace = lay_out(rows, first, group, count)
        return Window(
            *(power, kurtosis, envelope, row_frames),
            rate_hz,
            int(fft_size),
            self._kpi_grid(start_s, end_row),
            start_s,
            self.window_s,
            frequency_hz,
            gain_db,
            dc_offset_hz,
            utc_s=clock_s if clock_s > EPOCH_LIKE_S else math.nan,
            coverage=min(1.0, max(0.0, usable_s / ((end_row - first) * ROW_S))),
            clipped_share=clipped / max(1.0, frames * fft_size),
            live=live,
            released_s=time.monotonic(),
            number=self._next,
            early=early,
            trace=trace,
            pieces=choose_pieces(pieces, first * ROW_S),
        )

    def _kpi_grid(self, start_s: float, end_row: int) -> NDArray[np.float32]:
        # A window may end a little after its last row. Whether the KPIs of that time have come is up to the scheduler.
        samples = self._samples.items
        samples = samples[: samples[:, 0].searchsorted(end_row * ROW_S + 1e-6)]
        return self._kpis(samples[:, 0], samples[:, 1:], start_s, start_s + self.window_s)


def _bytes_of(records: NDArray, name: str) -> NDArray:
    """Return one field as bytes, which copy much faster than a record."""
    kind, offset = records.dtype.fields[name][:2]  # type: ignore[index]
    return records.view(np.uint8).reshape(len(records), -1)[:, offset : offset + kind.itemsize]


def _longest_tuning(rows: NDArray) -> NDArray | slice:
    """Rows of two tunings are never joined: a window is judged on the one that fills more of it, or the later."""
    settings = rows["settings"].view(np.int64)  # as bits, so that NaN equals NaN
    if not (settings != settings[:1]).any():
        return slice(None)
    _, firsts, tuning, counts = np.unique(
        settings, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    return tuning.ravel() == np.lexsort((firsts, counts))[-1]
