"""Tests whether a snapshot's channel follows from the legitimate transmitter's.

Each test gives a ratio: the change that was seen over the most that clean data shows. Above 1 is a jump.
"""

import math
from collections import deque
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .features import Features, X, change, nearest
from .model import LAGS, Limits, SpoofModel

_MOST_STRANGERS = 8
_RETURN_TRIES = 10
"""For how many snapshots a new track may prove to be the true transmitter's."""
_RETURN_SHARE = 0.75
"""Under alarm a jump counts from this share of the limit, so that the way back is seen if the way out was."""
_RECENT_STEPS = 3.0
_FOLLOWING = 0.1
_SURGE = 2.75
"""How many times faster than lately a channel may change. Few antennas fade together, and then change fast."""


class Sighting(NamedTuple):
    features: Features
    clock: float
    """In usual intervals between snapshots."""
    with_phase: bool
    pace: float = np.inf
    """How fast the channel of this track has lately changed, in one interval."""


def at_lag(table: NDArray, elapsed: float) -> float:
    """Interpolate a table over ``LAGS``. Beyond its end, a limit grows with time."""
    return float(np.interp(elapsed, LAGS, table)) * max(1.0, elapsed / LAGS[-1])


def extrapolate(clocks: NDArray, values: NDArray, clock: float | NDArray) -> NDArray:
    """Continue rows of ``values`` along a straight line, fitted with medians so that a glitch does no harm."""
    half = max(1, len(clocks) // 2)
    spans = np.maximum(clocks[half:] - clocks[:-half], 1e-3)[:, None]
    slope = np.median((values[half:] - values[:-half]) / spans, axis=0) if len(spans) else 0 * values[0]
    now = np.median(values - np.outer(clocks - clocks[-1], slope), axis=0)
    return now + np.multiply.outer(clock - clocks[-1], slope)


def is_glitch(moved_m: NDArray | float, changed: NDArray | float, wavelength_m: float) -> NDArray | bool:
    """A channel cannot stay alike over several wavelengths: the position has slipped to another lobe."""
    return (moved_m > 3 * wavelength_m) & (changed < 0.5)


def _continued(last: Sighting | None, now: Sighting) -> Sighting:
    """Return ``now`` with the pace of the track that it continues."""
    if last is None or last.with_phase != now.with_phase or now.clock - last.clock > _RECENT_STEPS:
        return now
    pace = float(change(last.features, now.features, now.with_phase)) / max(now.clock - last.clock, 1)
    return now._replace(pace=pace if np.isinf(last.pace) else max(pace, 0.8 * last.pace))


class FixedTracker:
    """Compares with the channels of training, and with a running mean of those accepted since."""

    def __init__(self, model: SpoofModel) -> None:
        assert model.library is not None
        self._model = model
        self._known: Features | None = Features.joined([model.library[:1], model.library])
        self._followed: set[bool] = set()
        self._compared: tuple[Features | None, bool, float] = None, False, 0.0

    @property
    def reference(self) -> Features | None:
        """The trusted channel."""
        return None if self._known is None else self._known[0]

    def restart(self) -> None:
        """Take the next familiar snapshot for the true transmitter's."""
        self._known, self._followed = None, set()

    def forget_phase(self) -> None:
        """The channels of training hold under any calibration."""

    def compare(self, now: Sighting) -> tuple[float, float] | None:
        """Return the change from the trusted channel and its limit, or None if there is none yet."""
        if self._known is None:
            return None
        if self._compared[0] is not now.features or self._compared[1] != now.with_phase:
            # The detector asks several times a snapshot.
            self._compared = now.features, now.with_phase, nearest(self._known, now.features, now.with_phase)
        return self._compared[2], float(self._model.limits(now.with_phase).change[0])

    def follow(self, now: Sighting, familiar: bool) -> float:
        changed, limit = self.compare(now) or (0.0, 1.0)
        if familiar and changed <= limit:
            if self._known is None:
                self._known = Features.joined([now.features[None]])
            self._blend(self._known.amplitude[0], now.features.amplitude, False)
            if now.with_phase:
                turn = np.angle((self._known.phase[0] * now.features.phase.conj()).sum(1, keepdims=True))
                self._blend(self._known.phase[0], now.features.phase * np.exp(1j * turn), True)
        return changed / limit

    def _blend(self, mean: NDArray, new: NDArray, with_phase: bool) -> None:
        mean += (new - mean) * (_FOLLOWING if with_phase in self._followed else 1.0)
        mean /= math.sqrt(np.vdot(mean, mean).real) or 1.0
        self._followed.add(with_phase)

    @property
    def has_track(self) -> bool:
        return bool(self._followed)


@dataclass
class _Stranger:
    """A track that began with a jump."""

    last: Sighting
    ratio: float
    may_be_true: bool
    misses: list[NDArray] = field(default_factory=list)
    """How far its first snapshots lay from the extrapolated track, in gates."""


class MovingTracker:
    """Follows the true transmitter and, apart from it, each track that began with a jump.

    A stranger's snapshots stay under alarm for as long as they follow from each other. A further jump clears
    the alarm only if it lands where the true transmitter would be by now.
    """

    def __init__(self, model: SpoofModel) -> None:
        self._model = model
        self.restart()

    def restart(self) -> None:
        """Take the next familiar snapshot for the true transmitter's."""
        self._last: Sighting | None = None
        self._history: deque[tuple[float, NDArray]] = deque(maxlen=self._longest_history())
        self._strangers: deque[_Stranger] = deque(maxlen=_MOST_STRANGERS)
        self._alarm: _Stranger | None = None

    def _longest_history(self) -> int:
        return max(self._model.limits(with_phase).history for with_phase in (True, False))

    @property
    def has_track(self) -> bool:
        return self._last is not None

    @property
    def reference(self) -> Features | None:
        """The trusted channel."""
        return self._last.features if self._last else None

    def forget_phase(self) -> None:
        """Phases under a new calibration do not compare with the old ones."""
        self._last = self._last and self._last._replace(with_phase=False)
        for stranger in self._strangers:
            stranger.last = stranger.last._replace(with_phase=False)

    def compare(self, now: Sighting) -> tuple[float, float] | None:
        """Return the change from the trusted channel and its limit, or None if there is none yet."""
        if self._last is None:
            return None
        with_phase = now.with_phase and self._last.with_phase
        limit = at_lag(self._model.limits(with_phase).change, now.clock - self._last.clock)
        return float(change(self._last.features, now.features, with_phase)), limit

    def _step(self, last: Sighting, now: Sighting, longest: float = np.inf) -> tuple[float, float]:
        """Return the ratio for a step, and the ratio if the step had taken one interval."""
        with_phase = now.with_phase and last.with_phase
        limits, elapsed = self._model.limits(with_phase), min(now.clock - last.clock, longest)
        changed = float(change(last.features, now.features, with_phase))
        surge = _SURGE * max(last.pace if last.with_phase == now.with_phase else np.inf, limits.pace)
        ratio = changed / min(at_lag(limits.change, elapsed), surge * max(elapsed, 1))
        size = changed / limits.change[0]
        if limits.move_m is not None:
            moved_m = float(np.hypot(*(now.features.values[X:] - last.features.values[X:])))
            if moved_m > 0 and not is_glitch(moved_m, changed, self._model.array.wavelength_m):
                ratio, size = (
                    max(ratio, moved_m / at_lag(limits.move_m, elapsed)),
                    max(size, moved_m / limits.move_m[0]),
                )
        return ratio, size

    def follow(self, now: Sighting, familiar: bool) -> float:
        if self._last is None:
            return self._accept(now, 0.0) if familiar else 0.0
        ratio, size = self._step(self._last, now)
        elapsed = now.clock - self._last.clock
        reachable = ratio <= 1 and (familiar or elapsed <= _RECENT_STEPS)
        if reachable and self._alarm is None and (elapsed <= 1.5 or not self._strangers):
            return self._accept(now, ratio)

        stranger, stranger_size = self._nearest_stranger(now)
        # A spoofer that trails the transmitter passes the place where it was last heard.
        nearer = reachable and size < stranger_size and (self._alarm is None or elapsed <= _RECENT_STEPS)
        if nearer and (self._alarm is None or size <= 1.25):
            return self._accept(now, ratio)
        if stranger is None or nearer:
            stranger = _Stranger(now, max(ratio, size, 1.01), self._may_be_return(now))
            self._strangers.append(stranger)
        else:
            stranger.last = _continued(stranger.last, now)
        if stranger.may_be_true and len(stranger.misses) < _RETURN_TRIES:
            stranger.misses.append(self._miss(now))
            if reachable and np.abs(np.mean(stranger.misses, axis=0)).max() <= 1:
                self._strangers = deque((s for s in self._strangers if s is not stranger), _MOST_STRANGERS)
                return self._accept(now, ratio)
        self._alarm = stranger
        return stranger.ratio

    def _accept(self, now: Sighting, ratio: float) -> float:
        self._last, self._alarm = _continued(self._last, now), None
        self._history.append((now.clock, now.features.values))
        while self._strangers and now.clock - self._strangers[0].last.clock > LAGS[-1]:
            self._strangers.popleft()
        return ratio

    def _nearest_stranger(self, now: Sighting) -> tuple[_Stranger | None, float]:
        best, best_size = None, np.inf
        for stranger in self._strangers:
            # While the true transmitter is heard, a stranger may be silent for long. Under alarm, a stranger
            # with that much reach would claim the true transmitter's return.
            current = stranger is self._alarm
            ratio, size = self._step(stranger.last, now, np.inf if current else 1.5)
            if ratio <= _RETURN_SHARE and size < best_size:
                best, best_size = stranger, size
        return best, best_size

    def _may_be_return(self, now: Sighting) -> bool:
        """The first jump is never the way back, nor is one that leads further away on the same side."""
        if self._alarm is None:
            return False
        old, new = self._miss(self._alarm.last._replace(with_phase=now.with_phase)), self._miss(now)
        return not (np.abs(old).max() > 1 and old @ (new - old) > 0)

    def _miss(self, now: Sighting) -> NDArray:
        """Return the way from the extrapolated track to ``now``, in gates."""
        limits = self._model.limits(now.with_phase)
        assert limits.tracked is not None and limits.gate is not None
        clocks, values = (np.array(part)[-limits.history :] for part in zip(*self._history, strict=True))
        values = values[:, limits.tracked]
        known = np.isfinite(values).all(1)
        if not known.any() or np.isnan(now.features.values[limits.tracked]).any():
            return self._miss(now._replace(with_phase=False))
        clocks, values = clocks[known], values[known]
        elapsed = now.clock - clocks[-1]
        gate = np.array([at_lag(column, elapsed) for column in limits.gate.T])
        gate *= max(1.0, elapsed / LAGS[-1])  # a curve leaves its tangent with the square of time
        gate += limits.gate[0] * elapsed * (1 / len(clocks) - 1 / limits.history)  # a short track aims badly
        return (now.features.values[limits.tracked] - extrapolate(clocks, values, now.clock)) / gate


def widened(limits: Limits, factor: float) -> Limits:
    """Return limits that let more pass."""
    move_m = None if limits.move_m is None else limits.move_m * factor
    likelihood = limits.familiar - (limits.familiar - limits.likelihood) * factor
    return replace(limits, likelihood=likelihood, change=limits.change * factor, move_m=move_m)
