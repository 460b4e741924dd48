"""Finds the moments within a window at which an interferer came on and went off."""

from typing import NamedTuple

import numpy as np

from .levels import Levels
from .signals.signal import Signal
from .window import CELLS, Window

_LEAST_PROMINENCE = 3.0
_PAUSE_S = {True: 0.01, False: 0.1}
"""The longest pause within a signal that is continuous, and within one whose rhythm is unknown."""


class Extent(NamedTuple):
    """Stream times; each is None unless the window shows it."""

    onset_s: float | None = None
    ceased_s: float | None = None


def extent_of(window: Window, levels: Levels, signal: Signal) -> Extent:
    """Return when a signal's band last became loud after a pause, and when it fell quiet for good."""
    if window.span_s or window.early or signal.prominence < _LEAST_PROMINENCE:
        return Extent()
    power = levels.rows[:, signal.band].sum(axis=1) / CELLS
    # Pulses that are shorter than a row show only their mean.
    is_fast = signal.period_s is not None and signal.period_s * signal.duty < 2 * window.row_s
    rise = 0.4 * (signal.mean_power if is_fast else signal.power)
    (loud,) = (power > power.min() + rise).nonzero()
    if not len(loud):
        return Extent()
    is_predictable = signal.continuous or signal.regular
    pause = max(1.5 * (signal.period_s or 0), _PAUSE_S[is_predictable]) / window.row_s
    (after_pause,) = (np.diff(loud, prepend=-1) - 1 >= pause).nonzero()
    burst, quiet = loud[after_pause.max(initial=0) :], len(power) - 1 - loud[-1]
    if len(burst) < 0.5 * signal.duty * (burst[-1] + 1 - burst[0]):
        return Extent()  # that is traffic

    def time_s(row: int) -> float:
        return round(window.start_s + int(levels.at[row]) * window.row_s, 6)

    return Extent(
        time_s(burst[0]) if len(after_pause) and not (signal.continuous and quiet > 1) else None,
        time_s(burst[-1] + 1) if is_predictable and quiet >= pause else None,
    )
