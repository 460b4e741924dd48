"""When one sensor's spoofing events start and end."""

import math
from collections import deque

from ..records import Event, SpoofingVerdict
from .episode import SpoofingEpisode

_STEP_S = 0.1
"""Packets may come a little out of order. Further back than this, their clock was stepped."""


class SpoofingEvents:
    """Evidence is counted in packets, since a spoofer's packets mingle with the true transmitter's."""

    def __init__(self, confirm_count: int, among: int, release_count: int, release_s: float) -> None:
        self._confirm_count, self._release_count, self._release_s = confirm_count, release_count, release_s
        self._among = among
        self._suspects: deque[tuple[int, SpoofingVerdict]] = deque()
        self._episode: SpoofingEpisode | None = None
        self._judged = self._clean = 0
        self._newest_s, self._stepped_s = -math.inf, 0.0

    def update(self, verdict: SpoofingVerdict) -> list[Event]:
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

    def _on_one_clock(self, verdict: SpoofingVerdict) -> SpoofingVerdict:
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

    def _suspect(self, verdict: SpoofingVerdict) -> list[Event]:
        self._suspects.append((self._judged, verdict))
        while self._suspects[0][0] <= self._judged - self._among:
            self._suspects.popleft()
        if len(self._suspects) < self._confirm_count:
            return []
        _, first = self._suspects.popleft()
        self._episode = SpoofingEpisode(first)
        while self._suspects:
            self._episode.add(self._suspects.popleft()[1])
        return [self._episode.start_event(verdict.get("time"))]

    def finish(self, why: str = "end of stream") -> list[Event]:
        episode, self._episode = self._episode, None
        return [episode.end_event(why)] if episode else []
