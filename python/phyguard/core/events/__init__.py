"""Turns verdicts, which each judge one window or packet, into events with a start and an end."""

from collections import defaultdict
from functools import partial

from ..errors import InputError
from ..records import Event, JammingVerdict, Verdict, is_jamming_verdict, is_spoofing_verdict
from .channels import ChannelEvents
from .describe import describe_event
from .jamming import JammingEvents
from .spoofing import SpoofingEvents

__all__ = ["EventTracker", "describe_event"]


class EventTracker:
    """Debounces the verdicts of both chains, for each sensor and channel apart.

    Args:
        confirm_s: a disturbance shorter than this starts no jamming event, however many windows hold it.
        release_s: clean air for this long ends an event.
        change_s: a jammer of another kind for this long ends one event and starts the next.
        confirm_count, among: this many spoofed packets among that many start a spoofing event. So do twice as
            many with a ``jump`` above 2, among 16 times as many.
        release_count: this many true packets in a row, over at least ``release_s``, end it.
    """

    def __init__(
        self,
        confirm_s: float = 0.1,
        release_s: float = 1.5,
        change_s: float = 1.0,
        confirm_count: int = 5,
        among: int = 32,
        release_count: int = 50,
    ) -> None:
        if not (confirm_s >= 0 and release_s >= 0 and change_s > 0):
            raise InputError("confirm_s and release_s cannot be negative, and change_s must be above zero")
        if not 1 <= confirm_count <= among or release_count < 1:
            raise InputError("confirm_count must be from 1 to among, and release_count at least 1")
        self._jamming: dict[str | None, ChannelEvents] = defaultdict(
            partial(ChannelEvents, partial(JammingEvents, confirm_s, release_s, change_s))
        )
        self._spoofing: dict[tuple[str | None, str | None], SpoofingEvents] = defaultdict(
            partial(SpoofingEvents, confirm_count, among, release_count, release_s)
        )

    def update(self, verdict: Verdict) -> list[Event]:
        """Take the next verdict of either chain, and return the events that it brings about."""
        if is_jamming_verdict(verdict):
            return self._jamming[verdict.get("sensor")].update(verdict)
        if is_spoofing_verdict(verdict):
            return self._spoofing[verdict.get("sensor"), verdict.get("address")].update(verdict)
        raise InputError(f"{str(verdict)[:60]} is not a verdict: connect a detector's verdicts port")

    def alert(self, alert: JammingVerdict) -> list[Event]:
        """Take an early judgement of a sudden change. If that has lasted ``confirm_s``, an event starts at once.

        Give alerts and verdicts in the order of their ``end``.
        """
        if not is_jamming_verdict(alert):
            raise InputError(f"{str(alert)[:60]} is not an alert: connect a classifier's alerts port")
        return self._jamming[alert.get("sensor")].alert(alert)

    def finish(self) -> list[Event]:
        """End the stream: close what is still open."""
        events = [event for sensor in self._jamming.values() for event in sensor.finish()]
        events += [event for sensor in self._spoofing.values() for event in sensor.finish()]
        self._jamming.clear()
        self._spoofing.clear()
        return events
