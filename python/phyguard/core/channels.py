"""Which frequencies are one channel, for a radio that is retuned."""

import functools
import math

MOST_CHANNELS = 1024
"""Beyond this many, the one that was heard longest ago is forgotten."""
VISIT_S, SETTLE_S = 0.05, 0.002
"""How long a scan listens to a channel, and how much it drops after the driver has retuned."""


def to_step(hz: float, rate_hz: float) -> int:
    """Round a frequency to a thousandth of the rate or less. A synthesizer does not return to quite the same one."""
    step_hz = 10 ** max(0, math.floor(math.log10(rate_hz) - 3))
    return round(hz / step_hz) * step_hz


@functools.lru_cache(MOST_CHANNELS)
def channel_of(frequency_hz: float | None, rate_hz: float | None) -> int | None:
    """Return the name of the channel at a frequency, or None if that is unknown."""
    if frequency_hz is None or not math.isfinite(frequency_hz):
        return None
    return to_step(frequency_hz, rate_hz if rate_hz and rate_hz > 0 else 1.0)
