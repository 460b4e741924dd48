"""The report's tables: sensors, events, models and the sensors' own problems."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from ..core.records import Event
from ..core.units import format_hz, format_rough_hz
from ..models.labels import NO_DATA
from .charts import format_time, swatch
from .fields import JAMMING, SNAPSHOTS, number
from .history import MOST_EVENTS, PlacedEvent, SensorHistory
from .markup import Child, quiet, table, tag

Listed = tuple[int, SensorHistory, PlacedEvent]
"""An event, with its number in the report."""
_STILL_ON = ("end of stream", "retuned")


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


def _time(time: float, history: SensorHistory) -> Element:
    return tag("span", format_time(time, history.clock), style="white-space:nowrap")


def sensor_table(histories: Sequence[SensorHistory]) -> Element:
    def row(place: int, history: SensorHistory) -> list[Child]:
        blind = np.count_nonzero((np.array(history.labels) == NO_DATA)[history.codes])
        alarms, total = np.count_nonzero(history.alarms[history.codes]), len(history.codes)
        start, end = history.span
        return [
            tag("a", history.name, href=f"#sensor-{place}"),
            history.chain,
            _time(start, history),
            format_duration(end - start, history.clock),
            f"{total:,}",
            f"{alarms:,} ({alarms / total:.1%})",
            f"{history.kinds.total():,}",
            *(f"{amount:,}" if amount else None for amount in (blind, history.shed, history.runs - 1)),
        ]

    heads = ("Sensor", "Chain", "From", "For", "Verdicts", "Alarms", "Events", "No data", "Shed", "Restarts")
    return table(heads, [row(place, history) for place, history in enumerate(histories, 1)])


def list_events(histories: Sequence[SensorHistory]) -> list[Listed]:
    """Number the events in order of time, and keep the longest if there are too many for a page."""
    listed, before = [], 0
    for axis in sorted({(history.chain, history.clock) for history in histories}):
        own = [history for history in histories if (history.chain, history.clock) == axis]
        places = (
            1
            + before
            + np.concatenate([history.event_starts for history in own]).argsort(kind="stable").argsort()
        )
        first = 0
        for history in own:
            listed += [(int(places[first + event.place]), history, event) for event in history.events]
            first += len(history.event_starts)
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
    for chain in dict.fromkeys(history.chain for _, history, _ in listed):
        own = [entry for entry in listed if entry[1].chain == chain]
        heads, measure = _MEASURES[chain == JAMMING]
        rows = [[*_event_cells(*entry), *measure(entry[2].details)] for entry in own]
        ids = [f"event-{place}" for place, *_ in own]
        parts.append(table(("#", "Sensor", chain.capitalize(), "Start", "Duration", *heads), rows, ids))
    cut = f" Only the {len(listed):,} longest of {total:,} are listed." * (total > len(listed))
    open_ended = any(event.details["ended_by"] in _STILL_ON for *_, event in listed)
    legend = (
        " ≥ marks an event that was still on when its run ended, or the radio left its channel." * open_ended
    )
    return [*parts, quiet(f"Measurements are medians over the event.{legend}{cut}")]


def _event_cells(place: int, history: SensorHistory, event: PlacedEvent) -> list[Child]:
    name, still_on = event.details["kind"], event.details["ended_by"] in _STILL_ON
    length = "≥ " * still_on + format_duration(event.length, history.clock)
    kind = swatch(name if history.chain == JAMMING else "spoofed", name)
    return [str(place), history.name, kind, _time(event.start, history), length]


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


def model_table(histories: Sequence[SensorHistory]) -> list[Element]:
    rows = [
        [
            history.name,
            tag("code", span.settings["model"]) if span.settings["model"] else "not in the log",
            _time(span.start, history),
            _time(span.end, history),
            f"{span.count:,}",
            f"{len(span.channels):,} channels"
            if len(span.channels) > 1
            else _show(span.settings["frequency_hz"], format_hz),
            _show(span.settings["rate_hz"], lambda hz: format_hz(hz, "S/s")),
            _show(span.settings["gain_db"], "{:g} dB".format),
        ]
        for history in histories
        for span in history.settings_spans
    ]
    heads = ("Sensor", "Model", "From", "To", "Verdicts", "Tuned to", "Rate", "Gain")
    return [table(heads, rows), *more_rows(sum(history.unlisted["settings_spans"] for history in histories))]


def health_table(histories: Sequence[SensorHistory]) -> list[Element]:
    rows: list[list[Child]] = [
        [history.name, _time(time, history), text]
        for history in histories
        for time, text in sorted(history.health)
    ]
    more = more_rows(sum(history.unlisted["health"] for history in histories))
    return [table(("Sensor", "Time", "Message"), rows), *more] if rows else []


def more_rows(amount: int) -> list[Element]:
    return [quiet(f"Not listed: {count(amount, 'later row')}.")] if amount else []
