"""Notices when a radio stops delivering samples, or loses some without saying so."""

from ..core.clock import ClockOffset
from ..core.errors import PhyGuardError

STALL_TIMEOUT_S = 5.0
_START_S = 5.0
"""More patience for the first sample."""
_LONGEST_STEP_S = 0.5
_LEAST_LOSS_S = 0.01


class RadioLost(PhyGuardError):
    """The radio stalled or vanished."""


class Watchdog:
    """Follows the count of a radio's samples, whatever is or is not on the air.

    Attributes:
        inferred_overflows: how often the count fell behind the host's clock for good. That is how an overflow
            shows on a radio without timestamps, some seconds later.
    """

    def __init__(self, rate_hz: float, timeout_s: float) -> None:
        self._rate_hz, self._timeout_s = rate_hz, timeout_s
        self.inferred_overflows = 0
        self._samples = 0
        self._silent_s = -_START_S
        self._then_s: float | None = None
        self._clock = ClockOffset()
        self._offset_s = float("inf")

    def check(self, samples: int, now_s: float) -> None:
        """Take the count so far, about ten times a second, and raise if it has stood still for too long."""
        # After the whole process was suspended, the radio deserves a chance to go on.
        step_s = min(_LONGEST_STEP_S, 0 if self._then_s is None else now_s - self._then_s)
        self._then_s = now_s
        if samples != self._samples:
            self._samples, self._silent_s = samples, 0.0
            offset_s = self._clock.update(samples / self._rate_hz, now_s)
            self.inferred_overflows += offset_s - self._offset_s > _LEAST_LOSS_S
            self._offset_s = offset_s
            return
        self._silent_s += step_s
        if self._silent_s >= self._timeout_s:
            what = f"has sent no samples for {self._timeout_s:g} s" if samples else "never sent a sample"
            raise RadioLost(f"the radio {what}: check its cable and power")
