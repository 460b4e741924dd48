"""Puts irregular KPI samples on a window's time grid: the paper's alignment and adaptive temporal downsampler."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import compiled
from ..core.errors import InputError
from .schema import HOLD_S

_AVERAGED_AT_S = 0.001  # the fastest KPI rate of the paper's equipment


@dataclass(frozen=True)
class Downsampler:
    """Args:
    steps: points a window.
    pooling: ``stride`` takes the value at the end of each step, ``average`` its mean over the step.
    hold_s: how long a value lasts. Samples further apart are not joined, and the time between is masked.
    """

    steps: int = 32
    pooling: str = "average"
    hold_s: float = HOLD_S

    def __post_init__(self) -> None:
        if self.pooling not in ("average", "stride"):
            raise InputError(f"pooling is {self.pooling!r}: it must be 'average' or 'stride'")
        if not self.hold_s > 0:
            raise InputError(f"KPIs cannot be held for {self.hold_s} s: give a time above zero")

    def __call__(
        self, times_s: NDArray, values: NDArray, start_s: float, end_s: float
    ) -> NDArray[np.float32]:
        """Return steps × KPIs from sorted samples (NaN where missing), using none stamped after ``end_s``."""
        first, last = np.searchsorted(times_s, [start_s - self.hold_s, end_s + 1e-6])
        step_s = (end_s - start_s) / self.steps
        points = 1 if self.pooling == "stride" else max(1, round(step_s / _AVERAGED_AT_S))
        samples = np.column_stack([times_s[first:last], values[first:last]]).astype(float, copy=False)
        return _resample(samples, float(start_s), step_s / points, points, self.steps, float(self.hold_s))


@compiled
def _resample(
    samples: NDArray, start_s: float, apart_s: float, points: int, steps: int, hold_s: float
) -> NDArray:
    out = np.empty((steps, samples.shape[1] - 1), np.float32)
    counts = np.zeros(samples.shape[1], np.int64)
    for n in range(len(samples)):
        for column in range(len(counts)):
            counts[column] += not np.isnan(samples[n, column])
    at, value = np.empty(len(samples) + 1), np.empty(len(samples) + 1)
    for column in range(1, len(counts)):
        count = following = 0
        for n in range(len(samples) if counts[column] else 0):
            at[count], value[count] = samples[n, 0], samples[n, column]
            count += not np.isnan(value[count])
        at[count] = np.inf
        for step in range(steps):
            total, known = 0.0, 0
            for point in range(points if count else 0):
                time_s = start_s + (step * points + point + 1) * apart_s
                while at[following] <= time_s + 1e-6:
                    following += 1
                age_s, gap_s = time_s - at[following - 1], at[following] - at[following - 1]
                if following and age_s <= hold_s:
                    total, known = total + value[following - 1], known + 1
                    if following < count and gap_s <= hold_s and age_s > 0:
                        total += (value[following] - value[following - 1]) * age_s / gap_s
            out[step, column - 1] = total / known if known else np.nan
    return out
