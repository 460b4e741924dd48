"""Judges a link's KPIs against its own past."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .own import OwnKpis
from .past import Past, quantiles
from .schema import INDEX, NAMES
from .signs import DEGRADATION, INTERFERENCE, MEASURES, ZERO_IS_UNKNOWN, Sign, measures

_SPREADS = 6.0  # a rise counts from this many of the measure's standard deviations
_READING_S = 0.24  # at most one reading is kept in this time, however far windows overlap
_PATIENCE_S = 120.0
_YIELD_DB_PER_S = 0.5 / 60
_SETTLE_S = 30.0
_FAST_REPORTS_PER_S = 2.5
_CLEAR_SNR_DB = 25.0
_KEPT = ("channel_hz", "seen_s", "reports")
_LINK_UP, _CHANNEL = INDEX["link_up"], INDEX["channel_hz"]
_ZERO_IS_UNKNOWN = np.isin(NAMES, ZERO_IS_UNKNOWN)
_DB_PER_UNIT = {"busy_without_frames": 10.0}  # so that a share drifts and yields as a level does
_SCALE = np.array([_DB_PER_UNIT.get(name, 1.0) for name in MEASURES])


@dataclass(frozen=True)
class LinkFinding:
    """What the KPIs alone say of a window.

    Attributes:
        link: None without KPIs, or without a baseline to hold them against.
        p_interference: a half where a sign of interference is at its limit, and 0 with no such sign.
        reason: why the link is degraded.
    """

    link: Literal["ok", "degraded"] | None = None
    p_interference: float = 0.0
    reason: str | None = None


class LinkBaseline:
    """A link's usual KPIs and their spread. ``kpi`` is a window's grid: steps × KPIs, NaN where missing.

    A window is judged on its later half, since its start may hold values from before it. The columns of
    the user's ``own`` KPIs follow those of ``NAMES``. They can show that the link is degraded, but not why.
    """

    def __init__(self) -> None:
        self.accept()

    def accept(self) -> None:
        """Take the present state as normal: the baseline starts afresh with the next window learned."""
        self._past = Past(MEASURES, _SCALE)
        self._own_past = Past(())
        self._channel_hz = self._learned_s = self._read_s = math.nan
        self._hop_s = math.inf
        self._alarmed_s = 0.0  # time left unlearned since the link last looked normal
        self._seen_s = self._reports = 0.0

    @property
    def has_learned(self) -> bool:
        return any(
            math.isfinite(level) for past in (self._past, self._own_past) for level in past.recent.values()
        )

    def state(self) -> dict[str, Any]:
        """Return what has been learned as plain values, for ``resume``."""
        pasts = {"measures": self._past.state(), "own": self._own_past.state()}
        return pasts | {name: float(getattr(self, f"_{name}")) for name in _KEPT}

    def resume(self, state: Mapping[str, Any]) -> None:
        """Go on from a ``state``. One that is damaged raises one of ``core.errors.DAMAGE``, and changes nothing."""
        numbers = {name: math.nan if state[name] is None else float(state[name]) for name in _KEPT}
        past, own_past = Past(MEASURES, _SCALE), Past(tuple(state["own"]))
        past.resume(state["measures"])
        own_past.resume(state["own"])
        self._past, self._own_past = past, own_past
        self._learned_s, self._hop_s = (
            0.0,
            _READING_S,
        )  # so that it yields, if the link changed during the break
        for name, value in numbers.items():
            setattr(self, f"_{name}", value)

    def judge(self, kpi: NDArray, start_s: float, end_s: float, own: OwnKpis = ()) -> LinkFinding:
        """Return the finding for a window, and change nothing."""
        if not (values := _typical_and_newest(kpi)):
            return LinkFinding()
        down = "the link is down" if values[0][_LINK_UP] < 0.5 else None
        if self._on_other_channel(values[1]):
            return LinkFinding("degraded" if down else None, 0.0, down)
        typical, newest = (self._measures(each) for each in values)
        yielded_db = _YIELD_DB_PER_S * max(0.0, self._alarmed_s + end_s - self._learned_s - _PATIENCE_S)
        score, reason = self._strongest(INTERFERENCE, typical, newest, yielded_db)
        p_interference = 1 - 1 / (1 + score**4) if score > 0 else 0.0
        if score > 1:
            return LinkFinding("degraded", p_interference, reason)
        harm, harm_reason = self._strongest(DEGRADATION, typical, newest, 0.0)
        harm, harm_reason = max((harm, harm_reason), self._own_harm(own, *values), key=lambda each: each[0])
        if down or harm > 1:
            return LinkFinding("degraded", p_interference, down or harm_reason)
        return LinkFinding("ok" if max(score, harm) > -math.inf else None, p_interference)

    def learn(self, kpi: NDArray, start_s: float, end_s: float, own: OwnKpis = ()) -> None:
        """Take a window that is not under alarm. Windows come in order of time, and may overlap."""
        gap_s, self._learned_s = end_s - self._learned_s, end_s
        if gap_s > 0:
            self._hop_s = min(self._hop_s, gap_s)
            self._alarmed_s += gap_s - self._hop_s
        if 0 <= end_s - self._read_s < _READING_S or not (values := _typical_and_newest(kpi)):
            return
        if self._on_other_channel(values[1]):
            self.accept()
        if values[1][_CHANNEL] > 0:
            self._channel_hz = values[1][_CHANNEL]
        since_s = end_s - self._read_s if end_s > self._read_s else end_s - start_s
        self._read_s = self._learned_s = end_s
        if values[0][_LINK_UP] < 0.5:
            return
        typical = self._measures(values[0])
        reading = np.array([*typical.values()])
        score, _ = self._strongest(INTERFERENCE, typical, typical, 0.0)
        if score > 1 and self._alarmed_s > _PATIENCE_S:
            self._past.move_to(reading)
        if score < 0.5:
            self._alarmed_s = 0.0
        if self._seen_s < _SETTLE_S and not math.isnan(typical["snr_loss"]):
            new_s = min(since_s, end_s - start_s)
            self._seen_s += new_s
            self._reports += _count_reports(kpi[:, : len(NAMES)]) * new_s / (end_s - start_s)
        self._past.add(reading, math.inf if self._doubt_db() else since_s)
        if own:
            if self._own_past.names != (names := tuple(each.name for each in own)):
                self._own_past = Past(names)
            self._own_past.add(np.array(values[0][len(NAMES) :]) * [each.sign for each in own], math.inf)

    def _own_harm(self, own: OwnKpis, typical: list[float], newest: list[float]) -> tuple[float, str | None]:
        past, best, reason = self._own_past, -math.inf, None
        for column, kpi in enumerate(own, len(NAMES)):
            usual = past.recent.get(kpi.name, math.nan)
            rise = min(kpi.sign * typical[column] - usual, 2 * (kpi.sign * newest[column] - usual))
            score = rise / max(kpi.least_change(usual), _SPREADS * past.spread.get(kpi.name, 0))
            if score > best:
                best, reason = score, f"{kpi.name} {'rose' if kpi.sign > 0 else 'fell'}"
        return best, reason

    def _measures(self, values: list[float]) -> dict[str, float]:
        return measures(values[: len(NAMES)], -self._past.level["path_loss"])

    def _on_other_channel(self, values: list[float]) -> bool:
        return abs(values[_CHANNEL] - self._channel_hz) > 1e5

    def _doubt_db(self) -> float:
        """How far the SNR may swing unseen, while a link that reports seldom has not shown its spread.

        A low SNR is set by other cells and their load, so it swings; a high one is steady.
        """
        if self._seen_s >= _SETTLE_S or self._reports >= _FAST_REPORTS_PER_S * self._seen_s:
            return 0.0
        return max(0.0, min(20.0, _CLEAR_SNR_DB + self._past.level["snr_loss"]))

    def _strongest(
        self, signs: tuple[Sign, ...], typical: dict[str, float], newest: dict[str, float], yielded_db: float
    ) -> tuple[float, str | None]:
        """Return the largest rise, as a share of its limit, and its reason; minus infinity if none is known."""
        past, best, reason = self._past, -math.inf, None
        for sign in signs:
            # What has ended by the window's end is the link's recovery.
            rise = min(past.rise(sign, typical), 2 * past.rise(sign, newest))
            if math.isnan(rise):
                continue
            limit = max(sign.least, _SPREADS * past.spread[sign.measure])
            if "snr_loss" in (sign.measure, sign.quality):
                limit = max(limit, self._doubt_db())
            if sign.excuse:
                limit += sign.excuse_share * max(0.0, typical[sign.excuse] - past.recent[sign.excuse])
            limit += yielded_db / _DB_PER_UNIT.get(sign.measure, 1.0)
            if rise / limit > best:
                best, reason = rise / limit, sign.reason
        return best, reason


def _typical_and_newest(kpi: NDArray) -> tuple[list[float], list[float]] | None:
    """Return each KPI's median over the window's later half, and its last value; None if there are none."""
    later = kpi[len(kpi) // 2 :]
    if not (known := np.isfinite(later)).any():
        return None
    later = np.where(known, later, np.nan)
    newest = later[len(later) - 1 - known[::-1].argmax(axis=0), np.arange(later.shape[1])]
    # The way to a 0 that means "no reading" is interpolated too, and is no reading either.
    # If that 0 came during the last step, the step's mean is only near it.
    (typical,) = quantiles(later.T, 0.5)
    near_zero = np.abs(newest) <= np.abs(typical - newest) / max(8, len(later) / 2)
    zero = np.flatnonzero(_ZERO_IS_UNKNOWN & near_zero[: len(NAMES)])
    typical[zero] = newest[zero] = 0
    return typical.tolist(), newest.tolist()


def _count_reports(kpi: NDArray) -> float:
    """Estimate how many samples a grid was made from: each bends its lines over about three steps."""
    bends = np.abs(np.diff(kpi, 2, axis=0)) > 1e-5 * (1 + np.abs(kpi[2:]))
    return float(bends.any(axis=1).sum()) / 3
