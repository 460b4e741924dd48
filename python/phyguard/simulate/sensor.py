"""A simulated sensor at a random site, and what happens to it from one training window to the next."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ..jamming.site import SiteProfile, learn_site
from ..jamming.window import Window
from ..models.labels import KINDS
from .emission import from_db, log_uniform
from .jammers import draw_jammer, draw_name
from .jammers.base import Jammer
from .jammers.rows import add_jammer, background_power
from .receiver import clip_window, flutter
from .site import Site, varied_load, with_newcomer


@dataclass(frozen=True)
class CleanAir:
    window: Window
    load: float
    as_learned: bool
    """There is a profile, and no new traffic or step of gain has made it a poor guide."""
    congested: bool


class Sensor:
    """With ``has_profile``, it learns one, and may have a neighbour that looks just like a jammer.

    ``odd_share`` scales how often it meets such neighbours, new traffic and steps of gain, and ``fault_share`` how
    often it clips or flutters.
    """

    def __init__(
        self,
        rng: Generator,
        site: Site,
        window_s: float,
        has_profile: bool,
        odd_share: float = 1.0,
        fault_share: float = 1.0,
    ) -> None:
        self.site, self._rng, self._window_s, self._odd_share = site, rng, window_s, odd_share
        self._coarse_db = (
            rng.uniform(-2, 8) if rng.random() < 0.08 * fault_share else None
        )  # few bits, or overdriven
        self._flutter = log_uniform(rng, 0.02, 0.25) * (rng.random() < 0.35 * fault_share)
        self._neighbour: Jammer | None = None
        self._usual_power = math.nan
        if has_profile and rng.random() < 0.22 * odd_share:
            name = draw_name(rng, str(rng.choice(KINDS)))
            self._neighbour = draw_jammer(rng, name, site.rate_hz, rng.uniform(-8, 22), site.dc, True)
        self.profile = self._learn() if has_profile else None
        site.moved_db = rng.uniform(0, 1.6) * (rng.random() < 0.35)

    def clean_air(self, load: float | None = None) -> CleanAir:
        rng, site = self._rng, self.site
        load = varied_load(rng, site) if load is None else load
        if self.profile and rng.random() < self._odd_share * (0.1 if site.traffic else 0.35):
            site = with_newcomer(rng, site)
            load = load if self.site.traffic else min(1.0, rng.uniform(0.02, 1.2))
        elif rng.random() < 0.06:
            site = replace(site, fade_db=rng.uniform(3, 25))
        window = self._window(site, load)
        # A rise of everything is a step of gain only if there is traffic to show it. On bare noise it is a jammer.
        rises = (
            0.06 * self._odd_share * (site.quiet_power > 3 * site.receiver.noise_power and not site.fade_db)
        )
        steps_db = [0, rng.uniform(-2, 1.7), rng.uniform(-15, 0), rng.uniform(2, 10)]
        gain_db = float(rng.choice(steps_db, p=[0.5 - rises, 0.47, 0.03, rises]))
        window.power *= np.float32(from_db(gain_db))
        as_learned = bool(self.profile) and site is self.site and -2 <= gain_db < 2
        return CleanAir(window, load, as_learned, load > max(0.5, 2.5 * site.load))

    def receive(self, window: Window, jammer: Jammer | None = None) -> Window:
        """Return a window of clean air as the sensor has it, with the jammer if there is one."""
        rng = self._rng
        if jammer:
            window = add_jammer(window, jammer, rng, self.site.receiver.response)
        return flutter(rng, window, self._flutter) if self._flutter else window

    def _window(self, site: Site, load: float) -> Window:
        rng = self._rng
        window = site.window(rng, load, rng.uniform(0, 10), self._window_s)
        if self._neighbour:
            # Its power is its own, whatever the traffic does.
            power = background_power(window)
            self._usual_power = power if math.isnan(self._usual_power) else self._usual_power
            moved_db = 10 * math.log10(self._usual_power / power) + rng.normal(0, 0.2 + site.moved_db / 3)
            neighbour = replace(self._neighbour, level_db=self._neighbour.level_db + moved_db - site.fade_db)
            window = add_jammer(window, neighbour, rng, site.receiver.response)
        return window if self._coarse_db is None else clip_window(window, self._coarse_db)

    def _learn(self) -> SiteProfile:
        """Learn from a second or two, or from a few windows that differ as much as minutes of air do."""
        rng, site = self._rng, self.site
        minutes = rng.random() < 0.25
        count = 5 if minutes else rng.choice([1, 2, 3, 4], p=[0.12, 0.48, 0.2, 0.2])
        site.moved_db = minutes * rng.uniform(0, 1.5)
        loads = np.minimum(
            site.load * rng.lognormal(0, 0.8 if minutes or rng.random() < 0.2 else 0.2, count), 1
        )
        return learn_site((self.receive(self._window(site, load)) for load in loads), least_s=0)
