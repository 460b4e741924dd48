"""A background for each tuning, and the folder in which they outlast the program."""

import math
from pathlib import Path

from ...core.channels import MOST_CHANNELS, channel_of, to_step
from ...core.errors import InputError, describe
from ...core.files import PathLike
from ...core.log import log
from ..site import SiteProfile
from ..sites import Site
from ..window import Window
from .background import Background
from .kept_link import resume_link, save_link

_LINK_ENDING = ".link"
_SAVED_EVERY_S = 60.0
_LONGEST_ROUND_S = 60.0


class Backgrounds:
    def __init__(self, site: Site | SiteProfile | None, folder: PathLike = "") -> None:
        self._site = Site([site]) if isinstance(site, SiteProfile) else site
        self._folder = Path(folder) if folder else None
        self._known: dict[str, Background] = {}  # the one used last comes last
        self._saved: dict[str, SiteProfile] = {}
        self._saved_s: dict[str, float] = {}
        self._failed = False
        self._to_accept_s: dict[str, float] = {}  # until when
        if self._folder:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(f"the background cannot be kept in {folder}: {describe(error)}") from error

    def of(self, window: Window) -> Background:
        name = _name_of(window)
        background = self._known.pop(name, None)
        if background is None:
            if len(self._known) >= MOST_CHANNELS:
                self._save(oldest := next(iter(self._known)))
                self._saved.pop(oldest, None)
                self._saved_s.pop(oldest, None)
                del self._known[oldest]
            background = Background(
                self._load(name, window), self._site.profile_for(window) if self._site else None
            )
            if self._folder:
                resume_link((self._folder / name).with_suffix(_LINK_ENDING), background.link)
        self._known[name] = background
        if window.start_s < self._to_accept_s.pop(name, -math.inf):
            background.accept()
        return background

    def accept(self, window: Window) -> None:
        """Take what is on the air for normal: at this window's tuning and, in a scan, at each of the others."""
        self._to_accept_s = dict.fromkeys(
            self._known if window.visits else (), window.start_s + _LONGEST_ROUND_S
        )
        self._to_accept_s.pop(_name_of(window), None)
        self.of(window).accept()

    @property
    def is_taking_everything(self) -> bool:
        """Whether the tuning that was judged last is in its first second, or in the one after ``accept``."""
        known = list(self._known.values())
        return not known or known[-1].is_taking_everything

    def site(self) -> Site:
        """Return all that is learned, with the starting profile's other tunings."""
        learned = [each.profile for each in list(self._known.values()) if each.profile]
        others = [
            given
            for given in (self._site.profiles if self._site else ())
            if all(given.mismatch(p.rate_hz, p.fft_size, p.frequency_hz, math.nan) for p in learned)
        ]
        if not learned + others:
            raise InputError("no background has been learned yet: that takes a second of air with no alarm")
        return Site((learned + others)[:MOST_CHANNELS])

    def save_now_and_then(self, time_s: float) -> None:
        """Only the tuning in use is saved. All of a scan's at once would hold up the verdicts."""
        name = next(reversed(self._known))
        if self._folder and abs(time_s - self._saved_s.get(name, -math.inf)) >= _SAVED_EVERY_S:
            self._saved_s[name] = time_s
            self._save(name)

    def save(self) -> None:
        for name in list(self._known):
            self._save(name)

    def _save(self, name: str) -> None:
        """A disk that fails must not stop detection."""
        background = self._known[name]
        if self._folder and (profile := background.profile):
            try:
                if profile is not self._saved.get(name):
                    profile.save(self._folder / name)
                if background.link.has_learned:
                    save_link((self._folder / name).with_suffix(_LINK_ENDING), background.link)
            except (OSError, InputError) as error:
                if not self._failed:
                    log.warning("the learned background was not saved: %s", describe(error))
                self._failed = True
            else:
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
    channel = channel_of(window.frequency_hz, window.rate_hz)
    frequency, dc_hz = "unknown" if channel is None else channel, to_step(window.dc_offset_hz, window.rate_hz)
    return f"{frequency}Hz-{window.rate_hz:.0f}Sps-fft{window.fft_size}-dc{dc_hz}.site"
