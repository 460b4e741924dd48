"""A background for each tuning, and the folder in which they outlast the program."""

import math
from pathlib import Path

from ...core.errors import InputError, describe
from ...core.files import PathLike
from ...core.log import log
from ..site import SiteProfile
from ..window import Window
from .background import Background

MOST_TUNINGS = 1024
_SAVED_EVERY_S = 60.0


class Backgrounds:
    def __init__(self, site: SiteProfile | None, folder: PathLike = "") -> None:
        self._site, self._folder = site, Path(folder) if folder else None
        self._known: dict[str, Background] = {}  # the one used last comes last
        self._saved: dict[str, SiteProfile] = {}
        self._saved_s, self._failed = -math.inf, False
        if self._folder:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"the background cannot be kept in {folder}: {describe(error)}") from error

    def of(self, window: Window) -> Background:
        name = _name_of(window)
        background = self._known.pop(name, None)
        if background is None:
            fits = self._site and not self._site.mismatch_with(window, gain=False)
            if len(self._known) >= MOST_TUNINGS:
                self.save()
                self._saved.pop(oldest := next(iter(self._known)), None)
                del self._known[oldest]
            background = Background(self._load(name, window), self._site if fits else None)
        self._known[name] = background
        return background

    def save_now_and_then(self, time_s: float) -> None:
        if self._folder and abs(time_s - self._saved_s) >= _SAVED_EVERY_S:
            self._saved_s = time_s
            self.save()

    def save(self) -> None:
        """A disk that fails must not stop detection."""
        for name, background in list(self._known.items()):
            if self._folder and (profile := background.profile) and profile is not self._saved.get(name):
                try:
                    profile.save(self._folder / name)
                except (OSError, InputError) as error:
                    if not self._failed:
                        log.warning("the learned background was not saved: %s", describe(error))
                    self._failed = True
                    return
                self._saved[name], self._failed = profile, False

    def _load(self, name: str, window: Window) -> SiteProfile | None:
        if not (self._folder and (path := self._folder / name).exists()):
            return None
        profile = self._saved[name] = SiteProfile.load(path)
        if difference := profile.mismatch_with(window, gain=False):
            raise InputError(f"{path} was learned with {difference}: move it out of that folder")
        log.info("the background goes on from %s, which holds %.0f s", path, profile.seconds)
        return profile


def _name_of(window: Window) -> str:
    """A synthesizer does not return to quite the same frequency, so frequencies are rounded."""
    step_hz = 10 ** math.floor(math.log10(window.rate_hz) - 3)
    frequency = (
        "unknown" if math.isnan(window.frequency_hz) else round(window.frequency_hz / step_hz) * step_hz
    )
    dc_hz = round(window.dc_offset_hz / step_hz) * step_hz
    return f"{frequency}Hz-{window.rate_hz:.0f}Sps-fft{window.fft_size}-dc{dc_hz}.site"
