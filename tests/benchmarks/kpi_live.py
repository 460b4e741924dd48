"""The CPU and memory that a KPI Source takes, from a mock gNB on loopback: at 1 kHz, and in floods."""

import argparse
import resource
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import pmt
from gnuradio import gr, phyguard
from gnuradio.phyguard.blocks.runtime.guard import Guarded
from kpi_support import free_udp_port, gnb

CASES = {  # reports a second, UEs in each, and whether the samples go by callback, as in the commands
    "1 kHz, callback": (1000, 1, True),
    "1 kHz, dicts": (1000, 1, False),
    "100 kHz": (100_000, 1, True),
    "2 kHz of 200 UEs": (2000, 200, True),
}


class listener(Guarded, gr.basic_block):
    def __init__(self):
        super().__init__(name="Listener", in_sig=None, out_sig=None)
        self.samples = 0
        self.message_port_register_in(pmt.intern("kpi"))
        self.set_msg_handler(pmt.intern("kpi"), self.handle)

    def handle(self, message):
        self.samples += pmt.dict_has_key(message, pmt.intern("cqi"))

    def add_samples(self, samples):
        self.samples += len(samples)


def measure(name, seconds):
    per_s, ues, by_callback = CASES[name]
    port, top, sink = free_udp_port(), gr.top_block(), listener()
    source = phyguard.kpi_source("srsran", str(port), on_samples=sink.add_samples if by_callback else None)
    top.msg_connect(source, "health" if by_callback else "kpi", sink, "kpi")
    with gnb(port, per_s, ues):
        top.start()
        time.sleep(1)
        cpu_s, samples = time.process_time(), sink.samples
        time.sleep(seconds)
        share, rate = (time.process_time() - cpu_s) / seconds, (sink.samples - samples) / seconds
    top.stop()
    top.wait()
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{name:18} {share:6.1%} of a core, {rate:5.0f} samples a second, peak {peak_mb:.0f} MB", flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5)
    for case in CASES:
        measure(case, parser.parse_args().seconds)
