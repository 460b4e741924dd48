"""Hands a service's verdicts and events to its outputs. None of them can hold the chain up."""

import socket
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from ...core.clock import format_utc
from ...core.log import log, messages
from ...core.outbox import Outbox
from ...core.records import Event, Health, Verdict, health_message

Record = Mapping[str, Any]
"""Any of ``core.records``, as an output sees it."""
Receive = Callable[[Record], object]


class Dispatcher:
    """Leaving it as a context closes it.

    Attributes:
        sensor: the name that events carry; by default the host's.
        resources: what outputs put here is closed once their records are written.
    """

    def __init__(self, sensor: str = "") -> None:
        self.sensor = sensor or socket.gethostname()
        self.resources = ExitStack()
        self._outboxes: list[Outbox] = []
        self._verdict_receivers: list[Receive] = []
        self._event_receivers: list[Receive] = []
        self._drained: bool | None = None

    def __enter__(self) -> "Dispatcher":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def queue(self, name: str, write: Receive, *, verdicts: bool = False, events: bool = False) -> None:
        """Call ``write`` on a thread of its own, where it may block or raise ``OSError``.

        ``name`` stands for the output in messages and metrics.
        """
        self._outboxes.append(outbox := Outbox(name, write))
        if verdicts:
            self._verdict_receivers.append(outbox.put)
        if events:
            self._event_receivers.append(outbox.put)

    def listen(self, *, on_verdict: Receive | None = None, on_event: Receive | None = None) -> None:
        """Call these on the chain's own threads, so they must return at once.

        They come before every queue: whoever has read a record then finds it counted in the metrics.
        """
        if on_verdict:
            self._verdict_receivers.insert(0, on_verdict)
        if on_event:
            self._event_receivers.insert(0, on_event)

    def verdict(self, verdict: Verdict) -> None:
        for receive in self._verdict_receivers:
            receive(verdict)

    def event(self, event: Event | Health) -> None:
        """Pass an event on, with the sensor's name and a time if it has none."""
        known = {
            "sensor": event.get("sensor") or self.sensor,
            "utc": event.get("utc") or format_utc(time.time()),
        }
        for receive in self._event_receivers:
            receive({**event, **known})

    def lost(self) -> dict[str, int]:
        """Return how many records each output has lost. The log's messages count as one."""
        return {outbox.name: outbox.lost for outbox in (*self._outboxes, messages)}

    def check(self) -> None:
        """Announce each output that begins or ceases to lose records, and raise if one is gone for good."""
        for outbox in (*self._outboxes, messages):
            if outbox.fault and outbox is not messages:
                raise outbox.fault
            if news := outbox.news():
                log.warning("%s", news)
                self.event(health_message("output", bool(outbox.problem), news, source=outbox.name))

    def close(self) -> bool:
        """Write what is waiting, and say what was lost. Return False if an output is blocked."""
        if self._drained is None:
            self._drained = False
            with self.resources:
                for outbox in self._outboxes:
                    outbox.close()
                self._report_losses()
                blocked = [outbox for outbox in self._outboxes if not outbox.close()]
                self._drained = not blocked
        return self._drained

    def _report_losses(self) -> None:
        for outbox in self._outboxes:
            if outbox.lost and not isinstance(outbox.fault, BrokenPipeError):
                message = f"{outbox.lost} records were lost on their way to {outbox.name}"
                log.warning("%s", message)
                for other in self._outboxes:
                    if other.put in self._event_receivers and not other.problem:
                        other.put(health_message("output", True, message))
