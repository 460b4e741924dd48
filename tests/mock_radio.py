"""Stands in for gr-uhd and gr-soapy. As a script: mock_radio.py RECORDING FAULT PHYGUARD-ARGUMENTS..."""

import sys
import threading
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
from gnuradio import gr
from gnuradio.phyguard.blocks.runtime.names import RX_TIME
from gnuradio.phyguard.blocks.runtime.pacing import Pacer
from gnuradio.phyguard.blocks.runtime.tags import time_to_pmt
from gnuradio.phyguard.cli.main import main
from gnuradio.phyguard.recordings.iq import open_recording

CLOCK_S = 1000.25
LOST_S = 0.05


class MockRadio(gr.sync_block):
    """Loops a recording in real time. After ``after_s`` it has a fault: stall, hang, vanish, overflow or none."""

    def __init__(self, path, fault, after_s, tagged):
        recording = open_recording(path)
        super().__init__(name="Mock Radio", in_sig=None, out_sig=[np.complex64] * recording.channels)
        self._samples, self._rate_hz = recording.read().reshape(recording.length, -1), recording.rate_hz
        self._fault, self._fault_at, self._tagged = fault, round(after_s * recording.rate_hz), tagged
        self._pacer = Pacer(recording.rate_hz)
        self.get_samp_rate = self.get_sample_rate = lambda *_: recording.rate_hz
        for setter in (
            "samp_rate",
            "sample_rate",
            "center_freq",
            "frequency",
            "gain",
            "gain_mode",
            "start_time",
        ):
            setattr(self, f"set_{setter}", MagicMock())
        self.has_gain_mode = MagicMock()
        self.get_clock_rate = lambda: 32e6
        self.set_center_freq = lambda request, _: SimpleNamespace(actual_rf_freq=sum(request))

    def work(self, input_items, output_items):
        written = self.nitems_written(0)
        faulty = written == self._fault_at
        if faulty and self._fault == "hang":
            threading.Event().wait()
        if faulty and self._fault in ("stall", "vanish"):
            time.sleep(0.02)
            return 0 if self._fault == "stall" else -1
        if self._tagged and (not written or (faulty and self._fault == "overflow")):
            for port in range(len(output_items)):
                self.add_item_tag(
                    port, written, RX_TIME, time_to_pmt(CLOCK_S, written / self._rate_hz + LOST_S * faulty)
                )
        at = written % len(self._samples)
        before_fault = self._fault_at - written if written < self._fault_at else len(self._samples)
        count = self._pacer.take(min(len(output_items[0]), len(self._samples) - at, before_fault))
        for out, channel in zip(output_items, self._samples[at : at + count].T, strict=True):
            out[:count] = channel
        return count


def drivers(path, fault="none", after_s=1.2):
    """Return what to put in ``sys.modules``."""
    uhd, soapy = MagicMock(), MagicMock()
    uhd.tune_request = lambda *values: values
    uhd.usrp_source.side_effect = lambda *_: MockRadio(path, fault, after_s, tagged=True)
    soapy.source.side_effect = lambda *_: MockRadio(path, fault, after_s, tagged=False)
    return {"gnuradio.uhd": uhd, "gnuradio.soapy": soapy}


if __name__ == "__main__":
    sys.modules.update(drivers(*sys.argv[1:3]))
    sys.exit(main(sys.argv[3:]))
