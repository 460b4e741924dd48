"""The site profile of one tuning, learned while running."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...core.units import to_db
from ...kpi.baseline import LinkBaseline
from ..evidence.assessment import Assessment
from ..evidence.weighing import explanation, is_benign
from ..levels import FLOOR, LOW, MEAN, PEAK, TOP, Levels, measure_levels
from ..signals.gain import common_shift_db
from ..signals.readings import Readings
from ..signals.search import Findings
from ..signals.signal import Nature, mask_of
from ..site import ACCEPTED, LINK, RHYTHM, TRAFFIC, SiteLearner, SiteProfile
from ..window import CELLS, Window
from .own_link import LinkFollower, OwnLink, with_link_at

USABLE_AFTER_S = 1.0
_TYPICAL_S, _FORGET_S = 60.0, 600.0
"""The time constants of the typical levels, and of the extremes."""
_ALLOWANCE_DB, _ALLOWANCE_DB_PER_S = 3.0, 6 / 86400
"""The highest levels follow an unexplained rise only this far, so that a jammer cannot creep in."""
_WARY_S, _SETTLING_S = 3.0, 2.0
_FALLEN_DB, _DC_FALLEN_DB = 3.0, 8.0


class Background:
    """Attributes:
    profile: None until it is usable.
    link: the usual KPIs of this tuning's link.
    own_link: keeps the link where the user says it is.
    """

    def __init__(self, seed: SiteProfile | None = None, held: SiteProfile | None = None) -> None:
        """``seed`` is where it starts from, and what ``held`` holds is never forgotten."""
        self.profile, self._held = seed or held, held
        self._learner: SiteLearner | None = None if self.profile else SiteLearner()
        self._learned_s, self._last_alarm = -math.inf, (-math.inf, slice(0, CELLS), math.inf)
        self.is_accepting, self.readings = False, Readings()
        self._newcomer_s, self._newcomer = -math.inf, np.zeros(CELLS, bool)
        self.link, self._taking_since_s = LinkBaseline(), math.inf
        self.own_link = LinkFollower()

    @property
    def is_taking_everything(self) -> bool:
        """Whether windows go to ``take``: in the first second, and for a second after ``accept``."""
        return self._learner is not None

    def is_due(self, window: Window) -> bool:
        """Whether a window is fit to learn from: whole enough, and clear of the last one."""
        fresh = not self._learned_s - window.window_s <= window.start_s < self._learned_s - 1e-6
        return fresh and not window.early and window.is_learnable

    def is_settling(self, window: Window) -> bool:
        """Whether traffic has only just come to an idle part of the band, so that its typical levels are not known."""
        return 0 <= window.start_s - self._newcomer_s <= _SETTLING_S

    def note_alarm(self, window: Window, found: Assessment) -> None:
        if found.levels and found.interferers:
            band = found.interferers[0][1].signal.band
            self._last_alarm = window.start_s, band, float(found.levels.power[MEAN, band].sum())

    def may_have_missed(self, window: Window, found: Assessment) -> bool:
        """Whether a benign window still looks like the last alarm. Learning it would hide the jammer."""
        assert found.levels and found.findings
        time_s, band, power = self._last_alarm
        alike = (
            0.85 < found.levels.power[MEAN, band].sum() / power < 1.2 and window.start_s - time_s < _WARY_S
        )
        return bool(alike) and not explanation(found.findings.seen, found.findings.signals)

    def accept(self) -> None:
        self._learner, self._learned_s, self.is_accepting = SiteLearner(), -math.inf, True
        self.readings = Readings()
        self.link.accept()

    def take(self, window: Window, occupants: NDArray[np.uint8]) -> None:
        """Learn a window whatever it holds."""
        assert self._learner
        if not self._learner.seconds:
            self._taking_since_s = window.start_s
        self._learner.add(window, occupants)
        self._learned_s = window.end_s
        # A scan hears little of each channel, and cannot wait until that adds up.
        seconds = window.end_s - self._taking_since_s + 0.1 if window.span_s else self._learner.seconds
        if seconds >= USABLE_AFTER_S - 0.1:
            self.join(self._learner.profile(0))

    def join(self, new: SiteProfile) -> None:
        """Take what ``new`` holds for normal too."""
        self.restore(new if self.profile is None else _joined(self.profile, new))

    def restore(self, profile: SiteProfile | None) -> None:
        """Go on from this profile, or learn afresh."""
        self.profile, self._learner = profile, None if profile else SiteLearner()
        self.is_accepting, self.readings = False, Readings()

    def follow_link(self, link: OwnLink, window: Window) -> None:
        """Put the link where the user says it is, also in the site profile that is held."""
        self.profile = self.own_link.follow(link, window, self.profile)
        self._held = self._held and with_link_at(link, self._held, window)

    def retune_gain(self, window: Window) -> None:
        """Follow a change of gain that the radio has reported."""
        learner, profile = self._learner, self.profile
        if learner and learner.seconds and learner.profile(0).mismatch_with(window):
            self._learner = SiteLearner()
        if not (
            profile and window.has_spectrum and abs(change_db := window.gain_db - profile.gain_db) > 0.25
        ):
            return
        if change_db < 0:  # the converter's own noise does not fall with the gain
            fall_db = np.quantile(to_db(measure_levels(window).power[FLOOR]) - profile.typical_db[FLOOR], 0.2)
            change_db += min(max(float(fall_db) - change_db, 0), -change_db / 2)
        self._shift(change_db, window.gain_db)

    def follow(self, window: Window, found: Assessment) -> float:
        """Learn a benign window. Return the step of the gain that it shows, in dB, or 0."""
        assert self.profile and found.findings and found.levels
        self._learned_s = window.end_s
        if found.findings.gain_db and found.findings.seen.window is not window:
            return 0.0  # the next window shows the whole of the step
        if step_db := found.findings.gain_db:
            self._shift(step_db)
            return step_db
        if self._has_fallen(window, found.levels):
            return self._follow_fall(window, found.levels)
        self.profile = self._updated(window, found)
        return 0.0

    def _shift(self, by_db: float, gain_db: float | None = None) -> None:
        self.profile, self._held = (
            replace(old.shifted(by_db), gain_db=old.gain_db if gain_db is None else gain_db) if old else None
            for old in (self.profile, self._held)
        )

    def _has_fallen(self, window: Window, levels: Levels) -> bool:
        """If the floor or the DC line has fallen, the gain was lowered, or a jammer that was there at the start has
        stopped. Either way the old levels would hide a jammer."""
        assert self.profile
        if not _fallen(window, levels, self.profile).any():
            return False
        may_forget = not (self._held or self.profile.holds(LINK).any())
        return may_forget or common_shift_db(window, levels, self.profile) is not None

    def _follow_fall(self, window: Window, levels: Levels) -> float:
        assert self.profile
        if step_db := common_shift_db(window, levels, old := self.profile):
            self._shift(step_db)
            return step_db
        fallen, now_db = _fallen(window, levels, old), to_db(levels.power)
        self.profile = replace(
            old,
            typical_db=np.where(fallen, now_db, old.typical_db),
            highest_db=np.where(fallen, now_db, old.highest_db),
            lowest_db=np.where(fallen, now_db, old.lowest_db),
            allowed_db=np.where(fallen, now_db + np.float32(_ALLOWANCE_DB), _allowed_db(old)),
        )
        return 0.0

    def _updated(self, window: Window, found: Assessment) -> SiteProfile:
        assert self.profile and found.findings and found.levels
        old, now_db, seconds = self.profile, to_db(found.levels.power), window.coverage * window.window_s
        passing, explained, traffic = _recognised(found.findings, old, now_db)
        if old.occupants is not None and np.count_nonzero(traffic & ~old.holds(TRAFFIC)) > traffic.sum() / 2:
            self._newcomer_s, self._newcomer = window.start_s, traffic
        settling = self._newcomer & self.is_settling(window)
        explained |= settling
        allowed_db = _allowed_db(old) + np.float32(_ALLOWANCE_DB_PER_S * seconds)
        allowed_db = np.where(
            explained, np.maximum(allowed_db, now_db + np.float32(_ALLOWANCE_DB)), allowed_db
        )
        allowed_db = np.maximum(allowed_db, _moved_in_db(old, found.levels))
        occupants = None if old.occupants is None else old.occupants | traffic * np.uint8(TRAFFIC)
        now_db = np.where(passing, old.typical_db, np.minimum(now_db, allowed_db))
        weight = np.float32(seconds / min(old.seconds + seconds, _TYPICAL_S))
        typical_db = old.typical_db + np.where(settling, np.float32(0.7), weight) * (now_db - old.typical_db)
        fading = np.float32(seconds / _FORGET_S) * ~old.holds(LINK | ACCEPTED)
        highest_db = np.maximum(old.highest_db + fading * (typical_db - old.highest_db), now_db)
        if self._held:
            highest_db = np.maximum(highest_db, self._held.highest_db)
        return replace(
            old,
            frequency_hz=window.frequency_hz if math.isnan(old.frequency_hz) else old.frequency_hz,
            gain_db=window.gain_db if math.isnan(old.gain_db) else old.gain_db,
            seconds=old.seconds + seconds,
            typical_db=typical_db,
            highest_db=highest_db,
            lowest_db=np.minimum(old.lowest_db + fading * (typical_db - old.lowest_db), now_db),
            kurtosis=old.kurtosis + weight * ~passing * (found.levels.kurtosis - old.kurtosis),
            occupants=occupants,
            allowed_db=np.minimum(allowed_db, highest_db + np.float32(_ALLOWANCE_DB)),
        )


def _recognised(
    findings: Findings, profile: SiteProfile, now_db: NDArray
) -> tuple[NDArray, NDArray, NDArray]:
    """Return the cells of passing packets, the levels that traffic or the link explains, and the traffic's cells.

    Packets are not learned, so that a jammer on their channel is still new.
    """
    passing, traffic, explained = np.zeros(CELLS, bool), np.zeros(CELLS, bool), np.zeros(now_db.shape, bool)
    for signal in findings.signals:
        if not is_benign(findings.seen, signal):
            continue
        cells = mask_of(signal.band, CELLS, 2 + signal.cells // 8)
        is_link = signal.nature == Nature.MODULATED and profile.holds(LINK)[signal.band].any()
        if signal.nature == Nature.TRAFFIC or is_link:
            own = (now_db > to_db(0.2 * signal.power * CELLS / signal.cells)) | signal.continuous
            own[[TOP, PEAK]] = True
            explained |= own & cells
            traffic |= cells & (not is_link)
        else:
            passing |= cells
    return passing, explained, traffic


def _moved_in_db(profile: SiteProfile, levels: Levels) -> NDArray:
    """A spur drifts. Return how high each cell may be with the power that has left the cells beside it."""
    left = np.pad(np.maximum(0.5 * profile.highest[LOW] - levels.power[LOW], 0), 2)
    return to_db(profile.highest + 2 * (left[:-4] + left[1:-3] + left[3:-1] + left[4:]))


def _fallen(window: Window, levels: Levels, profile: SiteProfile) -> NDArray[np.bool_]:
    """Return the cells that have fallen with the floor, or else those of a DC line that has."""
    usual_db, now_db = profile.typical_db[LOW], to_db(levels.power[[LOW, TOP]])
    fall_db, quiet = usual_db - now_db[0], usual_db <= np.partition(usual_db, CELLS // 4)[CELLS // 4]
    if fall_db[quiet].mean() > _FALLEN_DB:
        return (fall_db > _FALLEN_DB) & ~profile.holds(ACCEPTED)
    dc_fall_db = (profile.lowest_db[FLOOR] - now_db[1]) * (window.dc_distance < 0.02)
    return (dc_fall_db > _FALLEN_DB) & (dc_fall_db.max() > _DC_FALLEN_DB) & ~profile.holds(ACCEPTED)


def _allowed_db(profile: SiteProfile) -> NDArray[np.float32]:
    return (
        profile.highest_db + np.float32(_ALLOWANCE_DB) if profile.allowed_db is None else profile.allowed_db
    )


def _joined(old: SiteProfile, new: SiteProfile) -> SiteProfile:
    """Return the profile that holds both, and in which the new is typical."""
    assert new.occupants is not None
    risen = new.typical_db[MEAN] > old.highest_db[MEAN] + 3
    kept = np.full(CELLS, TRAFFIC | RHYTHM, np.uint8) if old.occupants is None else old.occupants
    return replace(
        new,
        highest_db=np.maximum(old.highest_db, new.highest_db),
        lowest_db=np.minimum(old.lowest_db, new.lowest_db),
        occupants=kept | new.occupants | risen * np.uint8(ACCEPTED),
    )
