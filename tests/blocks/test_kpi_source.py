import json
import queue
import socket

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, phyguard
from gnuradio.phyguard.blocks.runtime.callback_sink import callback_sink
from gnuradio.phyguard.blocks.runtime.guard import WORK_DONE, Guarded
from gnuradio.phyguard.flowgraphs.runner import run
from gnuradio.phyguard.kpi.schema import INDEX, NAMES, as_array
from jamming_support import quiet, windows_of
from jamming_support import source as replay
from kpi_support import free_udp_port, repeating, srsran_report

WIRELESS = "Inter-| sta-|\n face | tus |\nwlan0: 0000   64.  -46.  -90   0 0 0 0 0   0\n"


@pytest.fixture
def wireless(tmp_path):
    (tmp_path / "wireless").write_text(WIRELESS)
    return str(tmp_path / "wireless")


class tagger(Guarded, gr.sync_block):
    """Ends its stream once it has had a KPI sample."""

    def __init__(self):
        super().__init__(name="Tagger", in_sig=[np.float32], out_sig=None)
        self.samples, self.ready = [], lambda: True
        self.message_port_register_in(pmt.intern("kpi"))
        self.message_port_register_out(pmt.intern("done"))
        self.set_msg_handler(pmt.intern("kpi"), self.handle)

    def handle(self, message):
        self.samples.append(pmt.to_python(message))

    def work(self, input_items, output_items):
        return WORK_DONE if self.samples and self.ready() else len(input_items[0])


@pytest.mark.parametrize("wired", [False, True])
def test_sources_feed_one_tagger_and_end_with_it(wireless, wired):
    top, sink = gr.top_block(), tagger()
    sources = [phyguard.kpi_source("proc-wireless", path) for path in (wireless, wireless + ".absent")]
    top.connect(blocks.null_source(4), blocks.throttle(4, 1e6), sink)
    for source in sources:
        top.msg_connect(source, "kpi", sink, "kpi")
        if wired:
            top.msg_connect(sink, "done", source, "done")
    assert run(top)
    assert sink.samples[0].pop("time") > 1.7e9
    assert sink.samples[0] == {"link_up": 1, "rssi_dbm": -46, "noise_dbm": -90, "snr_db": 44}


def test_a_dead_source_is_a_health_message_and_done_ends_the_block(tmp_path):
    top, heard = gr.top_block(), queue.Queue()
    source, sink = phyguard.kpi_source("quectel", str(tmp_path / "ttyUSB2")), callback_sink(heard.put)
    top.msg_connect(source, "health", sink, "in")
    top.msg_connect(source, "kpi", sink, "in")

    def end_after_a_message():
        if not heard.empty():
            source._post(pmt.intern("done"), pmt.PMT_T)

    assert run(top, end_after_a_message)
    (health,) = heard.queue
    assert (health["event"], health["kind"], health["active"]) == ("health", "kpi_source", True)
    assert "ttyUSB2" in health["message"]


def test_the_port_gives_dicts_and_the_callback_arrays():
    top, address, batches, sink = gr.top_block(), ("127.0.0.1", free_udp_port()), [], tagger()
    source = phyguard.kpi_source("srsran", str(address[1]), on_samples=batches.append)
    top.connect(blocks.null_source(4), blocks.throttle(4, 1e6), sink)
    top.msg_connect(source, "kpi", sink, "kpi")
    sink.ready = lambda: batches
    with socket.socket(type=socket.SOCK_DGRAM) as gnb:
        datagram = "".join(json.dumps(srsran_report(cqi=cqi)) for cqi in (3, 4, 5)).encode()
        with repeating(lambda: gnb.sendto(datagram, address)):
            assert run(top)
    assert (sink.samples[0]["cqi"], sink.samples[0]["ul_snr_db"]) == (3, 24.5)
    batch = batches[0][:3]
    assert batch.shape == (3, 1 + len(NAMES)) and batch[0, 0] == sink.samples[0]["time"]
    assert batch[:, 1 + INDEX["cqi"]].tolist() == [3, 4, 5]
    assert np.isnan(batch[:, 1 + INDEX["rssi_dbm"]]).all()


@pytest.mark.parametrize("way", ["call", "dict", "vector"])
def test_a_sample_reaches_its_window_whichever_way_it_comes(way):
    real, sample = phyguard.kpi_tagger(), {"time": 0.6, "cqi": 7.0}
    if way == "call":
        real.add_samples(as_array([sample]))
    else:
        message = pmt.to_pmt(sample if way == "dict" else as_array([sample]).ravel())
        real.to_basic_block()._post(pmt.intern("kpi"), message)
    before, after = (window.kpi[-1, INDEX["cqi"]] for window in windows_of(replay(quiet(1)), tagger=real))
    assert np.isnan(before) and after == 7
