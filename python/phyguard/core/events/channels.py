"""One sensor's jamming events, for each of its channels apart."""

from collections.abc import Callable

from ..channels import MOST_CHANNELS, channel_of
from ..records import Event, JammingVerdict
from .jamming import JammingEvents

_LEAST_PATIENCE_S = 10.0
_MISSED_ROUNDS = 3


class ChannelEvents:
    """An event outlasts the radio's visits to other channels. It ends if the radio does not come back."""

    def __init__(self, new_channel: Callable[[], JammingEvents]) -> None:
        self._new_channel = new_channel
        self._channels: dict[int | None, JammingEvents] = {}  # the one heard last comes last
        self._alarmed: dict[int | None, JammingEvents] = {}
        self._patience_s = _LEAST_PATIENCE_S

    def update(self, verdict: JammingVerdict) -> list[Event]:
        return self._take(verdict, JammingEvents.update)

    def alert(self, alert: JammingVerdict) -> list[Event]:
        return self._take(alert, JammingEvents.alert)

    def finish(self) -> list[Event]:
        return [event for channel in self._channels.values() for event in channel.finish()]

    def _take(
        self, verdict: JammingVerdict, take: Callable[[JammingEvents, JammingVerdict], list[Event]]
    ) -> list[Event]:
        name, now_s = channel_of(verdict.get("frequency_hz"), verdict.get("rate_hz")), verdict["end"]
        channel = self._channels.pop(name) if name in self._channels else self._new_channel()
        self._channels[name] = channel
        if verdict.get("visits") and channel.heard_s is not None:
            self._patience_s = max(self._patience_s, _MISSED_ROUNDS * (now_s - channel.heard_s))
        events = take(channel, verdict)
        if self._alarmed:
            self._alarmed.pop(name, None)
            for other in [key for key, each in self._alarmed.items() if self._is_left(each, now_s)]:
                events += self._alarmed.pop(other).finish("retuned")
        if channel.is_open:
            self._alarmed[name] = channel
        if len(self._channels) > MOST_CHANNELS:
            self._alarmed.pop(oldest := next(iter(self._channels)), None)
            events += self._channels.pop(oldest).finish("retuned")
        return events

    def _is_left(self, channel: JammingEvents, now_s: float) -> bool:
        return channel.heard_s is None or abs(now_s - channel.heard_s) > self._patience_s
