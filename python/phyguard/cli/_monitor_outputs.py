"""Where a service's verdicts, events and messages go. None of those places can hold the chain up."""

import argparse
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from ..core.clock import format_utc
from ..core.errors import InputError, describe
from ..core.files import refuse_overwrite
from ..core.jsonlines import JsonLinesWriter, to_line
from ..core.log import log, messages
from ..core.outbox import Outbox
from .printing import Record

Receive = Callable[[Record], object]


class Outputs:
    """Each output has an ``Outbox``. Listeners are called on the chain's threads, and must return at once."""

    def __init__(self, args: argparse.Namespace, show: Receive) -> None:
        self._args, self._show = args, show
        self.sensor = args.sensor or socket.gethostname()
        self.outboxes: list[Outbox] = []
        self.verdict_listeners: list[Receive] = []
        self.event_listeners: list[Receive] = []
        self._closing = ExitStack()
        self._closed = False

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(self, origin: Any) -> None:
        """Open every output, so that a mistake in one shows before the radio is opened."""
        args = self._args
        inputs = [getattr(origin, name, None) for name in ("path", "data_path", "meta_path")]
        inputs += [
            args.recording,
            args.kpi,
            args.site,
            args.model,
            args.calibration,
            args.preamble,
            args.config,
        ]
        if not args.quiet:
            self._add("standard output", self._show, self.verdict_listeners)
        if args.log:
            from ..core.rotating import RotatingLog

            refuse_overwrite(args.log, args.events, *inputs)
            write = RotatingLog(args.log, args.log_size, args.log_keep).write
            self._add("the log", write, self.verdict_listeners, self.event_listeners)
        if args.events:
            refuse_overwrite(args.events, *inputs)
            self._add("the events file", JsonLinesWriter(args.events).write, self.event_listeners)
        if args.zmq:
            self._add("ZeroMQ", self._publisher(*args.zmq), self.event_listeners)
        self.outboxes.append(messages)

    def _add(self, name: str, write: Receive, *listeners: list[Receive]) -> None:
        self.outboxes.append(Outbox(name, write))
        for group in listeners:
            group.append(self.outboxes[-1].put)

    def _publisher(self, host: str, port: int) -> Receive:
        import zmq

        context = self._closing.enter_context(zmq.Context())
        publisher = self._closing.enter_context(context.socket(zmq.PUB))
        publisher.linger, publisher.ipv6 = 1000, ":" in host
        try:
            publisher.bind(
                f"tcp://{f'[{host}]' if ':' in host else socket.gethostbyname(host)}:{port or '*'}"
            )
        except (zmq.ZMQError, OSError) as error:
            raise InputError(f"cannot publish events on {host}:{port} ({error}): change --zmq") from error
        log.info("events are published on %s", publisher.getsockopt_string(zmq.LAST_ENDPOINT))
        return lambda event: publisher.send_string(to_line(event))

    def verdict(self, verdict: Record) -> None:
        for receive in self.verdict_listeners:
            receive(verdict)

    def event(self, event: Record) -> None:
        """Pass an event on, with the sensor's name and a time if it has none."""
        known = {
            "sensor": event.get("sensor") or self.sensor,
            "utc": event.get("utc") or format_utc(time.time()),
        }
        for receive in self.event_listeners:
            receive({**event, **known})

    def health(self, kind: str, active: bool, message: str, **more: str) -> None:
        self.event({"event": "health", "kind": kind, "active": active, "message": message, **more})

    def check(self) -> bool:
        """Announce each output that begins or ceases to lose records, and raise if one is gone for good."""
        for outbox in self.outboxes:
            if outbox.fault and outbox is not messages:
                raise outbox.fault
            if news := outbox.news():
                log.warning("%s", news)
                self.health("output", bool(outbox.problem), news, source=outbox.name)
        return False

    def close(self, failure: Exception | None = None) -> bool:
        """Write what is waiting, and say what was lost. Return False, after naming ``failure``, if one is blocked."""
        if self._closed:
            return True
        self._closed = True
        outputs, drained = [outbox for outbox in self.outboxes if outbox is not messages], True
        for outbox in outputs:
            outbox.close()
        for outbox in outputs:
            if outbox.lost and not isinstance(outbox.fault, BrokenPipeError):
                message = f"{outbox.lost} records were lost on their way to {outbox.name}"
                log.warning("%s", message)
                for other in outputs:
                    if other.put in self.event_listeners and not other.problem:
                        other.put({"event": "health", "kind": "output", "active": True, "message": message})
        for outbox in outputs:
            drained &= outbox.close()
        if failure and not drained:
            log.error("%s", describe(failure))
        drained &= messages.close()
        self._closing.close()
        return drained
