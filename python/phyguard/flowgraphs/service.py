"""Either chain, live and under watch."""

import math
import time
from collections.abc import Callable
from typing import Any

from ..blocks.runtime.timed_sink import timed_sink
from ..core.errors import InputError
from ..recordings.iq import Recording
from .radio import Radio
from .watchdog import RadioLost, Watchdog


class Sensor:
    """A running chain, with what a service wants to know of it.

    Args:
        top: a ``Listening`` flowgraph. ``source`` is its block that puts out ``origin``'s samples.
        origin: None where snapshots come from a file.
        timeline: counts the overflows that tags announce.
        readings: returns what only this chain knows, for ``readings``.
        duration_s: when to stop, for a flowgraph that does not end by itself; 0 for never.
    """

    def __init__(
        self,
        top: Any,
        source: Any,
        origin: Radio | Recording | None,
        readings: Callable[[], dict[str, Any]],
        timeline: Any = None,
        duration_s: float = 0,
    ) -> None:
        self.top, self._source, self.origin = top, source, origin
        self._readings, self._duration_s = readings, duration_s
        if origin and timeline is None:
            self._counter = timed_sink(origin.rate_hz)
            top.connect((source, 0), self._counter)
            timeline = self._counter.timeline
        self._timeline = timeline
        self.capture: Any = None
        self.samples = 0
        self._watchdog: Watchdog | None = None

    def add_capture(self, folder: str, **options: Any) -> None:
        """Add an IQ Capture with these options. Give it events through ``capture.request``."""
        from ..blocks.iq_capture import iq_capture

        if not (origin := self.origin):
            raise InputError("a file of snapshots holds no IQ to capture: leave out --capture")
        self.capture = iq_capture(
            folder, origin.rate_hz, origin.frequency_hz or 0, origin.channels, **options
        )
        for channel in range(origin.channels):
            self.top.connect((self._source, channel), (self.capture, channel))

    def readings(self) -> dict[str, Any]:
        """Return the counters as they are now. Any thread may ask."""
        overflows = self._timeline.gaps if self._timeline else 0
        if self._watchdog and isinstance(self.origin, Radio) and self.origin.driver == "soapy":
            overflows = self._watchdog.slips
        found = {"samples": self.samples, "overflows": overflows, **self._readings()}
        if self.capture:
            capture = self.capture.capture
            found |= {"captures": dict(capture.outcomes), "capture_bytes": capture.folder.used_bytes}
        return found

    def run(self, tick: Callable[[], bool], stall_s: float, expected_s: float = 0) -> None:
        """Run until the end or until ``tick`` is true. Raise if a radio stalls, or ends before ``expected_s``."""
        radio = self.origin if isinstance(self.origin, Radio) else None
        self._watchdog = Watchdog(radio.rate_hz, stall_s) if radio else None
        end_s = time.monotonic() + (self._duration_s or math.inf)

        def watch() -> bool:
            self.samples = self._source.nitems_written(0)
            if self._watchdog:
                self._watchdog.check(self.samples, time.monotonic())
            return tick() or time.monotonic() > end_s

        ended = self.top.run_to_end(watch)
        self.samples = self._source.nitems_written(0)
        if ended and radio and self.samples < round(expected_s * radio.rate_hz or 1e30):
            raise RadioLost(
                f"the radio's stream ended after {self.samples / radio.rate_hz:.1f} s: check its cable and power"
            )
