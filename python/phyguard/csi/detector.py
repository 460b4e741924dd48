"""Gives a verdict on each snapshot."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..core.clock import EPOCH_LIKE_S
from ..core.health import Notify, report_health
from ..core.records import SpoofingVerdict
from .calibration import Calibration, Calibrator
from .change import change
from .familiarity import AdaptiveMixture, Familiarity
from .features import RSS, Features, describe, drop_phase
from .model import SpoofModel
from .paper_rule import PaperRule
from .phase_watch import PhaseWatch
from .snapshots import Snapshots, Tuning
from .track import Sighting
from .tracking import Tracker

LONG_GAP_S = 60.0
"""After a longer silence, drift, people or movement can explain any channel."""
_JUMP_WEIGHT = 10.0
_INTERVALS = 32


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 4)


class IntervalClock:
    """Counts time in usual intervals between snapshots, whether or not they or the model have times.

    Attributes:
        gap_s: the silence before the last tick; NaN if it is not known.
        utc_s: when that tick was, likewise.
    """

    def __init__(self, step_s: float, utc_s: float) -> None:
        self._step_s, self._mean_s, self._count = step_s, 0.0, 0
        self._last_s, self._then, self.now = math.nan, 0.0, 0.0
        self.gap_s, self.utc_s = math.nan, utc_s or math.nan

    def tick(self, time_s: float, utc_offset_s: float = math.nan) -> float:
        utc_s = time_s if time_s > EPOCH_LIKE_S else time_s + utc_offset_s
        self.gap_s = abs(utc_s - self.utc_s) if math.isnan(self._last_s) else time_s - self._last_s
        if 0 < self.gap_s < EPOCH_LIKE_S or (math.isnan(self._last_s) and self.gap_s > 0):
            if self.gap_s < LONG_GAP_S or not self._count:
                self._count = min(self._count + 1, _INTERVALS)
                self._mean_s += (self.gap_s - self._mean_s) / self._count
            self.now = max(self.now, self._then + self.gap_s / (self._step_s or self._mean_s))
        else:  # there is no time, or the clock was set
            self.now, self.gap_s = self.now + 1, math.nan
        if math.isfinite(time_s):
            self._last_s, self._then, self.utc_s = time_s, self.now, utc_s
        return self.now


class Detector:
    """Judges one transmitter's snapshots in order. ``notify`` gets health messages."""

    def __init__(self, model: SpoofModel, notify: Notify | None = None) -> None:
        self.model = model
        self._notify = notify
        self._extract = model.extractor()
        self._mixtures = {True: model.mixture, False: model.mixture.marginal([RSS])}
        self.restart()

    def restart(self) -> None:
        """Forget all that has been heard since training."""
        model, locator = self.model, self._extract.locator
        self.clock, self.heard, self._index = IntervalClock(model.step_s, model.heard_s), 0, 0
        self._paper = PaperRule() if model.method == "paper" else None
        self.tracker = None if self._paper else Tracker(model)
        self.mixture = AdaptiveMixture(model)
        self._phases = PhaseWatch(model, locator.chance if locator else 0.0, self._notify)
        self._epoch: int | None = 0
        self._tuning: Tuning | None = None
        self._previous: Features | None = None
        self._frequency_hz, self._unverified = model.frequency_hz, False

    def trust_next(self) -> None:
        """Take the next snapshot for the true transmitter's, as after it has been carried elsewhere."""
        if self.tracker:
            self.tracker.trust_next()

    def run(
        self, track: Snapshots, calibration: Calibration | None = None, keeps_phase: bool = False
    ) -> Iterator[SpoofingVerdict]:
        """Calibrate and judge a whole track, from a fresh start."""
        self.model.array.require_same(track.array, track.name, "the model")
        self.restart()
        calibrator = Calibrator(calibration or self.model.calibration, self._notify, keeps_phase)
        for batch in track.batches():
            csi = calibrator.apply(batch.csi, batch.tuning)
            yield from self.judge(
                csi, batch.times(), batch.tuning, calibrator.epoch if track.coherent else None
            )

    def judge(
        self, csi: NDArray, time_s: NDArray, tuning: Tuning, epoch: int | None, utc_offset_s: float = math.nan
    ) -> list[SpoofingVerdict]:
        """Judge calibrated snapshots of one tuning. ``epoch`` is the ``Calibrator``'s.

        ``utc_offset_s`` turns times that count from the start of a stream into UTC.
        """
        features = self._extract(csi)
        if tuning.gain and self.model.gain:
            features.values[:, RSS] -= 10 * np.log10(tuning.gain / self.model.gain)
        self._retune(tuning)
        return self.judge_features(features, time_s, epoch, utc_offset_s)

    def judge_features(
        self, features: Features, time_s: NDArray, epoch: int | None = 0, utc_offset_s: float = math.nan
    ) -> list[SpoofingVerdict]:
        if epoch is not None and epoch != self._epoch and self.tracker:
            self._epoch = epoch
            self.tracker.forget_phase()
            self._phases.note(False)
        calibrated = epoch is not None and self.model.with_phase is not None
        verdicts, valid = [], features.valid.tolist()
        steps = iter(self._steps(features if all(valid) else features[features.valid]))
        for row, at_s in enumerate(time_s.tolist()):
            one, found = features[row], _NO_DATA
            if valid[row] or not math.isfinite(at_s):  # an empty snapshot ends no silence
                self.clock.tick(at_s, utc_offset_s)
            if valid[row]:
                self.heard += 1
                now = Sighting(one, self.heard, self.clock.now, next(steps, None))
                found = (
                    self._by_paper(one, calibrated) if self._paper else self._by_continuity(now, calibrated)
                )
            verdicts.append(self._verdict(one, at_s, *found))
        return verdicts

    def _steps(self, valid: Features) -> list[list[float] | None]:
        """Return each snapshot's change from the one before. At once, this costs a tenth of one by one."""
        if self._paper or not len(valid):
            return []
        steps = change(valid[:-1], valid[1:]).tolist() if len(valid) > 1 else []
        first = None if self._previous is None else change(self._previous, valid[0]).tolist()
        self._previous = valid[-1]
        return [first, *steps]

    def decline(self, batch: Snapshots, reason: str) -> list[SpoofingVerdict]:
        """Return verdicts that say why these snapshots are not judged."""
        features, rows = self._extract(batch.csi), enumerate(batch.times().tolist())
        verdicts = [self._verdict(features[row], at_s, reason, *_NO_DATA[1:]) for row, at_s in rows]
        for verdict in verdicts:
            verdict |= {"spoofed": None, "address": batch.address}
        return verdicts

    def _retune(self, tuning: Tuning) -> None:
        if self.tracker and self._tuning and tuning.change_from(self._tuning):
            self.tracker.forget_phase()
        self._tuning, frequency_hz, array = tuning, tuning.frequency_hz, self.model.array
        moved_hz = abs(frequency_hz - self._frequency_hz) if frequency_hz and self._frequency_hz else 0
        # At another frequency the room gives another channel, which cannot be compared with the old one.
        if moved_hz and moved_hz > np.ptp(array.frequencies) / 20:
            away = abs(frequency_hz - array.carrier_hz) > np.ptp(array.frequencies) / 20
            self.tracker = self.tracker and Tracker(self.model)
            message = "the radio is on the model's frequency again"
            if away:
                message = "the radio is off the model's frequency, where it cannot verify the transmitter"
                if self.tracker:
                    self.tracker.doubt_next()
            report_health(self._notify, "off_frequency", bool(away), message)
        self._frequency_hz = frequency_hz or self._frequency_hz

    def _by_paper(self, one: Features, with_phase: bool) -> "_Finding":
        assert self._paper
        if not with_phase:
            drop_phase(one.values)
        likelihood = float(self._mixtures[with_phase].score(one.values))
        score, threshold = self._paper.update(likelihood, self.model.limits(with_phase).likelihood)
        return "unfamiliar" if score < threshold else None, score, threshold, likelihood, None, with_phase

    def _by_continuity(self, now: Sighting, calibrated: bool) -> "_Finding":
        tracker = self.tracker
        assert tracker
        long_gap = self.clock.gap_s > LONG_GAP_S
        if self._phases.has_leapt(now, None if long_gap else tracker.latest, tracker.habits, calibrated):
            tracker.forget_phase()
        with_phase = calibrated and not self._phases.shifted
        if not with_phase:
            drop_phase(now.features.values)
        likelihood, drift = self.mixture.score(now.features.values, with_phase)
        reason, jump = tracker.follow(
            now, Familiarity(self.model, now.features, with_phase, likelihood), long_gap
        )
        if reason in (None, "unverified") and not self.model.moving:
            self.mixture.follow(drift, with_phase)
        self._note_unverified(tracker.unverified)
        threshold = self.model.limits(with_phase).likelihood
        score = threshold + _JUMP_WEIGHT * (1 - jump)
        if reason == "unfamiliar":
            score = min(score, likelihood)
        return reason, score, threshold, likelihood, jump, with_phase

    def _note_unverified(self, unverified: bool) -> None:
        if unverified != self._unverified:
            self._unverified, address = unverified, self.model.address
            news = "is trusted again"
            if unverified:
                news = "is unverified: its channel cannot be matched to the one last trusted. If it is yours, trust it"
            details = {"address": address} if address else {}
            report_health(
                self._notify, "unverified", unverified, f"{address or 'the transmitter'} {news}", **details
            )

    def _verdict(
        self, one: Features, time_s: float, reason: str | None, score: float | None, threshold: float | None,
        likelihood: float | None, jump: float | None, with_phase: bool,
    ) -> SpoofingVerdict:  # fmt: skip
        self._index += 1
        verdict: SpoofingVerdict = {
            **describe(self._index - 1, time_s, one.values, self.model.calibration.height_m),
            "spoofed": None if reason in ("no_data", "unverified") else reason is not None,
            "reason": reason,
            "score": _rounded(score),
            "threshold": _rounded(threshold),
            "likelihood": _rounded(likelihood),
            "jump": _rounded(jump),
            "phase": with_phase,
            "model": self.model.id,
        }
        if self.model.address:
            verdict["address"] = self.model.address
        return verdict


_Finding = tuple[str | None, float | None, float | None, float | None, float | None, bool]
"""The arguments of ``Detector._verdict`` from ``reason`` on."""
_NO_DATA: _Finding = "no_data", None, None, None, None, False
