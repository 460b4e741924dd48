"""Scene Source: simulated air, with a jammer that can be switched while running."""

import numpy as np
import pmt
from gnuradio import gr

from ..simulate.iq import Scene
from ..simulate.jammers import typical_jammer
from .runtime.guard import WORK_DONE, Guarded
from .runtime.names import END, KPI, REPLAY, RX_FREQ, RX_RATE, RX_TIME
from .runtime.pacing import Pacer, samples_in
from .runtime.tags import time_to_pmt


class scene_source(Guarded, gr.sync_block):
    """Complex samples with a USRP's tags, and the simulated link's KPIs on the ``kpi`` port.

    Args:
        channel: the benign traffic; see ``simulate.traffic.CHANNELS``.
        jammer: ``none``, or a name in ``simulate.jammers.JAMMERS``.
        level_db: the jammer's power while on, over the background's.
        paced: deliver samples in real time. Only then are KPIs sent, since messages cannot be replayed in step.
        duration_s: stop after this long; 0 for no limit.
    """

    def __init__(
        self,
        samp_rate: float = 2e6,
        center_freq: float = 2.437e9,
        channel: str = "lte_fdd",
        jammer: str = "none",
        level_db: float = 10.0,
        seed: int = 0,
        paced: bool = True,
        duration_s: float = 0,
        on_error: str = "exit",
    ) -> None:
        super().__init__(name="Scene Source", in_sig=None, out_sig=[np.complex64], on_error=on_error)
        self._scene = Scene.draw(seed, channel, samp_rate)
        self._rate_hz, self._frequency_hz = samp_rate, center_freq
        self._pacer = Pacer(samp_rate) if paced else None
        self._total = samples_in(duration_s, samp_rate)
        self._samples = np.zeros(0, np.complex64)
        self.set_jammer(jammer, level_db)
        self.message_port_register_out(KPI)
        self.set_min_output_buffer(1 << 18)

    def set_jammer(self, jammer: str, level_db: float) -> None:
        self._jammers = [] if jammer == "none" else [typical_jammer(jammer, self._rate_hz, level_db)]

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        written = self.nitems_written(0)
        if written >= self._total:
            return WORK_DONE
        if not written:
            self.add_item_tag(0, 0, RX_TIME, time_to_pmt(0))
            self.add_item_tag(0, 0, RX_RATE, pmt.from_double(self._rate_hz))
            self.add_item_tag(0, 0, RX_FREQ, pmt.from_double(self._frequency_hz))
            self.add_item_tag(0, 0, REPLAY, pmt.from_bool(not self._pacer))
        if not len(self._samples):
            stretch = self._scene.next(self._jammers)
            self._samples = stretch.samples
            for sample in stretch.kpi_samples()[::4] if self._pacer else ():
                self.message_port_pub(KPI, pmt.to_pmt(sample))
        count = int(min(len(output_items[0]), len(self._samples), self._total - written))
        if self._pacer:
            count = self._pacer.take(count)
        output_items[0][:count], self._samples = self._samples[:count], self._samples[count:]
        if written + count == self._total:
            self.add_item_tag(0, written + count - 1, END, pmt.PMT_T)
        return count
