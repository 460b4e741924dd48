"""KPI Source: link KPIs from live equipment, as messages."""

import math
import threading
import time
from typing import Any

import pmt
from gnuradio import gr

from ..kpi.schema import INDEX, NAMES
from ..kpi.sources.collector import Collector
from ..kpi.stations import Sample
from .runtime.guard import Guarded
from .runtime.messages import listeners
from .runtime.names import DONE, HEALTH, KPI, SYSTEM

_BATCH_S = 0.02
_KEYS = {name: pmt.intern(name) for name in ("time", *NAMES)}
_NO_VALUES = [math.nan] * len(NAMES)


class kpi_source(Guarded, gr.basic_block):
    """Publishes flat dicts of ``time`` and KPIs on port ``kpi``, and its own failures on port ``health``.

    If only KPI Taggers listen, it sends a batch every 20 ms instead: an f64vector of each sample's time and the
    schema's values. It finishes with the KPI Tagger that it feeds, or on any message on port ``done``. The
    arguments are those of ``Collector``.
    """

    def __init__(
        self,
        source: str = "iw-station",
        address: str = "",
        station: str = "",
        interval_s: float = 0,
        timeout_s: float = 3,
        on_error: str = "exit",
    ) -> None:
        super().__init__(name="KPI Source", in_sig=None, out_sig=None, on_error=on_error)
        self._collector = Collector(source, address, station, interval_s, timeout_s)
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._batching = False
        self._batch: list[float] = []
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
        self._follow_subscribers()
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

    def _follow_subscribers(self) -> None:
        """Subscribe to the ``done`` port of the blocks that take our KPIs, and see whether all take batches.

        GNU Radio passes the end of a stream only downstream, so ``wait()`` would hang on this block.
        """
        blocks = listeners(self, KPI)
        self._batching = all(getattr(block, "takes_batches", False) for block in blocks)
        for block in filter(None, blocks):
            if str(DONE) in (pmt.to_python(block.message_ports_out()) or ()):
                block.message_port_sub(DONE, pmt.cons(self.alias_pmt(), DONE))

    def _collect(self) -> None:
        try:
            self._collector.run(
                self._stopping,
                self._gather if self._batching else self._publish,
                lambda health: self.message_port_pub(HEALTH, pmt.to_pmt(health)),
                self._send_batch,
            )
        except Exception as error:
            self.fail(error)

    def _publish(self, sample: Sample) -> None:
        if not INDEX.keys().isdisjoint(sample):
            message = pmt.make_dict()  # pmt.to_pmt takes several times as long
            for key, value in sample.items():
                if key in _KEYS:
                    message = pmt.dict_add(message, _KEYS[key], pmt.from_double(value))
            self.message_port_pub(KPI, message)

    def _gather(self, sample: Sample) -> None:
        if not INDEX.keys().isdisjoint(sample):
            self._batch.append(sample["time"])
            self._batch += map(sample.get, NAMES, _NO_VALUES)

    def _send_batch(self, wait_s: float) -> None:
        """Send the batch, unless it will still be in time after the collector's next wait."""
        if self._batch and (now_s := time.monotonic()) + wait_s >= self._sent_s + _BATCH_S:
            self.message_port_pub(KPI, pmt.init_f64vector(len(self._batch), self._batch))
            self._batch, self._sent_s = [], now_s
