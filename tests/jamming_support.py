"""Small scenes and flowgraphs for the tests of the jamming chain."""

import numpy as np
import pmt
from air import noise
from gnuradio import blocks, gr, phyguard
from gnuradio.phyguard.blocks.runtime.tags import time_to_pmt
from gnuradio.phyguard.blocks.runtime.window_sink import window_callback
from gnuradio.phyguard.flowgraphs.runner import run

RATE = 1e6


def quiet(seconds, seed=0, rate=RATE):
    """White noise 40 dB below full scale."""
    return noise(np.random.default_rng(seed), round(seconds * rate)) * np.float32(0.01)


def source(samples, tags=()):
    """A vector source; each tag is (seconds, key, value), counted at ``RATE``."""
    made = []
    for time_s, key, value in tags:
        made.append(gr.tag_t())
        made[-1].offset, made[-1].key = round(time_s * RATE), pmt.intern(key)
        made[-1].value = time_to_pmt(value) if key == "rx_time" else pmt.to_pmt(value)
    return blocks.vector_source_c(samples, False, 1, made)


def run_chain(*chain):
    top = gr.top_block()
    top.connect(*chain)
    assert run(top)


def windows_of(first, waterfall=None, tagger=None, **synchronizer):
    seen = []
    run_chain(
        first,
        waterfall or phyguard.waterfall(samp_rate=RATE, fft_size=256),
        tagger or phyguard.kpi_tagger(),
        phyguard.window_synchronizer(**synchronizer),
        window_callback("Windows", seen.append),
    )
    return seen
