"""Measures the sample rate and latency that a machine can hold."""

import math
import time
from typing import Any

from .settings import BenchSettings

__all__ = ["BenchSettings", "run_bench"]

_LIMIT_S = 52.0
"""With the defaults, measuring ends this long after the start. The rest of the minute is for stopping."""


def run_bench(settings: BenchSettings) -> dict[str, Any]:
    """Return the figures, with the keys that docs/bench.md lists."""
    deadline_s = math.inf if settings.rates_hz or settings.duration_s else time.monotonic() + _LIMIT_S
    from .steps import measure  # loading GNU Radio and the model counts towards the limit

    return measure(settings, deadline_s)
