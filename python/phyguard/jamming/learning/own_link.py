"""The user's own link: where they say it is, and how a background follows it to another channel."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.units import format_hz, to_db
from ..evidence.assessment import Assessment
from ..levels import FLOOR, MEAN, measure_levels
from ..signals.signal import Nature, Signal, mask_of
from ..site import LINK, SiteProfile
from ..window import CELLS, Window, cell_offsets

_LONGEST_MOVE_S = 10.0
_LIKE_A_LINK = (Nature.MODULATED, Nature.TRAFFIC)


@dataclass(frozen=True)
class OwnLink:
    """``offset_hz`` is the link's centre less the receiver's, and ``bandwidth_hz`` its occupied width."""

    offset_hz: float
    bandwidth_hz: float

    def __post_init__(self) -> None:
        if not (math.isfinite(self.offset_hz) and 0 < self.bandwidth_hz < math.inf):
            raise InputError(
                f"a link {self.bandwidth_hz:g} Hz wide at an offset of {self.offset_hz:g} Hz cannot be: "
                "give its occupied bandwidth, and its distance from the receiver's centre"
            )

    def check(self, rate_hz: float) -> None:
        if abs(self.offset_hz) >= (rate_hz + self.bandwidth_hz) / 2:
            raise InputError(
                f"the link's offset, {format_hz(self.offset_hz)}, is outside the band of ±{format_hz(rate_hz / 2)}: "
                "give its frequency less the receiver's centre frequency"
            )

    def centre(self, window: Window) -> int:
        return round((self.offset_hz / window.rate_hz - cell_offsets(window.fft_size)[0]) * CELLS)

    def cells(self, window: Window, skirts: bool = False) -> NDArray[np.bool_]:
        half = self.bandwidth_hz / window.rate_hz * CELLS / 2
        return np.abs(np.arange(CELLS) - self.centre(window)) <= half + skirts * (2 + half / 4)

    def is_hit(self, window: Window, found: Assessment) -> bool:
        """Whether jamming touches the link. Jamming that has no place, as when only the KPIs show it, does."""
        cells = self.cells(window)
        return bool(found.jammed) and (
            not found.interferers or any(cells[each.signal.band].any() for _, each in found.interferers)
        )


class LinkFollower:
    """Keeps one background's link where the user says it is.

    The link's learned spectrum moves with it, so a jammer on the new channel is still new. The samples lag behind
    the word of a hop, so both channels count as the link's until it has been seen on the new one.
    """

    def __init__(self) -> None:
        self._link: OwnLink | None = None
        self._both: SiteProfile | None = None
        self._until_s = 0.0

    @property
    def is_moving(self) -> bool:
        return self._both is not None

    def follow(self, link: OwnLink, window: Window, profile: SiteProfile | None) -> SiteProfile | None:
        """Return the profile with the link in this place."""
        old, self._link = self._link, link
        if profile is None:
            return None
        moved, before = with_link_at(link, profile, window, old), self._both or profile
        if moved.typical_db is profile.typical_db:
            return moved
        self._both = replace(
            moved,
            highest_db=np.maximum(before.highest_db, moved.highest_db),
            lowest_db=np.minimum(before.lowest_db, moved.lowest_db),
            occupants=_occupants(before) | _occupants(moved),
        )
        self._until_s = window.end_s + _LONGEST_MOVE_S
        return moved

    def reference(self, window: Window, profile: SiteProfile | None) -> SiteProfile | None:
        """Return what to judge a window against. A move is over for windows that begin after the link's arrival."""
        if window.early:  # the window that holds the hop is still to come
            return profile and (self._both or profile)
        if self._link and self._both and window.has_spectrum and (cells := self._link.cells(window)).any():
            shares = measure_levels(window).ends[:, cells] / self._both.typical[MEAN, cells]
            first, last = np.median(shares[:2], axis=1)  # the window's first fifth, and its last
            if last > 0.25:
                self._until_s = min(
                    self._until_s, window.start_s if first > 0.95 * last else window.end_s - 1e-6
                )
        if self._both and (
            not profile or window.start_s >= self._until_s or self._both.mismatch_with(window)
        ):
            self._both = None
        return self._both or profile

    def adopt(self, window: Window, found: Assessment, profile: SiteProfile | None) -> SiteProfile | None:
        """Return the profile with the link in it, if this window is the first to show the link in its place."""
        if not (self._link and profile and found.findings) or self._both:
            return None
        cells = self._link.cells(window)
        if _is_on(cells, profile):
            return None
        if not any(_fills(signal, cells) for signal in found.findings.signals):
            return None
        levels, cells = found.findings.seen.levels, self._link.cells(window, skirts=True)
        now_db = to_db(levels.power)
        return replace(
            profile,
            typical_db=np.where(cells, now_db, profile.typical_db),
            highest_db=np.where(
                cells, np.maximum(now_db + np.float32(1), profile.highest_db), profile.highest_db
            ),
            kurtosis=np.where(cells, levels.kurtosis, profile.kurtosis),
            occupants=_occupants(profile) | cells * np.uint8(LINK),
            allowed_db=None,
        )


def with_link_at(
    link: OwnLink, profile: SiteProfile, window: Window, old: OwnLink | None = None
) -> SiteProfile:
    """Move the link's spectrum from where the profile notes it, or else from ``old``."""
    if profile.link_offset_hz == link.offset_hz:
        return profile
    if profile.link_offset_hz is not None:
        old = replace(old or link, offset_hz=profile.link_offset_hz)
    if old and old.centre(window) != link.centre(window) and _is_on(old.cells(window), profile):
        profile = _moved(profile, old, link, window)
    return replace(profile, link_offset_hz=link.offset_hz)


def _occupants(profile: SiteProfile) -> NDArray[np.uint8]:
    return np.zeros(CELLS, np.uint8) if profile.occupants is None else profile.occupants


def _is_on(cells: NDArray[np.bool_], profile: SiteProfile) -> bool:
    """Whether some cells stand above the noise floor, or are known to hold the link."""
    if not cells.any():
        return False
    power = profile.typical[MEAN]
    return profile.holds(LINK)[cells].mean() > 0.7 or np.median(power[cells]) > 1.3 * np.quantile(power, 0.25)


def _fills(signal: Signal, cells: NDArray[np.bool_]) -> bool:
    shared = np.count_nonzero(cells & mask_of(signal.band, CELLS))
    return signal.nature in _LIKE_A_LINK and shared >= 0.5 * cells.sum() and shared >= 0.6 * signal.cells


def _moved(profile: SiteProfile, old: OwnLink, new: OwnLink, window: Window) -> SiteProfile:
    """Take the link's power out of its cells, and add it to others. Spurs and the DC line stay where they are."""
    from scipy.ndimage import maximum_filter1d, median_filter, shift

    cells, by = old.cells(window, skirts=True), new.centre(window) - old.centre(window)
    usual = profile.typical[MEAN]
    quiet = usual <= 1.1 * np.quantile(usual[~cells] if not cells.all() else usual, 0.3)
    width = min(9, int(old.cells(window).sum()) // 2 | 1)

    def along(values: NDArray) -> NDArray:
        return shift(values, (0, by), order=0)

    def parts(level_db: NDArray) -> tuple[NDArray, NDArray]:
        power = 10 ** (level_db / 10)
        floor = np.median(power[:, quiet], axis=1, keepdims=True)
        link = np.maximum(median_filter(power, (1, width), mode="nearest") - floor, 0) * cells
        is_line = usual > 1.3 * median_filter(usual, width, mode="nearest")
        return np.where(cells, np.maximum(floor, (power - 0.5 * link) * is_line), power), along(link)

    (typical, link), highest, lowest = map(parts, (profile.typical_db, profile.highest_db, profile.lowest_db))
    # A hop is no whole number of cells, and the link's edges are steep.
    edges = 1.2 * maximum_filter1d(link, 3, axis=1)
    there = along(cells[None].astype(np.uint8))[0] > 0
    kurtosis = np.where(cells, np.median(profile.kurtosis[:, quiet], axis=1, keepdims=True), profile.kurtosis)
    held = _occupants(profile) * cells
    return replace(
        profile,
        typical_db=to_db(typical + link),
        highest_db=to_db(highest[0] + np.maximum(highest[1], edges)),
        lowest_db=to_db(lowest[0] + lowest[1]),
        kurtosis=np.where(link[MEAN] > typical[FLOOR], along(profile.kurtosis), kurtosis),
        occupants=(_occupants(profile) - held) | along(held[None])[0] | there * np.uint8(LINK),
        allowed_db=None,
    )
