"""The jamming detector: judges each window against what it has learned of the air and of the link."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

from ..core.errors import InputError
from ..core.files import PathLike
from ..core.log import log
from ..core.records import Alert, JammingVerdict
from ..core.units import format_hz, format_rough_hz
from ..kpi.baseline import LinkFinding
from ..models.labels import BENIGN
from ..models.model import Model
from .evidence.assessment import Assessment, assess
from .judge import verdict_of
from .learning.background import Background
from .learning.backgrounds import Backgrounds
from .learning.occupants import link_in, occupants_of
from .learning.own_link import OwnLink
from .signals.readings import Readings
from .site import SiteLearner, SiteProfile
from .sites import Site
from .window import CELLS, Window, cell_offsets


class Detector:
    """Takes the windows of one stream, in order.

    Args:
        site: seeds the background of each of its tunings. What it holds stays benign.
        learn: False judges each window alone, or against ``site`` as it is.
        keep: a folder in which the backgrounds outlast the program.

    Attributes:
        model: may be replaced between windows.
        latest: the evidence behind the last verdict.
    """

    def __init__(
        self,
        model: Model | None = None,
        site: Site | SiteProfile | None = None,
        learn: bool = True,
        keep: PathLike = "",
    ) -> None:
        if keep and not learn:
            raise InputError("a background that is switched off cannot be kept: give only one of the two")
        self.model, self._learns = model or Model.load(), learn
        self._backgrounds = Backgrounds(site, keep)
        self._accepting = self._told_of_link = False
        self._corrections: deque[Callable[[], None]] = deque()
        self._alerted_s = -1.0
        self._unreported: WeakKeyDictionary[Background, Alert] = WeakKeyDictionary()
        self.latest: Assessment | None = None
        self._gain_step_db = 0.0
        self._own_link: OwnLink | None = None
        self._hops: deque[OwnLink | None] = deque(maxlen=64)

    @property
    def gain_step(self) -> str | None:
        """Say that the last window showed an unreported step of the gain."""
        if not self._gain_step_db:
            return None
        return f"everything changed together: by {self._gain_step_db:+.0f} dB, which is taken for a step of the gain"

    @property
    def link_trouble(self) -> str | None:
        """Say why the link is degraded, unless that is the work of a jammer."""
        if not self.latest or self.latest.jammed or self.latest.link.link != "degraded":
            return None
        return f"the link is degraded: {self.latest.link.reason}"

    def accept(self) -> None:
        """Take what is on the air during the next second for normal. It may be called from any thread."""
        self._accepting = True

    def set_link(self, offset_hz: float, bandwidth_hz: float) -> None:
        """Say where the user's own link is from now on; a bandwidth of 0 for nowhere. Any thread may call it."""
        self._hops.append(OwnLink(offset_hz, bandwidth_hz) if bandwidth_hz else None)

    @property
    def is_learning_afresh(self) -> bool:
        """Whether the background is in its first second, or in the one after ``accept``."""
        return self._accepting or self._backgrounds.is_taking_everything

    def site(self) -> Site:
        """Return what has been learned, as a site profile. Any thread may call it."""
        return self._backgrounds.site()

    def accept_windows(self, windows: Sequence[Window]) -> None:
        """Take what these earlier windows of one tuning and gain hold for normal. Any thread may call it."""
        self._corrections.append(lambda: self._accept_windows(windows))

    def restore(self, window: Window, profile: SiteProfile | None) -> None:
        """Put a window's tuning back to what ``profile_for`` once returned. Any thread may call it."""
        self._corrections.append(lambda: self._backgrounds.of(window).restore(profile))

    def judge(self, window: Window) -> JammingVerdict:
        while self._corrections:
            self._corrections.popleft()()
        background, end_s = self._background_for(window), window.end_s
        if self._accepting:
            self._accepting = False
            self._backgrounds.accept(window)
            log.info("at %g s: what is on the air now is accepted as normal", window.start_s)
        link = (
            background.link.judge(window.kpi, window.start_s, end_s, window.own_kpis)
            if self._learns
            else None
        )
        accepting = background.is_accepting
        readings = background.readings if self._learns else None
        found = self._assess(background, window, link, readings, background.is_settling(window))
        self._gain_step_db = 0.0
        if found.jammed and not accepting:
            background.note_alarm(window, found)
        elif background.is_due(window) and (
            accepting or (self._learns and not background.own_link.is_moving)
        ):
            self._learn(background, window, found)
        if accepting and found.probabilities:
            probabilities = dict.fromkeys(found.probabilities, 0.0) | {BENIGN: 1.0}
            found = replace(found, label=BENIGN, probabilities=probabilities, interferers=[])
        if self._learns and not found.jammed:
            background.link.learn(window.kpi, window.start_s, end_s, window.own_kpis)
        self.latest = found
        verdict = self._verdict(window, found)
        if alert := self._unreported.pop(background, None):
            verdict["alert"] = alert
        return verdict

    def alert(self, window: Window) -> JammingVerdict | None:
        """Judge an early window. Return an alert only if its signals leave no doubt, and once for each change."""
        background = self._background_for(window)
        if (
            self._accepting
            or self._corrections
            or background.is_accepting
            or window.start_s == self._alerted_s
            or not window.has_spectrum
        ):
            return None
        found = self._assess(background, window)
        # Pulses have gaps, so the change that was noticed need not be their start.
        if not (found.firm and found.interferers and found.interferers[0][1].signal.continuous):
            return None
        self._alerted_s = window.start_s
        assert found.levels
        end_s = round(window.start_s + (int(found.levels.at[-1]) + 1) * window.row_s, 9)
        self._unreported.setdefault(background, {"start": window.start_s, "end": end_s, "label": found.label})
        return {**self._verdict(window, found), "end": end_s}

    def profile_for(self, window: Window) -> SiteProfile | None:
        """Return what has been learned at a window's tuning."""
        return self._backgrounds.of(window).profile

    def close(self) -> None:
        self._backgrounds.save()

    def _assess(
        self,
        background: Background,
        window: Window,
        link: LinkFinding | None = None,
        readings: Readings | None = None,
        settling: bool = False,
    ) -> Assessment:
        own_link = background.own_link
        profile = own_link.reference(window, None if background.is_taking_everything else background.profile)
        found = assess(window, self.model, profile, link, readings, settling or own_link.is_moving)
        if self._own_link and (with_link := own_link.adopt(window, found, profile)):
            background.profile = with_link
            return assess(window, self.model, with_link, link, readings, settling)
        return found

    def _verdict(self, window: Window, found: Assessment) -> JammingVerdict:
        verdict = verdict_of(window, self.model, found)
        if self._own_link:
            verdict["on_link"] = self._own_link.is_hit(window, found)
        return verdict

    def _accept_windows(self, windows: Sequence[Window]) -> None:
        learner = SiteLearner()
        for window in windows:
            if window.has_spectrum:
                learner.add(window, occupants_of(assess(window, self.model, None)))
        if learner.seconds:
            self._background_for(windows[0]).join(learner.profile(0))
        if self.latest and self.latest.jammed and self.latest.link.link == "degraded":
            self._backgrounds.of(windows[0]).link.accept()

    def _learn(self, background: Background, window: Window, found: Assessment) -> None:
        if not background.is_accepting and background.may_have_missed(window, found):
            return
        if background.is_taking_everything:
            background.take(window, occupants_of(found))
            self._tell_of_link(window, found)
        else:
            self._gain_step_db = background.follow(window, found)
            self._backgrounds.save_now_and_then(window.start_s)

    def _background_for(self, window: Window) -> Background:
        background = self._backgrounds.of(window)
        background.retune_gain(window)
        hops = [self._hops.popleft() for _ in range(len(self._hops))]
        for link in hops or [self._own_link]:
            self._own_link = link
            if link:
                if self.latest is None:  # later on, a link may well hop out of the band
                    link.check(window.rate_hz)
                background.follow_link(link, window)
        return background

    def _tell_of_link(self, window: Window, found: Assessment) -> None:
        if (
            self._told_of_link
            or self._own_link
            or not found.findings
            or not (link := link_in(found.findings))
        ):
            return
        self._told_of_link = True
        offset_hz = (cell_offsets(window.fft_size)[0] + link.centre / CELLS) * window.rate_hz
        log.info(
            "a modulated signal %s wide, %s from the centre, was on from the start: it is taken for your link",
            format_rough_hz(link.cells / CELLS * window.rate_hz),
            format_hz(round(offset_hz, -3) + 0.0),
        )
