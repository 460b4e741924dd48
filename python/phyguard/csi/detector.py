"""Gives a verdict on each snapshot."""

import math
from collections import deque
from collections.abc import Iterator
from statistics import median

import numpy as np
from numpy.typing import NDArray

from ..core.clock import EPOCH_LIKE_S
from ..core.health import Notify, report_health
from ..core.records import SpoofingVerdict
from .calibration import Calibration, Calibrator
from .features import COLUMNS, RSS, WIDE, Features, describe, drop_phase, share_in
from .model import SpoofModel
from .paper_rule import PaperRule
from .snapshots import Snapshots, Tuning
from .tracking import FixedTracker, MovingTracker, Sighting

_DRIFT_RATE = 0.02
_FASTEST_DRIFT = 0.03
"""Degrees or decibels a snapshot: well below what walking does."""
_JUMP_WEIGHT = 10.0


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(float(value), 4)


class _IntervalClock:
    """Counts time in usual intervals between snapshots, whether or not they or the model have times."""

    def __init__(self, step_s: float) -> None:
        self._step_s = step_s
        self._intervals: deque[float] = deque(maxlen=31)
        self._last_s, self._then, self._now = np.nan, 0.0, 0.0

    def tick(self, time_s: float) -> float:
        interval_s = time_s - self._last_s
        if 0 < interval_s < EPOCH_LIKE_S:  # else the clock was set
            self._intervals.append(interval_s)
            self._now = max(self._now, self._then + interval_s / (self._step_s or median(self._intervals)))
        else:
            self._now += 1
        if math.isfinite(time_s):
            self._last_s, self._then = time_s, self._now
        return self._now


class Detector:
    """Judges one transmitter's snapshots in order. ``notify`` gets health messages."""

    def __init__(self, model: SpoofModel, notify: Notify | None = None) -> None:
        self.model = model
        self._notify = notify
        self._extract = model.extractor()
        self._mixtures = {True: model.mixture, False: model.mixture.marginal([RSS])}
        self.restart()

    def restart(self) -> None:
        """Begin a new track."""
        model = self.model
        self._clock, self._index = _IntervalClock(model.step_s), 0
        self._paper = PaperRule() if model.method == "paper" else None
        self._tracker = MovingTracker(model) if model.library is None else FixedTracker(model)
        self._drift = np.zeros(len(COLUMNS))
        self._epoch: int | None = 0
        self._shifted = self._refused = False
        self._frequency_hz = model.frequency_hz

    def trust_next(self) -> None:
        """Take the next familiar snapshot for the true transmitter's, as after it has been carried elsewhere."""
        self._tracker.restart()
        self._refused = False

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
        self, csi: NDArray, time_s: NDArray, tuning: Tuning, epoch: int | None
    ) -> list[SpoofingVerdict]:
        """Judge calibrated snapshots of one tuning. ``epoch`` is the ``Calibrator``'s."""
        features = self._extract(csi)
        if tuning.gain and self.model.gain:
            features.values[:, RSS] -= 10 * np.log10(tuning.gain / self.model.gain)
        self._retune(tuning.frequency_hz)
        return self.judge_features(features, time_s, epoch)

    def judge_features(
        self, features: Features, time_s: NDArray, epoch: int | None = 0
    ) -> list[SpoofingVerdict]:
        if epoch is not None and epoch != self._epoch:
            self._epoch = epoch
            self._tracker.forget_phase()
            self._note_shift(False)
        has_phase = epoch is not None and self.model.with_phase is not None
        return [self._verdict(features[row], at_s, has_phase) for row, at_s in enumerate(time_s.tolist())]

    def _retune(self, frequency_hz: float) -> None:
        """At another frequency the room gives another channel, which cannot be compared with the old one."""
        moved_hz = abs(frequency_hz - self._frequency_hz) if frequency_hz and self._frequency_hz else 0
        if moved_hz and moved_hz > np.ptp(self.model.array.frequencies) / 20:
            away = abs(frequency_hz - self.model.array.carrier_hz) > np.ptp(self.model.array.frequencies) / 20
            self._tracker = type(self._tracker)(self.model)
            if away:
                self.trust_next()
            message = "the radio is on the model's frequency again"
            if away:
                message = "the radio is off the model's frequency: the first transmitter of familiar power is trusted"
            report_health(self._notify, "off_frequency", bool(away), message)
        self._frequency_hz = frequency_hz or self._frequency_hz

    def _verdict(self, features: Features, time_s: float, has_phase: bool) -> SpoofingVerdict:
        now = Sighting(features, self._clock.tick(time_s), has_phase)
        reason: str | None = "no_data"
        spoofed = score = threshold = likelihood = jump = None
        if valid := math.isfinite(features.values[RSS]):
            if has_phase and not self._paper:
                self._note_shift(self._looks_shifted(now))
                now = now._replace(with_phase=not self._shifted)
            if not now.with_phase:
                drop_phase(features.values)
            if self._paper:
                likelihood = float(self._mixtures[now.with_phase].score(features.values))
                score, threshold = self._paper.update(
                    likelihood, self.model.limits(now.with_phase).likelihood
                )
                reason = "unfamiliar" if score < threshold else None
            else:
                reason, likelihood, threshold, jump = self._decide(now)
                score = min(likelihood, threshold + _JUMP_WEIGHT * (1 - jump))
            spoofed = reason is not None
        self._index += 1
        return {
            **describe(self._index - 1, time_s, features.values, self.model.calibration.height_m),
            "spoofed": spoofed,
            "reason": reason,
            "score": _rounded(score),
            "threshold": _rounded(threshold),
            "likelihood": _rounded(likelihood),
            "jump": _rounded(jump),
            "phase": valid and now.with_phase,
            "model": self.model.id,
        }

    def _decide(self, now: Sighting) -> tuple[str | None, float, float, float]:
        tracker, with_angle = self._tracker, now.with_phase
        had_track = tracker.has_track
        if with_angle and not self.model.moving and (compared := tracker.compare(now)):
            with_angle = compared[0] > compared[1] / 2  # in the same channel, another angle is another lobe
        mixture, limits = self._mixtures[with_angle], self.model.limits(with_angle)
        values = now.features.values
        both = np.array((values, values - self._drift))
        components = mixture.by_component(both)
        likelihood = max(np.logaddexp.reduce(components, axis=1).tolist())
        wary = self._refused and self.model.moving and not had_track
        threshold = limits.familiar if wary else limits.likelihood
        if not had_track and now.with_phase and self.model.subspace is not None:
            share = float(share_in(now.features, self.model.subspace)) / self.model.subspace_share
            likelihood = min(likelihood, threshold + _JUMP_WEIGHT * (share - 1))
        familiar = likelihood >= threshold
        jump = tracker.follow(now, familiar)
        if jump > 1:
            return "jump" if had_track else "unfamiliar", likelihood, threshold, jump
        if not familiar:
            self._refused = True
            return "unfamiliar", likelihood, threshold, jump
        if with_angle != now.with_phase:
            mixture = self._mixtures[now.with_phase]
            components = mixture.by_component(both)
        error = both[1].take(mixture.columns) - mixture.means[components[1].argmax()]
        self._drift[mixture.columns] += np.minimum(
            np.maximum(_DRIFT_RATE * error, -_FASTEST_DRIFT), _FASTEST_DRIFT
        )
        return None, likelihood, threshold, jump

    def _looks_shifted(self, now: Sighting) -> bool:
        """Whether the receiver's phases have shifted, though no tag said so: amplitude stays while phase leaps."""
        least, coherence, locator = self.model.coherence, float(now.features.coherence), self._extract.locator
        scrambled = bool(least and locator and coherence < min(0.7 * least, 1.5 * locator.chance))
        reference = self._tracker.reference
        usual = float(reference.coherence) if reference is not None and self.model.moving else least
        if least and not (scrambled or self._shifted) and (reference is None or coherence >= 0.85 * usual):
            return False
        changed, limit = self._tracker.compare(now) or (0.0, 1.0)
        if self._shifted:
            if self.model.moving:
                return not least or coherence < 0.9 * least
            return changed > limit
        if changed <= limit and not scrambled:
            return False
        amplitude_changed, amplitude_limit = self._tracker.compare(now._replace(with_phase=False)) or (
            0.0,
            1.0,
        )
        if amplitude_changed > amplitude_limit:
            return False
        if least or reference is None:
            return bool(least)
        if len(self.model.array.positions) >= WIDE:
            # A move turns neighbouring antennas alike; a receiver turns each its own way.
            turns = (now.features.phase * reference.phase.conj())[:, np.argsort(self.model.array.along_m)]
            steps = turns[:, 1:] * turns[:, :-1].conj()
            return amplitude_changed < 0.2 * changed and abs(steps.sum()) < 0.6 * np.abs(steps).sum()
        # On a flat channel any transmitter has these amplitudes, so that they prove nothing.
        bands = now.features.amplitude.reshape(len(self.model.array.positions), -1)
        fading = float(np.linalg.norm(bands - bands.mean(1, keepdims=True)))
        return amplitude_changed < min(0.5 * fading, 0.2 * changed)

    def _note_shift(self, shifted: bool) -> None:
        if shifted != self._shifted:
            self._shifted = shifted
            message = "phase fits the calibration again"
            if shifted:
                message = (
                    "the antennas' phases have shifted: going on without phase until a fresh calibration"
                )
            report_health(self._notify, "phase_lost", shifted, message)
