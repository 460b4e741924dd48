"""KPI Source: link KPIs from live equipment."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

import pmt
from gnuradio import gr
from numpy.typing import NDArray

from ..kpi.schema import INDEX, NAMES, as_array
from ..kpi.sources.collector import Collector
from ..kpi.stations import Sample
from .runtime.guard import Guarded
from .runtime.messages import listeners
from .runtime.names import DONE, HEALTH, KPI, SYSTEM

_BATCH_S = 0.02
_KEYS = {name: pmt.intern(name) for name in ("time", *NAMES)}


class kpi_source(Guarded, gr.basic_block):
    """Publishes flat dicts of ``time`` and KPIs on port ``kpi``, and its own failures on port ``health``.

    It finishes with the KPI Tagger that this port feeds, or on any message on port ``done``.

    Args:
        source, address, station, interval_s, timeout_s: see ``Collector``.
        on_samples: takes an array of the samples, at most every 20 ms. A KPI Tagger's ``add_samples`` fits,
            and costs less than dicts.
    """

    def __init__(
        self,
        source: str = "iw-station",
        address: str = "",
        station: str = "",
        interval_s: float = 0,
        timeout_s: float = 3,
        on_error: str = "exit",
        on_samples: Callable[[NDArray], None] | None = None,
    ) -> None:
        super().__init__(name="KPI Source", in_sig=None, out_sig=None, on_error=on_error)
        self._collector = Collector(source, address, station, interval_s, timeout_s)
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._on_samples = on_samples
        self._batch: list[Sample] = []
        self._sent_s = -math.inf
        self.message_port_register_out(KPI)
        self.message_port_register_out(HEALTH)
        self.message_port_register_in(DONE)
        self.set_msg_handler(DONE, self.handle_done)

    @property
    def skipped(self) -> int:
        """How many reports were not read, because they came too fast."""
        return self._collector.skipped

    def start(self) -> bool:
        while not self.empty_p(DONE):  # left by a tagger that was only paused, by lock()
            self.delete_head_nowait(DONE)
        self._end_with_listeners()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._collect, name="KPI Source", daemon=True)
        self._thread.start()
        return True

    def stop(self) -> bool:
        self._stopping.set()
        if self._thread:
            self._thread.join(timeout=5)
        return True

    def handle_done(self, message: Any) -> None:
        self._post(SYSTEM, pmt.cons(DONE, pmt.from_long(1)))

    def _end_with_listeners(self) -> None:
        """Subscribe to the ``done`` port of the blocks that take our KPIs.

        GNU Radio passes the end of a stream only downstream, so ``wait()`` would hang on this block.
        """
        for block in filter(None, listeners(self, KPI)):
            if str(DONE) in (pmt.to_python(block.message_ports_out()) or ()):
                block.message_port_sub(DONE, pmt.cons(self.alias_pmt(), DONE))

    def _collect(self) -> None:
        try:
            self._collector.run(
                self._stopping,
                self._take,
                lambda health: self.message_port_pub(HEALTH, pmt.to_pmt(health)),
                self._send_batch,
            )
        except Exception as error:
            self.fail(error)

    def _take(self, sample: Sample) -> None:
        if INDEX.keys().isdisjoint(sample):
            return
        if self._on_samples:
            self._batch.append(sample)
        if not pmt.is_null(self.message_subscribers(KPI)):
            message = pmt.make_dict()  # pmt.to_pmt takes several times as long
            for key, value in sample.items():
                if key in _KEYS:
                    message = pmt.dict_add(message, _KEYS[key], pmt.from_double(value))
            self.message_port_pub(KPI, message)

    def _send_batch(self, wait_s: float) -> None:
        """Send the batch, unless it will still be in time after the collector's next wait."""
        if (
            self._on_samples
            and self._batch
            and (now_s := time.monotonic()) + wait_s >= self._sent_s + _BATCH_S
        ):
            self._on_samples(as_array(self._batch))
            self._batch, self._sent_s = [], now_s
