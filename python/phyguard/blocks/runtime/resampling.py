"""Inside the CSI Estimator: brings a faster stream down to an 802.11 channel's width."""

from fractions import Fraction
from typing import Any

_FLAT = 0.42
"""Subcarriers reach 0.41 of the width from the centre. The filter is flat to here, and nothing folds into it."""
_STOP_DB = 60


def resampler(rate_hz: float, width_hz: float) -> Any:
    """Return a block that takes one channel from ``rate_hz`` to ``width_hz``."""
    from gnuradio import filter
    from scipy import signal

    up, down = Fraction(width_hz / rate_hz).limit_denominator(2000).as_integer_ratio()
    count, beta = signal.kaiserord(_STOP_DB, 2 * (1 - 2 * _FLAT) / down)
    taps = up * signal.firwin(count | 1, 1 / down, window=("kaiser", beta))
    return filter.rational_resampler_ccf(up, down, taps.tolist())
