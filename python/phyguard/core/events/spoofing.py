"""When one sensor's spoofing events start and end."""

import math
from collections import deque

from ..records import Event, SpoofingVerdict
from .episode import SpoofingEpisode

_STEP_S = 0.1
"""Packets may come a little out of order. Further back than this, their clock was stepped."""
_CLEAR_JUMP = 2.0
"""On real cards a false alarm seldom jumps twice as far as the threshold, and another sender mostly does."""
_RARE_COUNT, _RARE_AMONG = 2, 16
"""For such jumps, the count and the span of packets are this many times the usual ones."""


class _RecentAlarms:
    """The spoofed ones among the last ``among`` packets, each with its number."""

    def __init__(self, count: int, among: int) -> None:
        self._count, self._among = count, among
        self._alarms: deque[tuple[int, SpoofingVerdict]] = deque()

    def add(self, number: int, verdict: SpoofingVerdict) -> list[SpoofingVerdict]:
        """Return them all, if they are now enough for an event."""
        self._alarms.append((number, verdict))
        while self._alarms[0][0] <= number - self._among:
            self._alarms.popleft()
        return [each for _, each in self._alarms] if len(self._alarms) >= self._count else []

    def reaches(self, number: int) -> bool:
        return bool(self._alarms) and self._alarms[-1][0] > number - self._among

    def clear(self) -> None:
        self._alarms.clear()


class SpoofingEvents:
    """Evidence is counted in packets, since a spoofer's packets mingle with the true transmitter's.

    An unverified transmitter's packets count too, but end only an event that began while it was unverified.
    """

    def __init__(self, confirm_count: int, among: int, release_count: int, release_s: float) -> None:
        self._release_count, self._release_s = release_count, release_s
        self._recent = _RecentAlarms(confirm_count, among)
        self._rare = _RecentAlarms(_RARE_COUNT * confirm_count, _RARE_AMONG * among)
        self._episode: SpoofingEpisode | None = None
        self._judged = self._clean = 0
        self._was_unverified = False
        self._newest_s, self._stepped_s = -math.inf, 0.0

    def update(self, verdict: SpoofingVerdict) -> list[Event]:
        is_unverified = verdict["spoofed"] is None
        if is_unverified and (
            verdict.get("reason") != "unverified" or (self._episode and not self._was_unverified)
        ):
            return []
        verdict = self._on_one_clock(verdict)
        self._judged += 1
        self._clean = 0 if verdict["spoofed"] else self._clean + 1
        if self._episode is None:
            if verdict["spoofed"]:
                return self._suspect(verdict)
            self._was_unverified = is_unverified
        elif verdict["spoofed"]:
            self._episode.add(verdict)
        elif self._clean >= self._release_count:
            now_s, last_s = verdict.get("time"), self._episode.end
            if now_s is None or last_s is None or now_s - last_s >= self._release_s:
                return self.finish("clean")
        return []

    def _on_one_clock(self, verdict: SpoofingVerdict) -> SpoofingVerdict:
        """If the packets' clock is stepped back during an event, its times carry on from before the step."""
        if (time_s := verdict.get("time")) is None:
            return verdict
        if self._episode or any(alarms.reaches(self._judged + 1) for alarms in (self._recent, self._rare)):
            back_s = self._newest_s - time_s
            self._stepped_s += back_s if back_s > _STEP_S else 0
        else:
            self._stepped_s = 0.0
        self._newest_s = time_s
        return {**verdict, "time": time_s + self._stepped_s} if self._stepped_s else verdict

    def _suspect(self, verdict: SpoofingVerdict) -> list[Event]:
        alarms = self._recent.add(self._judged, verdict)
        if not alarms and (verdict.get("jump") or 0) > _CLEAR_JUMP:
            alarms = self._rare.add(self._judged, verdict)
        if not alarms:
            return []
        self._recent.clear()
        self._rare.clear()
        self._episode = SpoofingEpisode(alarms[0])
        for alarm in alarms[1:]:
            self._episode.add(alarm)
        return [self._episode.start_event(verdict.get("time"))]

    def finish(self, why: str = "end of stream") -> list[Event]:
        episode, self._episode = self._episode, None
        return [episode.end_event(why)] if episode else []
