"""Holds verdicts against what was really on: a confusion matrix, and the delay of each detection."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from xml.etree.ElementTree import Element

import numpy as np

from ..core.errors import InputError
from ..models.labels import BENIGN
from ..recordings.datasets.layout import SETTINGS
from ..recordings.datasets.schedule import Entry, JammerSchedule
from .charts import Span, format_time, swatch
from .confusion import Confusion
from .fields import JAMMING, SNAPSHOTS, SPOOFING, UTC
from .history import CLEAR, MOST_ROWS, SensorHistory
from .lab.delays import EARLIER, Detection, detections_in
from .lab.judged import Judged, inner_times, trials_of
from .lab.options import LabOptions
from .lab.results import Results, Scale
from .logs import read_logs
from .markup import Child, quiet, table, tag
from .tables import count, format_duration, more_rows

_SPOOFED = "spoofed"


@dataclass
class Score:
    """``spans`` is the schedule on the history's own axis. ``gaps_are_clean`` if it lists only what was on."""

    history: SensorHistory
    spans: list[Span]
    gaps_are_clean: bool
    judged: Judged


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
        scores.append(score(history, entries_for(history, schedule, shift_s, only_spoofing)))
    if errors and not scores:
        raise errors[0]
    return scores, list(map(str, errors))


def _is_spoofing(label: str) -> bool:
    return label.startswith("spoof")


def entries_for(
    history: SensorHistory, schedule: JammerSchedule, shift_s: float, only_spoofing: bool = False
) -> list[Entry]:
    """Return the entries that bear on the history's chain, on its axis."""
    entries = []
    for entry in schedule.entries:
        label = entry.label
        if label in CLEAR.values():
            label = BENIGN
        elif history.chain == SPOOFING and (only_spoofing or _is_spoofing(label)):
            label = _SPOOFED
        elif history.chain == SPOOFING or _is_spoofing(label):
            continue
        # A schedule's gain is the jammer's, not the receiver's.
        notes = {f"jammer_{key}" if key in SETTINGS else key: value for key, value in entry.notes.items()}
        entries.append(Entry(entry.start_s + shift_s, entry.end_s + shift_s, label, notes))
    return entries


def score(
    history: SensorHistory, entries: list[Entry], within: tuple[float, float] = (-math.inf, math.inf)
) -> Score:
    """A window that is not wholly of one label and level, or not ``within``, has no truth and is left out."""
    entries = list({(entry.start_s, entry.end_s, entry.label): entry for entry in entries}.values())
    gaps_are_clean = all(entry.label != BENIGN for entry in entries)
    times = history.start, history.end if history.chain == JAMMING else history.start
    start, end = inner_times(*times)
    rows = [Entry(history.start[0], math.inf, BENIGN), *entries]  # the first stands for unlisted time
    labels = np.array([entry.label for entry in rows], object)
    places, clear = np.zeros(len(start), np.int32), (start >= within[0]) & (end <= within[1])
    reach = np.maximum.accumulate(end)
    for place, entry in enumerate(entries, 1):
        touched = slice(reach.searchsorted(entry.start_s), start.searchsorted(entry.end_s))
        agrees = (places[touched] == 0) | (labels[places[touched]] == entry.label)
        clear[touched] &= (start[touched] >= entry.start_s) & (end[touched] <= entry.end_s) & agrees
        places[touched] = place
    truth = np.where(clear & ((places > 0) | gaps_are_clean), labels[places], np.array(None))
    said = np.array([BENIGN if label == CLEAR[history.chain] else label for label in history.labels], object)
    judged = Judged(
        history.name,
        *times,
        said[history.codes],
        history.scores,
        history.likeliest,
        truth,
        trials_of(history.start, np.array([entry.start_s for entry in rows])[places]),
        places,
        [entry.notes | {"sensor": history.name} for entry in rows],
        [entry for entry in entries if entry.label != BENIGN],
    )
    return Score(history, [(e.start_s, e.end_s, e.label) for e in entries], gaps_are_clean, judged)


def lab_results(scores: Sequence[Score], options: LabOptions) -> tuple[Results, list[Score]]:
    """Return the results of the first score's chain, and all scores with that chain's at the operating point."""
    first, scale, clean = scores[0].history, Scale(), None
    if first.chain == SPOOFING:
        scale = Scale("threshold - score", -1e30, 1e30, SNAPSHOTS if first.clock == SNAPSHOTS else "s")
    alike = [
        found
        for found in scores
        if (found.history.chain, found.history.clock == SNAPSHOTS) == (first.chain, first.clock == SNAPSHOTS)
    ]
    if options.clean:
        clean = np.concatenate(
            [[], *(h.scores for h in read_logs(options.clean)[0] if h.chain == first.chain)]
        )
    known = {name for found in alike for notes in found.judged.notes for name in notes}
    results = Results([found.judged for found in alike], options, known, scale, clean)
    anew = {id(found): stream for found, stream in zip(alike, results.streams, strict=True)}
    return results, [replace(found, judged=anew.get(id(found), found.judged)) for found in scores]


def score_section(scores: Sequence[Score], source: str) -> list[Element]:
    parts = []
    for found in scores:
        history, confusion, detections = found.history, found.judged.confusion(), detections_in(found.judged)
        parts += [tag("h3", history.name), tag("p", _summary(confusion, detections, history.clock))]
        parts += [_matrix(confusion, history)] if confusion.windows else []
        heads = ("On", "From", "For", "First alarm after", "Named rightly after", "Verdicts with an alarm")
        rows = [_delay_cells(detection, history) for detection in detections[:MOST_ROWS]]
        parts += [table(heads, rows), *more_rows(len(detections) - len(rows))] if rows else []
        gaps = (
            "counts as clean" if found.gaps_are_clean else "is not scored, since it lists clean stretches too"
        )
        left_out = count(len(history.codes) - confusion.windows, "verdict")
        parts.append(
            quiet(
                f"The truth is from {source}. Time that it does not list {gaps}. "
                f"Verdicts that straddle a change or lie outside it are left out: {left_out}. "
                "A delay runs to the end of the first window or packet with an alarm."
            )
        )
    return parts


def _summary(confusion: Confusion, detections: Sequence[Detection], clock: str) -> str:
    sentences = []
    if confusion.windows:
        sentences.append(
            f"{confusion.correct:,} of {confusion.windows:,} verdicts are right ({confusion.accuracy:.2%})."
        )
    if confusion.benign_windows:
        false_alarms = count(confusion.false_alarms, "false alarm")
        sentences.append(
            f"{false_alarms} in {confusion.benign_windows:,} clean ones ({confusion.false_alarm_rate:.2%})."
        )
    if detections:
        hits = [detection for detection in detections if detection.alarm_s is not None]
        delays = [detection.alarm_s or 0 for detection in hits if not detection.untimed]
        median = (
            f", with a median delay of {format_duration(statistics.median(delays), clock)}" if delays else ""
        )
        sentences.append(f"Detected {len(hits):,} of {len(detections):,}{median}.")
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
    def delay(length: float | None, never: str, untimed: str) -> Child:
        return tag("b", never) if length is None else untimed or format_duration(length, history.clock)

    on, off, label = detection.burst.start_s, detection.burst.end_s, detection.burst.label
    return [
        swatch(label),
        format_time(on, history.clock),
        format_duration(off - on, history.clock),
        delay(detection.alarm_s, "missed", detection.untimed),
        delay(detection.named_s, "never", EARLIER * (detection.untimed == EARLIER))
        if history.chain == JAMMING
        else None,
        f"{detection.share:.0%}",
    ]
