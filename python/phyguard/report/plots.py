"""Lays the report's pictures out: the timeline, each sensor's plots, and the start of each event."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

import numpy as np

from ..core.errors import InputError
from ..core.units import format_hz
from ..kpi.logs.replay import LogReplay
from ..kpi.own import MEANING
from ..kpi.schema import HOLD_S, NAMES, SCHEMA, KpiLog
from ..recordings.iq import Recording
from .charts import Panel, Span, format_time, swatch
from .fields import JAMMING, SNAPSHOTS, UTC
from .history import SensorHistory
from .markup import quiet, tag
from .series import Series, extend
from .tables import Listed, format_duration, longest

if TYPE_CHECKING:
    from .spectrogram import Spectrograms

_PICTURED_EVENTS = 8
_BEFORE_S, _AFTER_S = 0.2, 0.8
"""A window is jammed if the jammer came on anywhere in it, so a picture must go on for longer than one."""
_LEAST_SHARE = 0.01
"""A recording of less of the log, such as one capture from a day, would be a sliver in the overview."""
_POINTS = 250_000
"""For all plots together, which bounds the page's size."""
_HOW_TO_READ = (
    "Events are shaded. The line is the mean of the values in each pixel, and the band is their range. "
)
_SERIES = {
    "Confidence": ("confidence",),
    "Power (dBFS)": ("power_dbfs",),
    "Coverage": ("coverage",),
    "Score, and its threshold in red": ("score", "threshold"),
    "Angle (°)": ("aoa_deg",),
    "RSS (dB)": ("rss_db",),
    "Verdict latency (ms)": ("latency_ms",),
}


class Plots:
    """``scheduled`` holds what was really on, for each history's ``id`` that has a schedule."""

    def __init__(self, histories: Sequence[SensorHistory], events: Sequence[Listed]) -> None:
        self._histories, self._events = histories, events
        self.scheduled: dict[int, list[Span]] = {}
        self.recorded = histories[0]
        """The history that the recording and the KPI log belong to."""
        self.pictures: Spectrograms | None = None

    def add_recording(self, recording: Recording) -> list[str]:
        """Find the history that the recording belongs to, and return any doubt about it."""
        from .spectrogram import Spectrograms  # compiled code, which takes a while to load

        timed = [history for history in self._histories if history.clock != SNAPSHOTS]
        fitting = [history for history in timed if _same_tuning(history, recording)]
        if not fitting:
            tuning = format_hz(recording.rate_hz, "S/s")
            tuning += f" and {format_hz(recording.frequency_hz)}" if recording.frequency_hz else ""
            raise InputError(
                f"{recording.path} is at {tuning}, and no log has times and that tuning: leave it out"
            )
        start_s = recording.start_utc_s or math.inf
        covered = [
            t for t in fitting if t.clock == UTC and t.span[0] - recording.span_s < start_s < t.span[1]
        ]
        self.recorded = (covered or fitting)[0]
        self.pictures = Spectrograms(recording, start_s if covered else self.recorded.origin)
        if self.recorded.clock == UTC and not covered:
            return [
                f"{recording.path} has no UTC within the log, so it is drawn from the start of {self.recorded.name}"
            ]
        return []

    def add_kpis(self, kpis: KpiLog, name: str, start_utc_s: float | None) -> None:
        """Plot a KPI log in place of the same KPIs in the verdicts, which hold only one value a window."""
        history = self.recorded
        if history.clock == SNAPSHOTS:
            raise InputError(f"{history.name} has no times to plot {name} against")
        origin_s = history.origin if history.clock == UTC else start_utc_s
        replay, length_s = LogReplay(kpis, name), history.span[1] - history.origin
        replay.check(origin_s, length_s)
        shift_s, given = replay.shift_s(origin_s), dict[str, Series]()
        for piece in kpis.pieces(shift_s - HOLD_S):
            if piece.times_s[0] > shift_s + length_s:
                break
            times = piece.times_s - shift_s + history.origin
            extend(given, history.spool, times, dict(zip(piece.names, piece.values.T, strict=True)))
        history.kpis |= given

    def timeline(self) -> list[Element]:
        """One panel for all that is in UTC, and one for each chain that counts from its own start."""
        groups: dict[tuple[str, str], list[SensorHistory]] = {}
        for history in self._histories:
            groups.setdefault((history.clock, "" if history.clock == UTC else history.chain), []).append(
                history
            )
        parts = []
        for (clock, _), histories in groups.items():
            spans = np.array([history.span for history in histories])
            panel = Panel(
                clock, spans.min(), spans.max(), min(1000, max(100, 100_000 // len(self._histories)))
            )
            self._add_schedule(panel, histories[0])
            for history in histories:
                panel.add_verdicts(tag("b", history.name), history)
                self._add_events(panel, history)
            parts.append(panel.element())
        labels = {label: None for history in self._histories for label in history.labels[:20]}
        labels |= {label: None for spans in self.scheduled.values() for *_, label in spans[:1000]}
        return [
            tag("p", *map(swatch, labels), class_="key"),
            *parts,
            quiet(
                "A low bar is an alarm for part of that time. White is time with no verdicts. Click on an event."
            ),
        ]

    def _add_schedule(self, panel: Panel, history: SensorHistory) -> None:
        if id(history) in self.scheduled:
            panel.add_spans("schedule", [(span, span[2], "") for span in self.scheduled[id(history)][:1000]])

    def _spans(self, history: SensorHistory) -> list[tuple[Span, str, str]]:
        return [
            (
                (event.start, event.end, event.details["kind"] if history.chain == JAMMING else "spoofed"),
                f"Event {place}: {event.details['kind']}, {format_duration(event.length, history.clock)}",
                f"event-{place}",
            )
            for place, owner, event in self._events
            if owner is history
        ]

    def _add_events(self, panel: Panel, history: SensorHistory) -> None:
        if spans := self._spans(history):
            panel.add_spans("events", spans)

    def sensors(self) -> list[Element]:
        rows = sum(1 + len(history.series) + len(history.kpis) for history in self._histories)
        parts = []
        for place, history in enumerate(self._histories, 1):
            panel = Panel(history.clock, *history.span, min(1000, max(20, _POINTS // rows)))
            self._add_schedule(panel, history)
            panel.add_verdicts("verdicts", history)
            scale = ""
            if self.pictures and history is self.recorded:
                first, last = self.pictures.span
                if last - first > _LEAST_SHARE * (panel.end - panel.start):
                    scale = self.pictures.add_to(panel, 256)
            shading = sorted((span for span, *_ in self._spans(history)), key=lambda span: span[0] - span[1])[
                :100
            ]
            for name, keys in _SERIES.items():
                if keys[0] in history.series and (name != "Coverage" or history.series["coverage"].least < 1):
                    panel.add_series(
                        name, [history.series[key] for key in keys if key in history.series], shading
                    )
            own = dict.fromkeys(sorted(history.kpis.keys() - NAMES), MEANING)
            for name, meaning in ({kpi.name: kpi.meaning for kpi in SCHEMA} | own).items():
                if name in history.kpis:
                    panel.add_series(tag("code", name, title=meaning), [history.kpis[name]], shading)
            heading = tag("h3", f"{history.name} ({history.chain})", id=f"sensor-{place}")
            parts += [heading, panel.element(), quiet(_HOW_TO_READ + scale)]
        return parts

    def gallery(self) -> list[Element]:
        """The first second of the longest events, at full resolution."""
        if not self.pictures:
            return []
        first, last = self.pictures.span
        history = self.recorded
        inside = [e for e in self._events if e[1] is history and first - _BEFORE_S <= e[2].start < last]
        figures = []
        for place, _, event in sorted(longest(inside, _PICTURED_EVENTS), key=lambda entry: entry[0]):
            start = max(first, event.start - _BEFORE_S)
            panel = Panel(history.clock, start, min(last, start + _BEFORE_S + _AFTER_S), 500, ticks=5)
            scale = self.pictures.add_to(panel, 200)
            link = tag("a", f"Event {place}", href=f"#event-{place}")
            caption = tag(
                "figcaption",
                link,
                f": {event.details['kind']} from {format_time(event.start, history.clock)}. {scale}",
            )
            figures.append(tag("figure", panel.element(), caption))
        cut = [quiet(f"These are the {len(figures)} longest events.")] * (len(inside) > len(figures))
        return [tag("div", *figures, class_="gallery"), *cut] if figures else []


def _same_tuning(history: SensorHistory, recording: Recording) -> bool:
    def agrees(logged: float | None, recorded: float | None) -> bool:
        return not logged or not recorded or math.isclose(logged, recorded, rel_tol=1e-6)

    return any(
        agrees(rate_hz, recording.rate_hz) and agrees(frequency_hz, recording.frequency_hz)
        for rate_hz, frequency_hz in history.tunings
    )
