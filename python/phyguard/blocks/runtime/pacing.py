"""Holds a source to real time and to its duration, and lets a block rest between calls."""

import math
import time
from typing import Any

from ...core.errors import InputError

FASTEST_REPLAY_HZ = 500e6
"""Samples a second. On replay, a block rests no longer than its input takes to gather at this speed."""
_STEP_S = 0.025


def samples_in(duration_s: float, rate_hz: float) -> float:
    """Return how many samples a source may give. A duration of 0 is no limit."""
    if not 0 <= duration_s < math.inf:
        raise InputError(f"the duration is {duration_s:g} s: give a number of seconds, or 0 for no limit")
    return max(1, round(duration_s * rate_hz)) if duration_s else math.inf


class Pacer:
    """Lets items through no earlier than a radio would deliver them, in steps of a fortieth of a second."""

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


class Resting:
    """Gives a block ``rest``. List this before the GNU Radio base class."""

    _rest_until_s = 0.0

    def rest(self, seconds: float) -> None:
        """Make no further call for so long, so that small packets gather instead of each waking Python.

        Never sleep in ``work``: the next block learns of output only when that returns, and the block before,
        after any call with no output, has to wait until it does.
        """
        self._rest_until_s = time.monotonic() + seconds

    def handle_forecast(self, noutput: int, ninputs: int) -> list[int]:
        if self._rest_until_s:
            time.sleep(max(0.0, self._rest_until_s - time.monotonic()))
            return [0] * ninputs
        return super().handle_forecast(noutput, ninputs)  # type: ignore[misc]

    def handle_general_work(self, noutput: int, ninput: list[int], inputs: Any, outputs: Any) -> int:
        if self._rest_until_s:  # the scheduler counted the input before the rest, so let it count again
            self._rest_until_s = 0.0
            return 0
        return super().handle_general_work(noutput, ninput, inputs, outputs)  # type: ignore[misc]
