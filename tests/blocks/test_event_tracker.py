import json
import queue

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, phyguard
from gnuradio.phyguard.blocks.runtime.callback_sink import callback_sink
from gnuradio.phyguard.core.errors import PhyGuardError
from gnuradio.phyguard.flowgraphs.runner import run
from verdict_support import events_of, jamming_alert, jamming_verdicts


class detector(gr.sync_block):
    """Publishes one of ``verdicts`` for each item."""

    def __init__(self, verdicts):
        super().__init__(name="Detector", in_sig=[np.float32], out_sig=None)
        self.verdicts = iter(verdicts)
        self.message_port_register_out(pmt.intern("verdicts"))

    def work(self, input_items, output_items):
        for _, verdict in zip(input_items[0], self.verdicts, strict=False):
            self.message_port_pub(pmt.intern("verdicts"), pmt.to_pmt(verdict))
        return len(input_items[0])


def flowgraph(verdicts, endless=False, **options):
    top, events = gr.top_block(), queue.Queue()
    top.parts = source, tracker, sink = (
        detector(verdicts),
        phyguard.event_tracker(**options),
        callback_sink(events.put),
    )
    top.connect(blocks.vector_source_f([0] * len(verdicts), endless), source)
    top.msg_connect(source, "verdicts", tracker, "verdicts")
    top.msg_connect(tracker, "events", sink, "in")
    return top, events


def test_an_event_still_open_at_the_end_reaches_the_port_and_the_file(tmp_path):
    top, events = flowgraph(jamming_verdicts([(1, 3, "pulse"), (6, 9, "sweep")], 9), path=tmp_path / "events")
    assert run(top)
    written = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]
    assert [(e["kind"], e["duration_s"]) for e in written[1::2]] == [("pulse", 2), ("sweep", 3)]
    assert list(events.queue) == written


def test_stopping_the_flowgraph_closes_the_event():
    heard = []
    top, events = flowgraph(jamming_verdicts([(1, 9, "pulse")], 9), endless=True, on_event=heard.append)
    assert not run(top, tick=lambda: not events.empty())
    assert [event["event"] for event in heard] == ["start", "end"]


def test_a_full_disk_costs_only_records_live_and_is_an_error_on_replay(caplog):
    verdicts = jamming_verdicts([(1, 3, "pulse")], 9)
    top, events = flowgraph([verdict | {"shed": 0} for verdict in verdicts], path="/dev/full")
    assert run(top) and events.qsize() == 2
    assert "2 records were lost on their way to /dev/full" in caplog.text
    with pytest.raises(PhyGuardError, match="disk is full"):
        run(flowgraph(verdicts, path="/dev/full")[0])


def test_a_wrong_message_is_one_error():
    with pytest.raises(PhyGuardError, match=r"Event Tracker: .* is not a verdict"):
        run(flowgraph([{"cqi": 3}])[0])


def test_verdicts_and_alerts_that_have_queued_up_are_taken_in_order():
    jammers = [(1.1, 3, "pulse"), (6.1, 8, "sweep"), (11.1, 13, "pulse")]
    verdicts, heard = jamming_verdicts(jammers, 15), []
    alerts = [jamming_alert(on_s, on_s + 0.125, label) for on_s, _, label in jammers]
    top, _ = flowgraph([], on_event=heard.append)
    for port, records in (("verdicts", verdicts), ("alerts", alerts)):
        for record in records:
            top.parts[1]._post(pmt.intern(port), pmt.to_pmt(record))
    assert run(top)
    assert heard == events_of(verdicts, *alerts)
    assert [event["raised"] for event in heard[::2]] == [1.225, 6.225, 11.225]
