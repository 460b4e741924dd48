"""One sensor's verdicts as columns on one time axis, with the events that they make."""

import heapq
import itertools
import math
from array import array
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ..core.channels import MOST_CHANNELS, channel_of
from ..core.errors import PhyGuardError
from ..core.events import EventTracker, episode
from ..core.records import Event, JammingVerdict, Verdict
from ..core.spool import Spool
from ..kpi.own import MOST_OWN, is_own_name
from ..kpi.schema import INDEX
from ..models.labels import BENIGN, NO_DATA
from ..recordings.datasets.schedule import MOST_LABELS
from .fields import JAMMING, SNAPSHOTS, SPOOFING, UTC, number, shift_jamming, suspicion, text, utc_of
from .series import Series, extend

CLEAR = {JAMMING: BENIGN, SPOOFING: "genuine"}
MOST_EVENTS, MOST_ROWS = 1000, 200
"""How many events a page lists, and how many rows for each sensor in its other tables."""

_MEASURED = {
    JAMMING: ("confidence", "power_dbfs", "coverage", "latency_ms"),
    SPOOFING: ("score", "threshold", "aoa_deg", "rss_db"),
}
_SETTINGS = ("model", "frequency_hz", "rate_hz", "gain_db")
_RESYNC_S = 10.0
"""Reading UTC text is slow, and the stream's clock keeps step with it for far longer than this."""


@dataclass
class SettingsSpan:
    """Verdicts in a row from one model, and one tuning or one scan."""

    settings: dict[str, Any]
    start: float
    end: float
    count: int = 0
    channels: set[int] = field(default_factory=set)


class PlacedEvent(NamedTuple):
    """An end event on a log's time axis. ``place`` is its position in ``event_starts``."""

    start: float
    end: float
    place: int
    details: Event

    @property
    def length(self) -> float:
        return self.end - self.start


@dataclass
class SensorHistory:
    """Times are on the axis that ``clock`` names. The arrays exist after ``close``.

    Attributes:
        origin: the time on that axis at which the first stream began.
        events: the longest events.
        kinds: how many episodes there were of each kind.
        health: the time and text of the earliest messages about the sensor itself.
        settings_spans: the first of them.
        unlisted: how many more there were of ``health`` and of ``settings_spans``.
        tunings: the rates and frequencies that occur.
        channels: each one's centre, and its number in ``channel_codes``, where -1 is none.
    """

    name: str
    chain: str
    clock: str
    spool: Spool
    origin: float = 0.0
    runs: int = 1
    shed: int = 0
    order: float = -math.inf
    newest: float = -math.inf
    events: list[PlacedEvent] = field(default_factory=list)
    kinds: Counter[str] = field(default_factory=Counter)
    health: set[tuple[float, str]] = field(default_factory=set)
    settings_spans: list[SettingsSpan] = field(default_factory=list)
    unlisted: Counter[str] = field(default_factory=Counter)
    tunings: set[tuple[float | None, float | None]] = field(default_factory=set)
    channels: dict[int, int] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)
    kpis: dict[str, Series] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.event_starts = array("d")
        self._tracker, self._measured = EventTracker(), _MEASURED[self.chain]
        self._rows: list[Any] = []  # flat, like each of the KPIs' lists: a list of rows is much slower
        self._kpi_rows: dict[tuple[str, ...], list[Any]] = {}
        self._starts, self._ends, self._labels = array("d"), array("d"), array("h")
        self._scores, self._likeliest = array("d"), list[str]()
        self._codes: dict[tuple[str, bool | None], int] = {}
        self._settings: list[Any] = []
        self._tuning: tuple[float | None, float | None] = None, None
        self._channel, self._channels = -1, array("h")
        self._span = SettingsSpan({}, 0, 0)
        self._offset_s, self._synced_s, self._shed_now = 0.0, -math.inf, 0

    def resync(self) -> None:
        """Read the next verdict's own UTC, as after a break in the log."""
        self._synced_s = -math.inf

    def add(self, verdict: dict[str, Any], start: float, end: float, order: float) -> None:
        """Take the next verdict, and change it as it needs. One whose UTC cannot be read raises ``InputError``."""
        restarted = order <= self.order
        if self.clock == UTC and (restarted or not 0 <= start - self._synced_s < _RESYNC_S):
            self._offset_s = utc_of(verdict) - start if verdict.get("utc") else 0.0
            self._synced_s = start
        if restarted:
            self._finish_run()
            self.runs += 1
        start, end = start + self._offset_s, end + self._offset_s
        if not self._starts:
            self.origin = self._offset_s if self._offset_s or self.clock != UTC else start
        self.order, self.newest = order, start
        if shed := verdict.get("shed"):
            self._shed_now = int(number(shed) or self._shed_now)

        alert = None
        if self.chain == JAMMING:
            alarm, label = verdict["jammed"], verdict.get("label") or "unknown"
            alert = shift_jamming(verdict, self._offset_s)
        else:
            alarm, label = verdict["spoofed"], "spoofed"
            verdict["time"] = None if self.clock == SNAPSHOTS else start
        label = NO_DATA if alarm is None else text(label) if alarm else CLEAR[self.chain]
        if (code := self._codes.setdefault((label, alarm), len(self._codes))) == MOST_LABELS:
            raise PhyGuardError(
                f"{self.name} has more than {MOST_LABELS} labels: is its log one of verdicts?"
            )
        self._labels.append(code)
        score, likeliest = suspicion(self.chain, verdict)
        self._scores.append(score)
        self._likeliest.append(likeliest)
        self._starts.append(start)
        self._ends.append(end)
        self._rows += map(verdict.get, self._measured)
        if (kpis := verdict.get("kpi")) and type(kpis) is dict:
            row = self._kpi_rows.setdefault(tuple(kpis), [])
            row.append(end)
            row += kpis.values()
        if (settings := [*map(verdict.get, _SETTINGS)]) != self._settings:
            self._retune(settings, start, bool(verdict.get("visits")))
        self._channels.append(self._channel)
        self._span.end = end
        self._span.count += 1

        verdict["utc"] = verdict["sensor"] = None
        verdict["frequency_hz"], verdict["rate_hz"] = self._tuning
        if alarm:
            found = verdict.get("interference")
            verdict |= {key: number(verdict[key]) for key in episode.MEASURED[self.chain] if key in verdict}
            verdict["label"], verdict["kpi"] = label, None
            verdict["reason"], verdict["jump"] = (
                text(verdict.get("reason") or ""),
                number(verdict.get("jump")),
            )
            verdict["interference"] = (
                {k: number(v) for k, v in found.items()} if isinstance(found, dict) else None
            )
        if alert:
            tuning = {"frequency_hz": self._tuning[0], "rate_hz": self._tuning[1]}
            self._keep(self._tracker.alert(cast(JammingVerdict, alert | tuning)))
        if events := self._tracker.update(cast(Verdict, verdict)):
            self._keep(events)

    def add_health(self, time: float, message: str) -> None:
        self.health.add((time, message))
        if len(self.health) >= 2 * MOST_ROWS:
            self._trim()

    def _retune(self, settings: list[Any], start: float, scanning: bool) -> None:
        self._settings, (model, *numbers) = settings, settings
        known: dict[str, Any] = dict(zip(_SETTINGS, [text(model or ""), *map(number, numbers)], strict=True))
        self._tuning = known["frequency_hz"], known["rate_hz"]
        channel = channel_of(*self._tuning) if self.chain == JAMMING else None
        if channel is not None and len(self.channels) < MOST_CHANNELS:
            self.channels.setdefault(channel, len(self.channels))
        self._channel = -1 if channel is None else self.channels.get(channel, -1)
        if len(self.tunings) < 100 * MOST_ROWS:
            self.tunings.add((known["rate_hz"], known["frequency_hz"]))
        if not (scanning and self._span.settings | {"frequency_hz": known["frequency_hz"]} == known):
            self._begin_span(known, start)
        if channel in self.channels:
            self._span.channels.add(channel)

    def _begin_span(self, known: dict[str, Any], start: float) -> None:
        self._span = SettingsSpan(known, start, start)
        if len(self.settings_spans) < MOST_ROWS:
            self.settings_spans.append(self._span)
        else:
            self.unlisted["settings_spans"] += 1

    def _keep(self, events: list[Event]) -> None:
        for event in events:
            if event["event"] == "end":
                start, end = event["start"], event["end"]
                if start is None or end is None:
                    start, end = event["start_index"] or 0, (event["end_index"] or 0) + 1
                event["model"] = None  # a log may hold anything there, and the page does not show it
                self.events.append(PlacedEvent(start, end, len(self.event_starts), event))
                self.event_starts.append(start)
                self.kinds[event["kind"]] += 1
        if len(self.events) >= 2 * MOST_EVENTS:
            self._trim()

    def _trim(self) -> None:
        """Drop what no page will list."""
        if len(self.events) > MOST_EVENTS:
            self.events = heapq.nsmallest(MOST_EVENTS, self.events, lambda e: (-e.length, e.start))
        self.unlisted["health"] += max(0, len(self.health) - MOST_ROWS)
        self.health = set(heapq.nsmallest(MOST_ROWS, self.health))

    def _finish_run(self) -> None:
        self._keep(self._tracker.finish())
        self.shed, self._shed_now = self.shed + self._shed_now, 0

    def put_aside(self) -> None:
        """Move the measurements of the latest verdicts out of memory."""
        if self._rows:
            table = _floats(self._rows, len(self._measured))
            middle = (np.array(self._starts[-len(table) :]) + np.array(self._ends[-len(table) :])) / 2
            extend(self.series, self.spool, middle, dict(zip(self._measured, table.T, strict=True)))
        if self._kpi_rows:
            tables = {names: _floats(rows, 1 + len(names)) for names, rows in self._kpi_rows.items()}
            ends = np.concatenate([table[:, 0] for table in tables.values()])
            logged = dict.fromkeys([*self.kpis, *itertools.chain(*tables)])
            own = [name for name in logged if name not in INDEX and is_own_name(name)][:MOST_OWN]
            columns, at = {name: np.full(len(ends), np.nan) for name in (*INDEX.keys() & logged, *own)}, 0
            for names, table in tables.items():
                for name in columns.keys() & names:
                    columns[name][at : at + len(table)] = table[:, 1 + names.index(name)]
                at += len(table)
            extend(self.kpis, self.spool, ends, columns)
        self._rows, self._kpi_rows = [], {}

    def close(self) -> None:
        self._finish_run()
        self.put_aside()
        self._trim()
        self.start, self.end, self.codes = map(np.asarray, (self._starts, self._ends, self._labels))
        """``codes`` holds each verdict's place in ``labels`` and ``alarms``."""
        self.channel_codes = np.asarray(self._channels)
        self.scores, self.likeliest = np.asarray(self._scores), np.array(self._likeliest, object)
        self._likeliest = []
        if (self.start[1:] < self.start[:-1]).any():
            order = np.argsort(self.start, kind="stable")
            for column in (self.start, self.end, self.codes, self.channel_codes, self.scores, self.likeliest):
                column[:] = column[order]
        self.labels = [label for label, _ in self._codes]
        self.alarms = np.array([bool(alarm) for _, alarm in self._codes])
        if self.chain == SPOOFING:
            steps = np.diff(self.start)
            step = np.median(steps[steps > 0]) if (steps > 0).any() else 1
            self.end += step
            for series in self.series.values():
                series.shift = step / 2

    @property
    def span(self) -> tuple[float, float]:
        return float(self.start[0]), float(self.end.max())

    def until(self, part: slice) -> NDArray[np.float64]:
        """Where each of these verdicts gives way to the next, since windows may overlap."""
        start, end = self.start[part], self.end[part]
        following = self.start[part.start + 1 : part.stop + 1]
        if self.chain == SPOOFING:  # packets come unevenly, so only a long silence is a gap
            end = np.r_[(start + 20 * (end - start))[: len(following)], end[len(following) :]]
        return np.minimum(end, np.r_[following, np.inf][: len(end)])


def _floats(values: list[Any], width: int) -> NDArray[np.float64]:
    try:
        flat = np.fromiter(values, float, len(values))
    except (TypeError, ValueError, OverflowError):
        flat = np.array([*map(number, values)], float)
    flat[~(np.abs(flat) < 1e30)] = np.nan
    return flat.reshape(-1, width)
