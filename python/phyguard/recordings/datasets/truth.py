"""Where a recorded window's label comes from: a fixed one, a schedule, or announcements. Never from a model."""

import bisect
import itertools
import math
import threading
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ...core.clock import EPOCH_LIKE_S
from ...core.errors import InputError
from ...core.log import log
from ...jamming.window import Window
from ...models.labels import BENIGN
from .schedule import Entry, JammerSchedule, clean_label, snake_case

_SLACK_S = 0.001
_REACH_S = 600.0
"""Further than this from a schedule, nothing is known; a wrong time zone then mislabels nothing."""
_DETECTOR_KEYS = {"confidence", "modalities", "model", "event", "spoofed"}


@dataclass(frozen=True)
class Truth:
    label: str
    notes: dict[str, Any] = field(default_factory=dict)
    burst: tuple[float, float] | None = None
    """The entry's start and end, in UTC if the window has it."""
    straddles: bool = False


class Labeller:
    """Gives every window one label. Subclasses know better."""

    def __init__(self, label: str = BENIGN) -> None:
        self._label = clean_label(label)

    def __call__(self, window: Window) -> Truth | None:
        """Return the truth, or None if it is not known."""
        return Truth(self._label)

    def is_over(self, window: Window) -> bool:
        """Whether a live recording has nothing more to wait for."""
        return False

    def problem(self) -> str | None:
        """Say, after a run, what makes it useless."""
        return None


class ScheduleLabeller(Labeller):
    """``unlisted`` is the label of the time between entries; with None, that time is not recorded."""

    def __init__(
        self, schedule: JammerSchedule, unlisted: str | None = BENIGN, reach_s: float = _REACH_S
    ) -> None:
        self._schedule, self._reach_s = schedule, reach_s
        self._unlisted = clean_label(unlisted) if unlisted else None
        self._checked = self._hit = False

    def __call__(self, window: Window) -> Truth | None:
        schedule, origin_s = self._schedule, _origin_s(window)
        shift_s = origin_s if schedule.is_utc else 0
        start_s, end_s = (shift_s + time_s for time_s in _signal_span(window))
        if not self._checked:
            self._checked = True
            schedule.check(origin_s, math.inf, "the stream")
            if (wait_s := schedule.span_s[0] - start_s) > self._reach_s:
                log.warning(
                    "%s starts in %.0f minutes: recording begins shortly before", schedule.source, wait_s / 60
                )
        entries = schedule.during(start_s + _SLACK_S, end_s - _SLACK_S)
        self._hit |= bool(entries)
        first_s, last_s = schedule.span_s
        near = first_s - self._reach_s < end_s and start_s < last_s + self._reach_s
        return _prevailing_truth(
            entries, start_s, end_s, self._unlisted if near else None, origin_s - shift_s
        )

    def is_over(self, window: Window) -> bool:
        now_s = window.utc_s if self._schedule.is_utc else window.start_s
        return window.live and now_s + window.window_s >= self._schedule.span_s[1] - _SLACK_S

    def problem(self) -> str | None:
        return None if self._hit else f"{self._schedule.source} misses the stream: no window lay in any entry"


class AnnouncementLabeller(Labeller):
    """Each announced label holds until the next. ``label`` holds before the first; if empty, nothing does."""

    def __init__(self, label: str = "") -> None:
        self._entries = [Entry(-math.inf, math.inf, clean_label(label))] if label else []
        self._waiting: list[tuple[float | None, float, str, dict[str, Any]]] = []
        self._lock = threading.Lock()
        self._reached_s = 0.0

    def announce(self, message: Any) -> None:
        """Take a label, or a dict with ``label``, optionally ``time`` (UTC or stream seconds), and further notes."""
        if isinstance(message, tuple) and len(message) == 2:  # a key and a value, as Companion's widgets send
            message = message[1]
        notes = (
            {snake_case(str(k)): v for k, v in message.items()}
            if isinstance(message, dict)
            else {"label": message}
        )
        if _DETECTOR_KEYS & set(notes):
            raise InputError("a detector's verdicts and events are never taken as truth")
        label, time_s = notes.pop("label", None), notes.pop("time", None)
        if not isinstance(label, str) or not (time_s is None or _is_number(time_s)):
            raise InputError(
                f"{message!r:.60} is neither a label nor a dict with a label and a time in seconds"
            )
        notes = {key: value for key, value in notes.items() if isinstance(value, str) or _is_number(value)}
        with self._lock:
            self._waiting.append((time_s, time.time(), clean_label(label), notes))

    def __call__(self, window: Window) -> Truth | None:
        origin_s = _origin_s(window)
        with self._lock:
            waiting, self._waiting = self._waiting, []
        for time_s, arrived_s, label, notes in waiting:
            if time_s is None:
                time_s = arrived_s if window.live and origin_s else self._reached_s
            if time_s > EPOCH_LIKE_S and not origin_s:
                raise InputError("a label is stamped in UTC, but the stream is not: give its start time")
            self._change(time_s - origin_s * (time_s > EPOCH_LIKE_S), label, notes)
        start_s, end_s = _signal_span(window)
        self._reached_s = window.start_s + window.window_s
        self._entries = [entry for entry in self._entries if entry.end_s > start_s + _SLACK_S]
        entries = [
            Entry(max(entry.start_s, 0), min(entry.end_s, end_s), entry.label, entry.notes)
            for entry in self._entries
            if entry.start_s < end_s - _SLACK_S
        ]
        truth = _prevailing_truth(entries, start_s, end_s, None, origin_s)
        # A label that holds from the start, or clean air, is no burst: it is split by blocks of time.
        no_burst = truth and (truth.label == BENIGN or self._entries[0].start_s == -math.inf)
        return replace(truth, burst=None) if truth and no_burst else truth

    def problem(self) -> str | None:
        return None if self._entries else "no label was given or announced, so nothing was recorded"

    def _change(self, time_s: float, label: str, notes: dict[str, Any]) -> None:
        earlier = [entry for entry in self._entries if entry.start_s < time_s]
        later = [entry for entry in self._entries if entry.start_s > time_s]
        if earlier and (last := earlier.pop()):
            if (last.label, last.notes) == (label, notes):
                time_s = last.start_s  # a repeat is no change
            else:
                earlier.append(Entry(last.start_s, time_s, last.label, last.notes))
        self._entries = [
            *earlier,
            Entry(time_s, later[0].start_s if later else math.inf, label, notes),
            *later,
        ]


def _prevailing_truth(
    entries: list[Entry], start_s: float, end_s: float, unlisted: str | None, shift_s: float
) -> Truth | None:
    """Return the truth that holds for longest in this time. A jammer outranks benign traffic beside it."""
    edges = sorted(
        {start_s, end_s, *(min(max(t, start_s), end_s) for e in entries for t in (e.start_s, e.end_s))}
    )
    stretches: list[list[int]] = [[] for _ in edges[1:]]
    for k, entry in enumerate(entries):
        for on in stretches[
            bisect.bisect_left(edges, entry.start_s) : bisect.bisect_left(edges, entry.end_s)
        ]:
            on.append(k)
    seconds: Counter[Any] = Counter()
    for on, (low, high) in zip(stretches, itertools.pairwise(edges), strict=True):
        on = [k for k in on if entries[k].label != BENIGN] or on
        for k in on or [-1]:
            seconds[k] += high - low  # type: ignore[assignment]
    truths = [
        Truth(entries[k].label, entries[k].notes, (entries[k].start_s + shift_s, entries[k].end_s + shift_s))
        if k >= 0
        else unlisted and Truth(unlisted)
        for k, held_s in seconds.most_common()
        if held_s > 2 * _SLACK_S
    ]
    if not truths or not (main := truths[0]):
        return None
    changes = any(
        not other or other.label != main.label or (other.notes != main.notes and main.label != BENIGN)
        for other in truths[1:]
    )
    return Truth(main.label, main.notes, main.burst, changes)


def _origin_s(window: Window) -> float:
    """The UTC of the stream's start, or 0 if it is not known."""
    return 0.0 if math.isnan(window.utc_s) else window.utc_s - window.start_s


def _signal_span(window: Window) -> tuple[float, float]:
    """The part of the window in which there is signal: a short recording ends inside its only window."""
    rows = np.flatnonzero(window.frames)
    last_s = (rows[-1] + 1) * window.row_s if window.has_spectrum else math.inf
    return window.start_s, window.start_s + min(window.window_s, float(last_s))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e300
