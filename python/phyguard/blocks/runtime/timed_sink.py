"""A sink beside a live chain that follows the radio's time and tuning."""

from typing import Any

import numpy as np
from gnuradio import gr

from ...jamming.stream.timeline import Timeline
from .guard import Guarded
from .tags import Segment, segments

_REST_S = 0.016


class timed_sink(Guarded, gr.sync_block):
    """By itself it only counts overflows, in ``timeline.gaps``. Subclasses give ``restart`` and ``take``.

    Attributes:
        origin_s: the ``rx_time`` at which the stream's own time is zero.
    """

    def __init__(
        self, rate_hz: float, channels: int = 1, name: str = "Overflows", on_error: str = "exit"
    ) -> None:
        super().__init__(name=name, in_sig=[np.complex64] * channels, out_sig=None, on_error=on_error)
        self.timeline, self.origin_s = Timeline(), 0.0
        self._rate_hz, self._first, self._first_s = rate_hz, 0, 0.0

    def restart(self, time_s: float, frequency_hz: float | None) -> None:
        """The next sample follows a gap or a retune."""

    def take(self, channels: list[np.ndarray]) -> None:
        """The next samples, which are valid only during the call."""

    def work(self, input_items: list[np.ndarray], output_items: Any) -> int:
        first, count = self.nitems_read(0), len(input_items[0])
        for segment in segments(self, count):
            self._follow(segment, first + segment.start)
            self.take([samples[segment.start : segment.stop] for samples in input_items])
        if count < _REST_S * self._rate_hz:
            self.rest(_REST_S)
        return count

    def _follow(self, segment: Segment, item: int) -> None:
        time_s = self._first_s + (item - self._first) / self._rate_hz
        if segment.time:
            time_s = self.timeline.place(*segment.time, time_s, 2 / self._rate_hz)
            self._first, self._first_s, self.origin_s = item, time_s, sum(segment.time) - time_s
        if segment.time or "frequency_hz" in segment.settings:
            self.restart(time_s, segment.settings.get("frequency_hz"))
