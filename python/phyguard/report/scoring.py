"""Holds verdicts against what was really on: a confusion matrix, and the delay of each detection."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from ..core.errors import InputError
from ..models.labels import BENIGN
from ..recordings.datasets.schedule import JammerSchedule
from .charts import Span, format_time, swatch
from .confusion import Confusion
from .markup import Child, quiet, table, tag
from .tables import count, format_duration, more_rows
from .trace import CLEAR, JAMMING, MOST_ROWS, SPOOFING, UTC, Trace

_SLACK_S = 0.005
_SPOOFED = "spoofed"


@dataclass
class Detection:
    """One entry of the schedule. A delay runs from its start to the end of the first such verdict; None is never."""

    span: Span
    alarm: float | None
    named: float | None
    share: float
    seen_start: bool


@dataclass
class Score:
    """``spans`` is the schedule on the trace's own axis. ``gaps_are_clean`` if it lists only what was on."""

    trace: Trace
    spans: list[Span]
    gaps_are_clean: bool
    confusion: Confusion
    detections: list[Detection]


def score_all(
    traces: Sequence[Trace], schedule: JammerSchedule, start_utc_s: float | None
) -> tuple[list[Score], list[str]]:
    """Score each trace that the schedule speaks of, and return notes on those that it misses in time."""
    only_spoofing = all(trace.chain == SPOOFING for trace in traces)
    of_spoofing = any(_is_spoofing(entry.label) for entry in schedule.entries)
    scores, errors = [], []
    for trace in traces:
        if trace.chain == SPOOFING and not (only_spoofing or of_spoofing):
            continue
        origin_s = trace.origin if trace.clock == UTC else start_utc_s
        try:
            schedule.check(origin_s, trace.span[1] - trace.origin, trace.name)
        except InputError as error:
            errors.append(error)
            continue
        shift_s = trace.origin - (origin_s or 0) * schedule.is_utc
        scores.append(score(trace, spans_for(trace, schedule, shift_s, only_spoofing)))
    if errors and not scores:
        raise errors[0]
    return scores, list(map(str, errors))


def _is_spoofing(label: str) -> bool:
    return label.startswith("spoof")


def spans_for(
    trace: Trace, schedule: JammerSchedule, shift_s: float, only_spoofing: bool = False
) -> list[Span]:
    """Return the entries that bear on the trace's chain, on its axis."""
    spans = []
    for entry in schedule.entries:
        label = entry.label
        if label in CLEAR.values():
            label = BENIGN
        elif trace.chain == SPOOFING and (only_spoofing or _is_spoofing(label)):
            label = _SPOOFED
        elif trace.chain == SPOOFING or _is_spoofing(label):
            continue
        spans.append((entry.start_s + shift_s, entry.end_s + shift_s, label))
    return spans


def score(trace: Trace, spans: list[Span], within: tuple[float, float] = (-math.inf, math.inf)) -> Score:
    """A window that is not wholly of one label, or not ``within``, has no truth and is left out."""
    gaps_are_clean = all(label != BENIGN for *_, label in spans)
    said = np.array([BENIGN if label == CLEAR[trace.chain] else label for label in trace.labels])
    alarm = trace.alarms[trace.codes]
    windows = trace.chain == JAMMING
    start, end = (trace.start + _SLACK_S, trace.end - _SLACK_S) if windows else (trace.start + 1e-6,) * 2
    names = list(dict.fromkeys([BENIGN, *(label for *_, label in spans)]))
    untouched, unclear = -1, -2
    truth = np.full(len(start), untouched, np.int32)
    detections, reach = [], np.maximum.accumulate(end)
    for on, off, label in sorted(set(spans)):
        touched = slice(reach.searchsorted(on), start.searchsorted(off))
        code = names.index(label)
        whole = (start[touched] >= on) & (end[touched] <= off) & np.isin(truth[touched], (untouched, code))
        truth[touched] = np.where(whole, code, unclear)
        if label != BENIGN and touched.start < touched.stop:
            delays = (trace.end if windows else trace.start)[touched] - on
            hits = alarm[touched], (said == label)[trace.codes[touched]]
            first, named = (max(0.0, float(delays[hit][0])) if hit.any() else None for hit in hits)
            share = float(alarm[touched][whole if whole.any() else ~whole].mean())
            # A sensor that began later, or was down just then, has no delay to show.
            seen_start = trace.start[touched.start] <= on + _SLACK_S or (not windows and touched.start > 0)
            detections.append(Detection((on, off, label), first, named, share, bool(seen_start)))
    truth[truth == untouched] = 0 if gaps_are_clean else unclear
    scored = (truth >= 0) & (start >= within[0]) & (end <= within[1])
    confusion = Confusion()
    pairs, amounts = np.unique(truth[scored] * len(said) + trace.codes[scored], return_counts=True)
    for pair, amount in zip(pairs, amounts, strict=True):
        confusion.add(names[pair // len(said)], str(said[pair % len(said)]), int(amount))
    return Score(trace, spans, gaps_are_clean, confusion, detections)


def score_section(scores: Sequence[Score], source: str) -> list[Element]:
    parts = []
    for found in scores:
        trace, confusion = found.trace, found.confusion
        parts += [tag("h3", trace.name), tag("p", _summary(found))]
        parts += [_matrix(confusion, trace)] if confusion.windows else []
        heads = ("On", "From", "For", "First alarm after", "Named rightly after", "Verdicts with an alarm")
        rows = [_delay_cells(detection, trace) for detection in found.detections[:MOST_ROWS]]
        parts += [table(heads, rows), *more_rows(len(found.detections) - len(rows))] if rows else []
        gaps = (
            "counts as clean" if found.gaps_are_clean else "is not scored, since it lists clean stretches too"
        )
        left_out = count(len(trace.codes) - confusion.windows, "verdict")
        parts.append(
            quiet(
                f"The truth is from {source}. Time that it does not list {gaps}. Left out for lying across a "
                f"switch or outside it: {left_out}. A delay runs to the end of the first window or packet to show it."
            )
        )
    return parts


def _summary(found: Score) -> str:
    confusion, sentences = found.confusion, []
    if confusion.windows:
        sentences.append(
            f"{confusion.correct:,} of {confusion.windows:,} verdicts are right ({confusion.accuracy:.2%})."
        )
    if confusion.benign_windows:
        false_alarms = count(confusion.false_alarms, "false alarm")
        sentences.append(
            f"{false_alarms} in {confusion.benign_windows:,} clean ones ({confusion.false_alarm_rate:.2%})."
        )
    if found.detections:
        hits = [detection for detection in found.detections if detection.alarm is not None]
        delays = [detection.alarm or 0 for detection in hits if detection.seen_start]
        median = (
            f", with a median delay of {format_duration(statistics.median(delays), found.trace.clock)}"
            if delays
            else ""
        )
        sentences.append(f"Detected {len(hits):,} of {len(found.detections):,}{median}.")
    return " ".join(sentences) or "No verdict lies wholly within an entry of the schedule."


def _matrix(confusion: Confusion, trace: Trace) -> Element:
    names = [CLEAR[trace.chain] if label == BENIGN else label for label in confusion.labels]
    lines = [tag("tr", tag("th", "truth ↓  verdict →"), *(tag("th", name) for name in names))]
    for y, row in enumerate(confusion.matrix):
        cells = []
        for x, amount in enumerate(row):
            ink = f"rgba({'46,160,87' if x == y else '209,53,27'},{0.15 + 0.45 * amount / max(1, sum(row)):.2f})"
            cells.append(tag("td", f"{amount:,}", style=f"background:{ink}" if amount else "color:#aab1bb"))
        lines += [tag("tr", tag("th", names[y]), *cells)] if any(row) else []
    return tag("table", *lines, class_="matrix")


def _delay_cells(detection: Detection, trace: Trace) -> list[Child]:
    def delay(length: float | None, never: str) -> Child:
        if length is None:
            return tag("b", never)
        return (
            format_duration(length, trace.clock) if detection.seen_start else "on before the verdicts began"
        )

    on, off, label = detection.span
    return [
        swatch(label),
        format_time(on, trace.clock),
        format_duration(off - on, trace.clock),
        delay(detection.alarm, "missed"),
        delay(detection.named, "never") if trace.chain == JAMMING else None,
        f"{detection.share:.0%}",
    ]
