"""UTC as text, and the offset between a radio's clock and the host's."""

import math
import time
from collections import deque
from datetime import datetime, timezone

from .errors import InputError

EPOCH_LIKE_S = 1e8
"""Times above this (1973) are UTC; times below it count from the start of a stream."""


def format_utc(epoch_s: float) -> str | None:
    """Return ISO 8601 text, or None for NaN and for what is no date."""
    if not -3e10 < epoch_s < 2.5e11:
        return None
    return datetime.fromtimestamp(epoch_s, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def parse_utc(text: str) -> float:
    """Return the epoch seconds of an ISO 8601 time. One with no zone is UTC."""
    from dateutil.parser import isoparse  # Python 3.10's own parser rejects "Z" and nanoseconds

    try:
        moment = isoparse(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
    except (OverflowError, ValueError):
        raise InputError(f"{text!r:.60} is not an ISO 8601 time such as 2025-05-22T09:34:49Z") from None


class _WallClock:
    """What to add to ``time.monotonic()`` to get epoch seconds. It changes only when the host's clock is set."""

    _offset_s = math.nan

    def __call__(self) -> float:
        before_s, wall_s, after_s = time.monotonic(), time.time(), time.monotonic()
        if not wall_s - after_s - 1e-3 < self._offset_s < wall_s - before_s + 1e-3:
            self._offset_s = wall_s - after_s
        return self._offset_s


wall_offset_s = _WallClock()


class ClockOffset:
    """Tracks host time less radio time.

    Samples reach the host late by a varying delay and never early, so the smallest recent difference is
    the best estimate. Forgetting older ones follows the drift of either clock.
    """

    def __init__(self, memory_s: float = 5.0) -> None:
        self._memory_s = memory_s
        self._rising: deque[tuple[float, float]] = deque()

    def update(self, radio_s: float, host_s: float) -> float:
        """Note that the sample at ``radio_s`` had arrived by ``host_s``, and return the offset."""
        offset = host_s - radio_s
        while self._rising and self._rising[-1][1] >= offset:
            self._rising.pop()
        self._rising.append((radio_s, offset))
        while self._rising[0][0] < radio_s - self._memory_s:
            self._rising.popleft()
        return self._rising[0][1]


class Pace:
    """Finds out whether samples come at a radio's pace. A file keeps its reader's buffer full, or runs ahead."""

    def __init__(self) -> None:
        self._since = math.inf, 0.0

    def is_real_time(self, stream_s: float, host_s: float, caught_up: bool) -> bool:
        """Take how far the stream had come by ``host_s``. Tell if that ends half a second in step with the host."""
        passed_s, streamed_s = host_s - self._since[0], stream_s - self._since[1]
        if caught_up and 0 <= passed_s < 0.5:
            return False
        self._since = host_s if caught_up else math.inf, stream_s
        return caught_up and passed_s > 0 and abs(streamed_s / passed_s - 1) < 0.1
