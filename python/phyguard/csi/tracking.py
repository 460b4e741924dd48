"""Follows the trusted transmitter: by the cheapest account while it has a track, and by training where it has none."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from .accounts import ORDINARY, SILENT, Account, Continuations
from .change import WAVEFRONT, change
from .familiarity import Familiarity
from .features import X
from .model import SpoofModel
from .track import Habits, Sighting, Track

_MOST_ACCOUNTS, _MOST_EXCESS, _LONGEST_DOUBT = 5, 1.2, 250
"""An account is given up if it costs this much more than the cheapest, or has done for this many snapshots."""
_SECOND_TRY = 0.7
"""A sender that has been refused must come this far inside the limit, so that it does not slip in at the edge."""
_SETTLED = 32
"""For this many snapshots a transmitter that is taken on trust may show its other shapes."""


class Outcome(NamedTuple):
    reason: str | None
    """``jump``, ``unfamiliar``, ``unverified``, or None for the true transmitter."""
    ratio: float


class Tracker:
    """Gives each snapshot in turn its outcome.

    Attributes:
        accounts: the cheapest first.
        unverified: the trusted track began after a break, and nothing has vouched for it.
        ambiguous: nor can the trained channel.
        resumed: the accounts come from a file.
        phases_moved: it came in with other phases than in training, so a spoofer may have the trained ones.
    """

    def __init__(self, model: SpoofModel) -> None:
        assert model.link
        self._model, self._link, self.habits = model, model.link, Habits(model.link)
        self.route: deque[list[float]] = deque(maxlen=model.route.history if model.route else 0)
        self._forget()
        self._trusting, self._doubting, self._open_until = False, False, 0
        self._knows_area = bool(not model.moving or model.route or model.subspace is not None)

    def _forget(self) -> None:
        self.accounts = [Account(0.0, {})]
        self.route.clear()
        self.habits.landmarks.clear()
        self.unverified = self.ambiguous = self.resumed = self.phases_moved = False

    @property
    def latest(self) -> Track | None:
        return self.accounts[0].latest

    def trust_next(self) -> None:
        self._forget()
        self._trusting = True

    def doubt_next(self) -> None:
        """Follow the next sender as unverified, since training cannot vouch for any."""
        self._doubting = True

    def forget_phase(self) -> None:
        self.habits.landmarks.clear()
        self.accounts = [
            account._replace(
                own={shape: track._replace(has_phase=False) for shape, track in account.own.items()},
                other=account.other and account.other._replace(has_phase=False),
            )
            for account in self.accounts
        ]

    def follow(self, now: Sighting, familiarity: Familiarity, long_gap: bool) -> Outcome:
        """``long_gap``: nobody has been heard for so long that the room may have changed."""
        best = self.accounts[0]
        if self._trusting:
            self._trusting = self._doubting = False
            return self._begin(now, 0, 0.0)
        if self._doubting or (long_gap and not best.own and not self._knows_area):
            self._doubting = False
            return self._begin_unverified(now, ambiguous=True)
        if (not best.own or (self.unverified and not self.ambiguous)) and self._is_trained(familiarity):
            self._forget()
            shape, changed = familiarity.nearest
            self.phases_moved = bool(changed[WAVEFRONT] > self._link.entry[WAVEFRONT])
            return self._begin(now, shape, familiarity.strangeness)
        familiarity.has_home &= not self.phases_moved
        if not best.own:
            return self._without_track(now, familiarity, long_gap)
        if self.resumed or long_gap:
            return self._after_break(now, familiarity, long_gap)
        return self._go_on_plainly(now, familiarity) or self._weigh(now, familiarity)

    def _is_trained(self, familiarity: Familiarity) -> bool:
        again = self.unverified or self.accounts[0].other is not None
        likely = familiarity.is_likely(strictly=again and self._model.moving)
        return likely and familiarity.strangeness <= (_SECOND_TRY if again else 1)

    def _new_track(self, now: Sighting) -> Track:
        return now.track(self._link.step.tolist())

    def _begin(self, now: Sighting, shape: int, ratio: float) -> Outcome:
        self.accounts = [Account(0.0, {shape: self._new_track(now)}, jump=ratio, led=now.number)]
        self._open_until = now.number + _SETTLED
        return self._outcome(now)

    def _begin_unverified(self, now: Sighting, ambiguous: bool = False) -> Outcome:
        self._forget()
        self.unverified, self.ambiguous = True, ambiguous
        return self._begin(now, 0, 0.0)

    def _ratio(
        self, track: Track | None, now: Sighting, elapsed: float = 1.0, parts: int | None = None
    ) -> float:
        if track is None:
            return math.inf
        changed = track.comparable(change(track.features, now.features).tolist())
        return self.habits.ratio([*changed[:parts], 0.0][: len(changed)], track.pace, elapsed)

    def _without_track(self, now: Sighting, familiarity: Familiarity, long_gap: bool) -> Outcome:
        if long_gap and self._ratio(self.accounts[0].other, now) > 1:
            return self._begin_unverified(now)
        self.accounts, self.resumed = [Account(0.0, {}, self._new_track(now), 1)], False
        return Outcome("unfamiliar", max(familiarity.strangeness, 1.01))

    def _after_break(self, now: Sighting, familiarity: Familiarity, long_gap: bool) -> Outcome:
        """After a long silence or a restart, a sender that has not moved is known. Any other may not be."""
        best, self.resumed = self.accounts[0], False
        self.accounts = [best]
        if min(self._ratio(track, now) for track in (*best.own.values(), best.other)) <= 1:
            return self._weigh(now, familiarity)
        latest, attacked = best.latest, bool(best.run or best.is_mingled(now.number))
        assert latest
        if not attacked and self._ratio(latest, now, now.clock - latest.clock, WAVEFRONT) <= 1:
            self.forget_phase()  # the receiver may have shifted it
        if (attacked and self._model.moving) or (long_gap and not self._knows_area):
            return self._begin_unverified(now, ambiguous=True)
        outcome = self._weigh(now, familiarity)
        if long_gap and (outcome.reason == "jump" or not familiarity.is_likely()):
            return self._begin_unverified(now)
        return outcome

    def _go_on_plainly(self, now: Sighting, familiarity: Familiarity) -> Outcome | None:
        """While one sender is heard and its steps are ordinary, no account gains on another."""
        best, settled = self.accounts[0], True
        for account in self.accounts:
            settled &= not account.is_mingled(now.number) and not (account.run and familiarity.has_home)
        track = best.other if best.run else best.latest
        if not (settled and track and now.step and track.has_phase):
            return None
        if (ratio := self.habits.ratio(now.step, track.pace, now.clock - track.clock)) > ORDINARY:
            return None
        track, last = track.extended(now, now.step, ratio), now.number - 1
        self.accounts = [
            account._replace(other=track, run=account.run + 1)
            if account.run
            else account._replace(
                own={k: track if t.number == last else t for k, t in account.own.items()}, jump=ratio
            )
            for account in self.accounts
            if account is best or now.number - account.led < _LONGEST_DOUBT
        ]
        return self._outcome(now)

    def _weigh(self, now: Sighting, familiarity: Familiarity) -> Outcome:
        before = self.accounts[0]
        self.accounts[0] = before._replace(led=now.number)
        away = any(account.run > SILENT for account in self.accounts)
        ways = Continuations(
            self.accounts, now, self.habits, familiarity, self._barrier(now, familiarity) if away else 0
        )
        found = sorted(
            (new for account in self.accounts for new in ways.of(account)), key=lambda new: new.cost
        )
        kept: dict[tuple[object, ...], Account] = {}
        for account in found:
            if account.cost - found[0].cost < _MOST_EXCESS and now.number - account.led < _LONGEST_DOUBT:
                kept.setdefault(account.key(now.number), account._replace(cost=account.cost - found[0].cost))
        self.accounts = list(kept.values())[:_MOST_ACCOUNTS] or found[:1]
        best = self.accounts[0]
        if best.crossed and best.run > SILENT and self._model.moving:
            return self._begin_unverified(now, ambiguous=True)
        if best.run and now.number < self._open_until and len(best.own) < self._model.alternating:
            self.accounts = [before._replace(own=before.own | {max(before.own) + 1: self._new_track(now)})]
        elif not best.run and before.latest:
            self._learn_leap(before, ways)
        return self._outcome(now)

    def _learn_leap(self, before: Account, ways: Continuations) -> None:
        shape, step = ways.own_step(before)
        if before.run <= 2 and step.ratio > ORDINARY and shape in before.own and not self._model.moving:
            self.habits.note_step(step.changed, before.own[shape].pace)

    def _barrier(self, now: Sighting, familiarity: Familiarity) -> float:
        """Return how ill a snapshot fits the transmitter's return, as a share of the limit."""
        model, position = self._model, now.features.values[X:]
        if model.route and self.route and not np.isnan(position).any():
            return float(np.abs(model.route.miss(self.route, now.clock, position)).max())
        return math.inf if self._knows_area and not familiarity.is_likely() else 0.0

    def _outcome(self, now: Sighting) -> Outcome:
        best = self.accounts[0]
        if best.run:
            return Outcome("jump", best.jump)
        self.habits.note_place(now.features)
        if self._model.route and math.isfinite(now.features.values[X]):
            self.route.append([now.clock, *now.features.values[X:].tolist()])
        return Outcome("unverified" if self.unverified else None, best.jump)
