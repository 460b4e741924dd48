"""Keeps a live KPI source from taking the CPU that the radio needs."""

import time

MOST_REPORTS_PER_S = 2000
"""Twice the paper's fastest equipment. A report counts once more for each ``_BYTES_A_REPORT``."""
MOST_SAMPLES_PER_S = 5000
"""Into one KPI Tagger, from all its sources."""
MOST_CORE_SHARE = 0.2
"""Of one core, for each source."""
_BYTES_A_REPORT = 4096
_BURST_S = 0.5


class RateLimit:
    """A token bucket, which starts full. What is spent beyond it is paid back before more is allowed."""

    def __init__(self, per_s: float = MOST_REPORTS_PER_S) -> None:
        self._per_s = per_s
        self._left, self._filled_s = _BURST_S * per_s, time.monotonic()

    def spend(self, amount: float) -> float:
        """Return how long it will take to pay back the debt, if there is one."""
        now_s = time.monotonic()
        self._left = min(self._left + (now_s - self._filled_s) * self._per_s, _BURST_S * self._per_s) - amount
        self._filled_s = now_s
        return max(0.0, -self._left / self._per_s)

    def admits(self, size: int = 0, count: int = 1) -> bool:
        """Tell whether ``count`` reports of so many bytes in all may be read, and if so count them."""
        if self.spend(0):
            return False
        self._left -= count + size // _BYTES_A_REPORT
        return True
