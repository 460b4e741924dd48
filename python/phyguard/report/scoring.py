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
from .history import CLEAR, JAMMING, MOST_ROWS, SPOOFING, UTC, SensorHistory
from .markup import Child, quiet, table, tag
from .tables import count, format_duration, more_rows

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
    """``spans`` is the schedule on the history's own axis. ``gaps_are_clean`` if it lists only what was on."""

    history: SensorHistory
    spans: list[Span]
    gaps_are_clean: bool
    confusion: Confusion
    detections: list[Detection]


def score_all(
    histories: Sequence[SensorHistory], schedule: JammerSchedule, start_utc_s: float | None
) -> tuple[list[Score], list[str]]:
    """Score each history that the schedule speaks of, and return notes on those that it misses in time."""
    only_spoofing = all(history.chain == SPOOFING for history in histories)
    of_spoofing = any(_is_spoofing(entry.label) for entry in schedule.entries)
    scores, errors = [], []
    for history in histories:
        if history.chain == SPOOFING and not (only_spoofing or of_spoofing):
            continue
        origin_s = history.origin if history.clock == UTC else start_utc_s
        try:
            schedule.check(origin_s, history.span[1] - history.origin, history.name)
        except InputError as error:
            errors.append(error)
            continue
        shift_s = history.origin - (origin_s or 0) * schedule.is_utc
        scores.append(score(history, spans_for(history, schedule, shift_s, only_spoofing)))
    if errors and not scores:
        raise errors[0]
    return scores, list(map(str, errors))


def _is_spoofing(label: str) -> bool:
    return label.startswith("spoof")


def spans_for(
    history: SensorHistory, schedule: JammerSchedule, shift_s: float, only_spoofing: bool = False
) -> list[Span]:
    """Return the entries that bear on the history's chain, on its axis."""
    spans = []
    for entry in schedule.entries:
        label = entry.label
        if label in CLEAR.values():
            label = BENIGN
        elif history.chain == SPOOFING and (only_spoofing or _is_spoofing(label)):
            label = _SPOOFED
        elif history.chain == SPOOFING or _is_spoofing(label):
            continue
        spans.append((entry.start_s + shift_s, entry.end_s + shift_s, label))
    return spans


def score(
    history: SensorHistory, spans: list[Span], within: tuple[float, float] = (-math.inf, math.inf)
) -> Score:
    """A window that is not wholly of one label, or not ``within``, has no truth and is left out."""
    gaps_are_clean = all(label != BENIGN for *_, label in spans)
    said = np.array([BENIGN if label == CLEAR[history.chain] else label for label in history.labels])
    alarm = history.alarms[history.codes]
    windows = history.chain == JAMMING
    start, end = (
        (history.start + _SLACK_S, history.end - _SLACK_S) if windows else (history.start + 1e-6,) * 2
    )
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
            delays = (history.end if windows else history.start)[touched] - on
            hits = alarm[touched], (said == label)[history.codes[touched]]
            first, named = (max(0.0, float(delays[hit][0])) if hit.any() else None for hit in hits)
            share = float(alarm[touched][whole if whole.any() else ~whole].mean())
            # A sensor that began later, or was down just then, has no delay to show.
            seen_start = history.start[touched.start] <= on + _SLACK_S or (not windows and touched.start > 0)
            detections.append(Detection((on, off, label), first, named, share, bool(seen_start)))
    truth[truth == untouched] = 0 if gaps_are_clean else unclear
    scored = (truth >= 0) & (start >= within[0]) & (end <= within[1])
    confusion = Confusion()
    pairs, amounts = np.unique(truth[scored] * len(said) + history.codes[scored], return_counts=True)
    for pair, amount in zip(pairs, amounts, strict=True):
        confusion.add(names[pair // len(said)], str(said[pair % len(said)]), int(amount))
    return Score(history, spans, gaps_are_clean, confusion, detections)


def score_section(scores: Sequence[Score], source: str) -> list[Element]:
    parts = []
    for found in scores:
        history, confusion = found.history, found.confusion
        parts += [tag("h3", history.name), tag("p", _summary(found))]
        parts += [_matrix(confusion, history)] if confusion.windows else []
        heads = ("On", "From", "For", "First alarm after", "Named rightly after", "Verdicts with an alarm")
        rows = [_delay_cells(detection, history) for detection in found.detections[:MOST_ROWS]]
        parts += [table(heads, rows), *more_rows(len(found.detections) - len(rows))] if rows else []
        gaps = (
            "counts as clean" if found.gaps_are_clean else "is not scored, since it lists clean stretches too"
        )
        left_out = count(len(history.codes) - confusion.windows, "verdict")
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
            f", with a median delay of {format_duration(statistics.median(delays), found.history.clock)}"
            if delays
            else ""
        )
        sentences.append(f"Detected {len(hits):,} of {len(found.detections):,}{median}.")
    return " ".join(sentences) or "No verdict lies wholly within an entry of the schedule."


def _matrix(confusion: Confusion, history: SensorHistory) -> Element:
    names = [CLEAR[history.chain] if label == BENIGN else label for label in confusion.labels]
    lines = [tag("tr", tag("th", "truth ↓  verdict →"), *(tag("th", name) for name in names))]
    for y, row in enumerate(confusion.matrix):
        cells = []
        for x, amount in enumerate(row):
            ink = f"rgba({'46,160,87' if x == y else '209,53,27'},{0.15 + 0.45 * amount / max(1, sum(row)):.2f})"
            cells.append(tag("td", f"{amount:,}", style=f"background:{ink}" if amount else "color:#aab1bb"))
        lines += [tag("tr", tag("th", names[y]), *cells)] if any(row) else []
    return tag("table", *lines, class_="matrix")


def _delay_cells(detection: Detection, history: SensorHistory) -> list[Child]:
    def delay(length: float | None, never: str) -> Child:
        if length is None:
            return tag("b", never)
        return (
            format_duration(length, history.clock) if detection.seen_start else "on before the verdicts began"
        )

    on, off, label = detection.span
    return [
        swatch(label),
        format_time(on, history.clock),
        format_duration(off - on, history.clock),
        delay(detection.alarm, "missed"),
        delay(detection.named, "never") if history.chain == JAMMING else None,
        f"{detection.share:.0%}",
    ]
