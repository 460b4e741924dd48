"""Holds a source to real time."""

import time

FASTEST_REPLAY_HZ = 500e6
"""Samples a second. On replay, a block rests no longer than its input takes to gather at this speed."""
_STEP_S = 0.016


class Pacer:
    """Lets items through no earlier than a radio would deliver them, in steps of a sixtieth of a second."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._start_s: float | None = None
        self._taken = 0

    def take(self, wanted: int) -> int:
        """Wait until some items are due, and return how many, at most ``wanted``."""
        if self._start_s is None:
            self._start_s = time.monotonic()
        least = min(wanted, max(1, round(_STEP_S * self._rate_hz)))
        time.sleep(max(0.0, self._start_s + (self._taken + least) / self._rate_hz - time.monotonic()))
        due = int((time.monotonic() - self._start_s) * self._rate_hz) - self._taken
        count = min(wanted, max(least, due))
        self._taken += count
        return count
