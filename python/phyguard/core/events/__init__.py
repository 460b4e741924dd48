"""Turns verdicts, which each judge one window or packet, into events with a start and an end."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..units import format_hz, format_rough_hz
from .episode import Episode, Event, Verdict

_SLACK_S = 0.005
"""Windows start on a row, so their times are this far from exact."""
_STEP_S = 0.1
"""Packets may come a little out of order. Further back than this, their clock was stepped."""


class EventTracker:
    """Debounces the verdicts of both chains, for each sensor apart.

    Args:
        confirm_s: a disturbance shorter than this starts no jamming event, however many windows hold it.
        release_s: clean air for this long ends an event.
        change_s: a jammer of another kind for this long ends one event and starts the next.
        confirm_count, among: this many spoofed packets among that many start a spoofing event.
        release_count: this many true packets in a row, over at least ``release_s``, end it.
    """

    def __init__(
        self,
        confirm_s: float = 0.1,
        release_s: float = 1.5,
        change_s: float = 1.0,
        confirm_count: int = 5,
        among: int = 32,
        release_count: int = 50,
    ) -> None:
        if not (confirm_s >= 0 and release_s >= 0 and change_s > 0):
            raise InputError("confirm_s and release_s cannot be negative, and change_s must be above zero")
        if not 1 <= confirm_count <= among or release_count < 1:
            raise InputError("confirm_count must be from 1 to among, and release_count at least 1")
        self._jamming = (confirm_s, release_s, change_s)
        self._spoofing = (confirm_count, among, release_count, release_s)
        self._tracks: dict[tuple[bool, Any], _Jamming | _Spoofing] = {}

    def update(self, verdict: Verdict) -> list[Event]:
        """Take the next verdict of either chain, and return the events that it brings about."""
        is_record = isinstance(verdict, (dict, Mapping))  # the abstract class alone is slow to test for
        jamming = is_record and "jammed" in verdict and "start" in verdict and "end" in verdict
        if not jamming and not (is_record and "spoofed" in verdict):
            raise InputError(f"{str(verdict)[:60]} is not a verdict: connect a detector's verdicts port")
        key = jamming, verdict.get("sensor")
        if key not in self._tracks:
            self._tracks[key] = _Jamming(*self._jamming) if jamming else _Spoofing(*self._spoofing)
        return self._tracks[key].update(verdict)

    def finish(self) -> list[Event]:
        """End the stream: close what is still open."""
        tracks, self._tracks = self._tracks, {}
        return [event for track in tracks.values() for event in track.finish()]


class _Jamming:
    """Evidence is counted in stream time, so that the hop does not matter.

    One instant lies in every window that overlaps it. Only jammed verdicts that go on for longer than a
    window therefore show that something lasts.
    """

    def __init__(self, confirm_s: float, release_s: float, change_s: float) -> None:
        self._confirm_s, self._release_s, self._change_s = confirm_s, release_s, change_s
        self._previous: Verdict | None = None
        self._episode: Episode | None = None
        self._others: list[Verdict] = []  # the latest run of jammed verdicts of another kind
        self._open = self._ever_clean = False
        self._evidence_s = self._clean_s = 0.0

    def update(self, verdict: Verdict) -> list[Event]:
        events = self.finish() if self._previous and verdict["end"] < self._previous["end"] else []
        previous, self._previous = self._previous, verdict
        window_s = verdict["end"] - verdict["start"]
        step_s = min(window_s, verdict["end"] - previous["end"]) if previous else window_s
        if verdict["jammed"] is None:
            return events
        if self._episode and not self._open and verdict["start"] - self._episode.end > self._release_s:
            self._episode = None
        if verdict["jammed"]:
            return events + self._jammed(verdict, previous, window_s, step_s)
        return events + self._clean(verdict, previous, step_s)

    def _jammed(
        self, verdict: Verdict, previous: Verdict | None, window_s: float, step_s: float
    ) -> list[Event]:
        self._clean_s = 0.0
        if self._episode is None:
            # The part that this window shares with a clean one was clean.
            was_clean = previous is not None and previous["jammed"] is not None and not previous["jammed"]
            self._episode = Episode("jamming", verdict, verdict["end"] - (step_s if was_clean else window_s))
            self._evidence_s = 0.0
            return []
        if self._open:
            return self._follow(self._episode, verdict, window_s - step_s)
        self._episode.add(verdict)
        self._evidence_s += step_s
        overlapping = step_s < window_s - _SLACK_S
        needed_s = window_s + self._confirm_s if overlapping else max(window_s, self._confirm_s)
        self._open = self._evidence_s >= needed_s - _SLACK_S
        return [self._episode.event("start")] if self._open else []

    def _follow(self, episode: Episode, verdict: Verdict, overlap_s: float) -> list[Event]:
        label = verdict.get("label")
        if self._others and self._others[0].get("label") != label:
            self._absorb_others(episode)
        if label == episode.kind:
            episode.add(verdict)
            return []
        self._others.append(verdict)
        first, *rest = self._others
        if verdict["end"] - first["start"] < self._change_s - _SLACK_S or not rest:
            return []
        episode.end = min(episode.end, first["start"] + overlap_s / 2)
        self._episode = Episode("jamming", first, first["start"] + overlap_s / 2)
        self._others = rest
        self._absorb_others(self._episode)
        return [episode.event("end", "another kind"), self._episode.event("start")]

    def _absorb_others(self, episode: Episode) -> None:
        for verdict in self._others:
            episode.add(verdict)
        self._others = []

    def _clean(self, verdict: Verdict, previous: Verdict | None, step_s: float) -> list[Event]:
        self._ever_clean = True
        episode = self._episode
        if episode is None:
            return []
        self._absorb_others(episode)
        if previous and previous["jammed"]:
            episode.end = max(episode.start, min(episode.end, verdict["start"]))
        self._clean_s += step_s
        if not self._open:
            self._evidence_s -= step_s / 2  # so a jammer that is found every other window still counts
            if self._evidence_s < -0.75 * step_s:
                self._episode = None
        elif self._clean_s >= self._release_s - _SLACK_S:
            self._episode, self._open = None, False
            return [episode.event("end", "clean")]
        return []

    def finish(self) -> list[Event]:
        episode, events = self._episode, []
        # A recording that is too short to confirm anything, but jammed throughout, is an event too.
        if episode and (self._open or (not self._ever_clean and self._previous and self._previous["jammed"])):
            self._absorb_others(episode)
            events = [
                *([] if self._open else [episode.event("start")]),
                episode.event("end", "end of stream"),
            ]
        self._episode, self._previous, self._open = None, None, False
        return events


class _Spoofing:
    """Evidence is counted in packets, since a spoofer's packets mingle with the true transmitter's."""

    def __init__(self, confirm_count: int, among: int, release_count: int, release_s: float) -> None:
        self._confirm_count, self._release_count, self._release_s = confirm_count, release_count, release_s
        self._among = among
        self._suspects: deque[tuple[int, Verdict]] = deque()
        self._episode: Episode | None = None
        self._judged = self._clean = 0
        self._newest_s, self._stepped_s = -math.inf, 0.0

    def update(self, verdict: Verdict) -> list[Event]:
        if verdict["spoofed"] is None:
            return []
        verdict = self._on_one_clock(verdict)
        self._judged += 1
        self._clean = 0 if verdict["spoofed"] else self._clean + 1
        if self._episode is None:
            return self._suspect(verdict) if verdict["spoofed"] else []
        if verdict["spoofed"]:
            self._episode.add(verdict)
        elif self._clean >= self._release_count:
            now_s, last_s = verdict.get("time"), self._episode.end
            if now_s is None or last_s is None or now_s - last_s >= self._release_s:
                return self.finish("clean")
        return []

    def _on_one_clock(self, verdict: Verdict) -> Verdict:
        """If the packets' clock is stepped back during an event, its times carry on from before the step."""
        if (time_s := verdict.get("time")) is None:
            return verdict
        suspected = self._suspects and self._suspects[-1][0] > self._judged + 1 - self._among
        if self._episode or suspected:
            back_s = self._newest_s - time_s
            self._stepped_s += back_s if back_s > _STEP_S else 0
        else:
            self._stepped_s = 0.0
        self._newest_s = time_s
        return {**verdict, "time": time_s + self._stepped_s} if self._stepped_s else verdict

    def _suspect(self, verdict: Verdict) -> list[Event]:
        self._suspects.append((self._judged, verdict))
        while self._suspects[0][0] <= self._judged - self._among:
            self._suspects.popleft()
        if len(self._suspects) < self._confirm_count:
            return []
        _, first = self._suspects.popleft()
        self._episode = Episode("spoofing", first, first.get("time"))
        while self._suspects:
            self._episode.add(self._suspects.popleft()[1])
        return [self._episode.event("start")]

    def finish(self, why: str = "end of stream") -> list[Event]:
        episode, self._episode = self._episode, None
        return [episode.event("end", why)] if episode else []


def describe_event(event: Mapping[str, Any]) -> str:
    """Return an event, or a health message, as one line for a person."""
    if event["event"] == "health":
        return str(event.get("message", event.get("kind")))
    edge, verb = ("start", "started") if event["event"] == "start" else ("end", "ended")
    if event.get("ended_by") == "end of stream":
        verb = "was still on when the stream ended"
    when = event.get("utc" if edge == "start" else "end_utc")
    when = when or (
        f"snapshot {event.get(f'{edge}_index')}" if event[edge] is None else f"{event[edge]:.2f} s"
    )
    text = f"{event['chain']} ({event['kind']}) {verb} at {when}"
    if edge == "end" and event.get("duration_s") is not None:
        text += f", after {event['duration_s']:.2f} s"
    found = {**event, **(event.get("interference") or {})}
    if event.get("interference"):
        found["frequency_hz"] = event["interference"].get("frequency_hz")
    else:
        found["frequency_hz"] = None  # the tuning, which says nothing of the jammer
    if found["frequency_hz"] is not None:
        found["offset_hz"] = None
    details = [words(found[key]) for key, words in _DETAILS.items() if found.get(key) is not None]
    sensor = f"{event['sensor']}: " if event.get("sensor") else ""
    return sensor + text + (f": {', '.join(details)}" if details else "")


_DETAILS = {
    "frequency_hz": lambda hz: f"at {format_hz(round(hz, -3))}",
    "offset_hz": lambda hz: f"{format_hz(round(hz, -2))} from the centre",
    "bandwidth_hz": lambda hz: f"{format_rough_hz(hz)} wide",
    "duty_cycle": lambda share: f"on {share:.0%} of the time",
    "excess_db": lambda db: f"{db:+.1f} dB over the background",
    "aoa_deg": lambda degrees: f"from {degrees:.1f}°",
    "rss_db": lambda db: f"at {db:.1f} dB",
}
