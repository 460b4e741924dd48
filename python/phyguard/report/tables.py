"""The report's tables: sensors, events, models and the sensors' own problems."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from ..core.records import Event
from ..core.units import format_hz, format_rough_hz
from ..models.labels import NO_DATA
from .charts import format_time, swatch
from .markup import Child, quiet, table, tag
from .trace import JAMMING, MOST_EVENTS, SNAPSHOTS, PlacedEvent, Trace, number

Listed = tuple[int, Trace, PlacedEvent]
"""An event, with its number in the report."""


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def format_duration(length: float, clock: str = "") -> str:
    if clock == SNAPSHOTS:
        return count(round(length), "snapshot")
    if abs(length) < 120:
        return f"{length:.2f} s"
    minutes, seconds = divmod(round(length), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def _show(value: Any, words: Callable[[float], str]) -> str | None:
    return None if number(value) is None else words(value)


def _time(time: float, trace: Trace) -> Element:
    return tag("span", format_time(time, trace.clock), style="white-space:nowrap")


def sensor_table(traces: Sequence[Trace]) -> Element:
    def row(place: int, trace: Trace) -> list[Child]:
        blind = np.count_nonzero((np.array(trace.labels) == NO_DATA)[trace.codes])
        alarms, total = np.count_nonzero(trace.alarms[trace.codes]), len(trace.codes)
        start, end = trace.span
        return [
            tag("a", trace.name, href=f"#sensor-{place}"),
            trace.chain,
            _time(start, trace),
            format_duration(end - start, trace.clock),
            f"{total:,}",
            f"{alarms:,} ({alarms / total:.1%})",
            f"{trace.kinds.total():,}",
            *(f"{amount:,}" if amount else None for amount in (blind, trace.shed, trace.runs - 1)),
        ]

    heads = ("Sensor", "Chain", "From", "For", "Verdicts", "Alarms", "Events", "No data", "Shed", "Restarts")
    return table(heads, [row(place, trace) for place, trace in enumerate(traces, 1)])


def list_events(traces: Sequence[Trace]) -> list[Listed]:
    """Number the events in order of time, and keep the longest if there are too many for a page."""
    listed, before = [], 0
    for axis in sorted({(trace.chain, trace.clock) for trace in traces}):
        own = [trace for trace in traces if (trace.chain, trace.clock) == axis]
        places = (
            1
            + before
            + np.concatenate([trace.event_starts for trace in own]).argsort(kind="stable").argsort()
        )
        first = 0
        for trace in own:
            listed += [(int(places[first + event.place]), trace, event) for event in trace.events]
            first += len(trace.event_starts)
        before += first
    return sorted(longest(listed, MOST_EVENTS), key=lambda entry: entry[0])


def longest(listed: Sequence[Listed], most: int) -> list[Listed]:
    return sorted(listed, key=lambda entry: (-entry[2].length, entry[0]))[:most]


def event_tables(listed: Sequence[Listed], total: int) -> list[Element]:
    if not listed:
        return [
            tag("p", "There were no events. A lone alarm is not one: it takes several verdicts in a row.")
        ]
    parts = []
    for chain in dict.fromkeys(trace.chain for _, trace, _ in listed):
        own = [entry for entry in listed if entry[1].chain == chain]
        heads, measure = _MEASURES[chain == JAMMING]
        rows = [[*_event_cells(*entry), *measure(entry[2].details)] for entry in own]
        ids = [f"event-{place}" for place, *_ in own]
        parts.append(table(("#", "Sensor", chain.capitalize(), "Start", "Duration", *heads), rows, ids))
    cut = f" Only the {len(listed):,} longest of {total:,} are listed." * (total > len(listed))
    open_ended = any(event.details["ended_by"] == "end of stream" for *_, event in listed)
    legend = " ≥ marks an event that was still on when its run ended." * open_ended
    return [*parts, quiet(f"Measurements are medians over the event.{legend}{cut}")]


def _event_cells(place: int, trace: Trace, event: PlacedEvent) -> list[Child]:
    name, still_on = event.details["kind"], event.details["ended_by"] == "end of stream"
    length = "≥ " * still_on + format_duration(event.length, trace.clock)
    kind = swatch(name if trace.chain == JAMMING else "spoofed", name)
    return [str(place), trace.name, kind, _time(event.start, trace), length]


def _jamming_cells(event: Event) -> list[Child]:
    found: Mapping[str, Any] = event["interference"] or {}
    return [
        _show(found.get("frequency_hz"), lambda hz: f"{hz / 1e6:.3f} MHz"),
        _show(found.get("offset_hz"), lambda hz: f"{hz / 1e6:+.3f} MHz"),
        _show(found.get("bandwidth_hz"), format_rough_hz),
        _show(found.get("duty_cycle"), "{:.0%}".format),
        _show(found.get("excess_db"), "{:+.1f} dB".format),
        _show(event["confidence"], "{:.0%}".format),
    ]


def _spoofing_cells(event: Event) -> list[Child]:
    return [
        f"{event['verdicts']:,}",
        _show(event["aoa_deg"], "{:.1f}°".format),
        _show(event["rss_db"], "{:.1f} dB".format),
        _show(event["score"], "{:.1f}".format),
    ]


_MEASURES = {
    True: (
        ("Frequency", "Offset", "Bandwidth", "Duty cycle", "Over background", "Confidence"),
        _jamming_cells,
    ),
    False: (("Spoofed packets", "Angle", "RSS", "Score"), _spoofing_cells),
}


def model_table(traces: Sequence[Trace]) -> list[Element]:
    rows = [
        [
            trace.name,
            tag("code", span.settings["model"]) if span.settings["model"] else "not in the log",
            _time(span.start, trace),
            _time(span.end, trace),
            f"{span.count:,}",
            _show(span.settings["frequency_hz"], format_hz),
            _show(span.settings["rate_hz"], lambda hz: format_hz(hz, "S/s")),
            _show(span.settings["gain_db"], "{:g} dB".format),
        ]
        for trace in traces
        for span in trace.settings_spans
    ]
    heads = ("Sensor", "Model", "From", "To", "Verdicts", "Tuned to", "Rate", "Gain")
    return [table(heads, rows), *more_rows(sum(trace.unlisted["settings_spans"] for trace in traces))]


def health_table(traces: Sequence[Trace]) -> list[Element]:
    rows: list[list[Child]] = [
        [trace.name, _time(time, trace), text] for trace in traces for time, text in sorted(trace.health)
    ]
    more = more_rows(sum(trace.unlisted["health"] for trace in traces))
    return [table(("Sensor", "Time", "Message"), rows), *more] if rows else []


def more_rows(amount: int) -> list[Element]:
    return [quiet(f"Not listed: {count(amount, 'later row')}.")] if amount else []
