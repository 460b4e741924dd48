"""When one channel's jamming events start and end.

Evidence is counted in stream time, so that the hop does not matter. One instant lies in every window that
overlaps it. Only jammed verdicts that go on for longer than a window therefore show that something lasts.
"""

import math
from typing import NamedTuple

from ..records import Event, JammingVerdict
from .episode import JammingEpisode

_SLACK_S = 0.005
"""Windows start on a row, so their times are this far from exact."""
_VISIT_STANDS_FOR_S = 0.5
"""A short visit speaks for the time since the one before, up to this long."""
_LONGEST_ROUND_S = 600.0


class _Step(NamedTuple):
    """A verdict in its place in the stream."""

    verdict: JammingVerdict
    window_s: float
    new_s: float
    """How much of its window the one before did not cover."""
    evidence_s: float
    """How much it counts for: that, and in a scan also the time spent on other channels."""
    was_jammed: bool | None
    """What the one before said."""

    @property
    def new_start_s(self) -> float:
        return self.verdict["end"] - self.new_s


class _Suspicion:
    """Jammed verdicts that are no event yet. ``episode`` holds those that the event will begin with."""

    def __init__(self, first: _Step, confirm_s: float) -> None:
        self._confirm_s, self._evidence_s = confirm_s, 0.0
        # The part that this window shares with a clean one was clean.
        start_s = first.new_start_s if first.was_jammed is False else first.verdict["start"]
        self.episode = JammingEpisode(first.verdict, first.verdict.get("onset", start_s))

    def jammed(self, step: _Step) -> bool:
        """Return whether this verdict confirms an event."""
        self.episode.add(step.verdict)
        self._evidence_s += step.evidence_s
        overlapping = step.new_s < step.window_s - _SLACK_S
        needed_s = step.window_s + self._confirm_s if overlapping else max(step.window_s, self._confirm_s)
        is_glitch = self.episode.end - self.episode.start < self._confirm_s
        return self._evidence_s >= needed_s - _SLACK_S and not is_glitch

    def clean(self, step: _Step) -> bool:
        """Return whether any suspicion is left."""
        self._evidence_s -= step.evidence_s / 2  # so a jammer that is found every other window still counts
        return self._evidence_s >= -0.75 * step.evidence_s


class _OpenEvent:
    """Follows an event from its start. ``alert`` is the one that started it, if one did."""

    def __init__(self, episode: JammingEpisode, change_s: float, alert: JammingVerdict | None = None) -> None:
        self.episode, self._change_s = episode, change_s
        self.clean_s = 0.0
        self._others: list[JammingVerdict] = []  # the latest run of jammed verdicts of another kind
        self._others_start_s = 0.0
        self._alerted_s = (alert["start"], alert["end"]) if alert else (-math.inf, -math.inf)
        self._naming = alert is not None  # an alert sees little, so the next windows may name the jammer anew

    def alert(self, alert: JammingVerdict) -> None:
        """The jammer is back, or another has come. Either way the air is not clean."""
        self._naming &= alert["start"] <= self._alerted_s[1]
        self._alerted_s, self.clean_s = (alert["start"], alert["end"]), 0.0
        if alert.get("label") == self.episode.kind:
            self.episode.end = max(self.episode.end, alert["end"])

    def jammed(self, step: _Step) -> list[Event]:
        """Return the end of this event and the start of the next, if the kind has changed for long enough."""
        verdict, episode, label = step.verdict, self.episode, step.verdict.get("label")
        self.clean_s = 0.0
        self._naming &= verdict["start"] < self._alerted_s[1] + step.window_s
        if self._naming and verdict["end"] <= self._alerted_s[1]:
            return []
        if self._others and self._others[0].get("label") != label:
            self._absorb_others()
        if self._naming or label == episode.kind:
            episode.add(verdict)
            return []
        # The first verdicts of a jammer may hold too little of it to show its onset.
        if not self._others or self._shows_onset(verdict):
            self._others_start_s = self._onset_s(step)
        self._others.append(verdict)
        first, *rest = self._others
        if verdict["end"] - first["start"] < self._change_s - _SLACK_S or not rest:
            return []
        episode.end = min(episode.end, self._others_start_s)
        self.episode, self._others = JammingEpisode(first, self._others_start_s), rest
        self._absorb_others()
        return [episode.end_event("another kind"), self.episode.start_event(verdict["end"])]

    def _shows_onset(self, verdict: JammingVerdict) -> bool:
        """Whether it is the first to show when the jammer of the latest verdicts came on."""
        is_in_first = self.episode.start < verdict.get("onset", math.inf) < self._others[0]["end"]
        return is_in_first and not any("onset" in other for other in self._others)

    def _onset_s(self, step: _Step) -> float:
        """Return when a jammer of another kind began, of which this is the first verdict."""
        onset_s, alert_end_s = self._alerted_s
        if onset_s > self.episode.start and alert_end_s > step.verdict["start"]:
            return onset_s
        if step.verdict.get("onset", -math.inf) > self.episode.start:
            return step.verdict["onset"]
        if step.was_jammed is False:
            return step.new_start_s
        return (
            step.verdict["start"] + step.new_start_s
        ) / 2  # the label turns when it fills half of a window

    def clean(self, step: _Step) -> None:
        """A window that holds only the first of a jammer may look clean, so it takes nothing from an alert."""
        verdict, episode, alert_end_s = step.verdict, self.episode, self._alerted_s[1]
        self._absorb_others()
        self._naming &= verdict["start"] < alert_end_s
        if step.was_jammed and not episode.has_ceased:
            episode.end = max(episode.start, min(episode.end, max(verdict["start"], alert_end_s)))
        self.clean_s += min(step.evidence_s, max(0.0, verdict["end"] - alert_end_s))

    def end(self, ended_by: str) -> Event:
        self._absorb_others()
        return self.episode.end_event(ended_by)

    def _absorb_others(self) -> None:
        for verdict in self._others:
            self.episode.add(verdict)
        self._others = []


class JammingEvents:
    """The air is clean, under suspicion, or has an open event. The arguments are those of ``EventTracker``.

    Attributes:
        heard_s: the end of the latest verdict or alert.
    """

    def __init__(self, confirm_s: float, release_s: float, change_s: float) -> None:
        self._confirm_s, self._release_s, self._change_s = confirm_s, release_s, change_s
        self._previous: JammingVerdict | None = None
        self._suspicion: _Suspicion | None = None
        self._open: _OpenEvent | None = None
        self._ever_clean = False
        self.heard_s: float | None = None

    @property
    def is_open(self) -> bool:
        return self._open is not None

    def alert(self, alert: JammingVerdict) -> list[Event]:
        self.heard_s = alert["end"]
        if not alert["jammed"] or round(alert["end"] - alert["start"], 6) < self._confirm_s:
            return []
        if self._open:
            self._open.alert(alert)
            return []
        return self._start(JammingEpisode(alert, alert["start"]), alert["end"], alert)

    def update(self, verdict: JammingVerdict) -> list[Event]:
        events = self.finish() if self._previous and verdict["end"] < self._previous["end"] else []
        previous, self._previous, self.heard_s = self._previous, verdict, verdict["end"]
        if verdict["jammed"] is None:
            return events
        window_s = verdict["end"] - verdict["start"]
        since_s = verdict["end"] - previous["end"] if previous else window_s
        was_jammed = None if previous is None or previous["jammed"] is None else bool(previous["jammed"])
        revisited = bool(verdict.get("visits")) and was_jammed is not None
        evidence_s = min(since_s, max(window_s, _VISIT_STANDS_FOR_S * revisited))
        step = _Step(verdict, window_s, min(since_s, window_s), evidence_s, was_jammed)
        patience_s = _LONGEST_ROUND_S if revisited else self._release_s
        if self._suspicion and verdict["start"] - self._suspicion.episode.end > patience_s:
            self._suspicion = None
        return events + (self._jammed(step) if verdict["jammed"] else self._clean(step))

    def _jammed(self, step: _Step) -> list[Event]:
        if self._open:
            return self._open.jammed(step)
        if not self._suspicion:
            self._suspicion = _Suspicion(step, self._confirm_s)
        elif self._suspicion.jammed(step):
            return self._start(self._suspicion.episode, step.verdict["end"])
        return []

    def _clean(self, step: _Step) -> list[Event]:
        self._ever_clean = True
        if self._suspicion and not self._suspicion.clean(step):
            self._suspicion = None
        if not (event := self._open):
            return []
        event.clean(step)
        if not event.clean_s or event.clean_s < self._release_s - _SLACK_S:
            return []
        self._open = None
        return [event.end("clean")]

    def _start(
        self, episode: JammingEpisode, raised_s: float, alert: JammingVerdict | None = None
    ) -> list[Event]:
        self._suspicion, self._open = None, _OpenEvent(episode, self._change_s, alert)
        return [episode.start_event(raised_s)]

    def finish(self, why: str = "end of stream") -> list[Event]:
        events = []
        # A recording that is too short to confirm anything, but jammed throughout, is an event too.
        throughout = why == "end of stream" and not self._ever_clean
        if self._suspicion and throughout and self._previous and self._previous["jammed"]:
            events += self._start(self._suspicion.episode, self._previous["end"])
        if self._open:
            events.append(self._open.end(why))
        self._previous = self._suspicion = self._open = None
        return events
