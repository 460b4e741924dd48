"""The spoofing chain under load and faults."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from datetime import datetime
from functools import cache

import numpy as np
import pmt
import pytest
from csi_scenes import STATIONS, radio_model, tag, three_stations
from gnuradio import blocks, gr, phyguard
from gnuradio.phyguard.blocks.runtime import csi_stream as _csi_stream
from gnuradio.phyguard.blocks.runtime.callback_sink import callback_sink
from gnuradio.phyguard.blocks.runtime.tags import time_to_pmt
from gnuradio.phyguard.csi.estimation.estimator import Estimator
from gnuradio.phyguard.csi.snapshots import Snapshots
from gnuradio.phyguard.flowgraphs.runner import run
from gnuradio.phyguard.recordings.csi import open_tracks, write_csi
from wifi_frames import data_frame

air = cache(three_stations)


class Chain(gr.top_block):
    """Two channels, with ``tags``, into an estimator and a detector."""

    def __init__(self, samples, tags=(), live=None, on_verdict=None, rate_hz=0, **options):
        super().__init__()
        self.verdicts, self.health = [], []
        self.estimator = phyguard.csi_estimator(address="any", live=live)
        self.detector = phyguard.gmm_spoof_detector(
            radio_model(), on_verdict=on_verdict or self.verdicts.append, **options
        )
        tags = [*tags, *[tag(samples.shape[1] - 1, "end_of_recording", pmt.PMT_T)] * (not rate_hz)]
        self.sources = [blocks.vector_source_c(row, bool(rate_hz), 1, tags) for row in samples]
        for port, source in enumerate(self.sources):
            self.connect(source, *[blocks.throttle(8, rate_hz)] * bool(rate_hz), (self.estimator, port))
        self.connect(self.estimator, self.detector)
        self.listener = callback_sink(self.health.append)
        self.msg_connect(self.estimator, "health", self.listener, "in")

    def finish(self, tick=None):
        run(self, tick)
        self.listener.drain()
        return self

    def news(self, kind):
        return [event["active"] for event in self.health if event["kind"] == kind]


@pytest.mark.parametrize(
    ("key", "value"),
    [("rx_time", time_to_pmt(9.0)), ("rx_freq", pmt.from_double(2.412e9)), ("rx_gain", pmt.from_double(9))],
)
def test_a_frame_that_an_overflow_or_a_retune_cuts_gives_no_snapshot(key, value):
    samples, starts, _ = air(6)
    tags = [tag(starts[1] + 305, key, value), tag(starts[3] + 200, key, value)]
    assert len(Chain(samples, tags).finish().verdicts) == 4


def test_no_snapshot_comes_from_a_part_of_ones_own_preamble():
    sequence = np.exp(-1j * np.pi * 25 * np.arange(128) ** 2 / 128).astype(np.complex64)
    estimator = Estimator(1e6, 1, sequence)
    for part, frames in ((sequence, 1), (sequence[:110], 0), (sequence[20:], 0)):
        assert len(estimator.push([part]) + estimator.flush()) == frames


def test_at_another_sample_rate_there_are_no_snapshots_and_time_stays_right():
    samples, starts, _ = air(6)
    away, back = starts[2] + 250, starts[4] - 100
    tags = [tag(at, "rx_rate", pmt.from_double(hz)) for at, hz in ((0, 40e6), (away, 20e6), (back, 40e6))]
    chain = Chain(samples, tags).finish()
    expected = [*starts[:2], *(start + back - away for start in starts[4:])]
    assert [v["time"] * 20e6 for v in chain.verdicts] == pytest.approx(expected)
    assert chain.news("off_rate") == [True, False]


@pytest.mark.parametrize("jump_s", [-900, 1.7e9])
def test_utc_and_verdicts_survive_a_radio_clock_that_is_set(jump_s):
    samples, starts, _ = air(12)
    tags = [
        tag(0, "rx_time", time_to_pmt(1000.0)),
        tag(starts[6] - 50, "rx_time", time_to_pmt(1000.0 + jump_s)),
    ]
    before_s = time.time()
    verdicts = Chain(samples, tags).finish().verdicts
    assert [v["spoofed"] for v in verdicts] == [v["spoofed"] for v in Chain(samples).finish().verdicts]
    utc_s = [datetime.fromisoformat(v["utc"].replace("Z", "+00:00")).timestamp() for v in verdicts]
    assert before_s - 1 < min(utc_s) <= max(utc_s) <= time.time()


def test_a_stalled_detector_never_stalls_the_radio_and_each_snapshot_is_judged_or_counted(monkeypatch):
    monkeypatch.setattr(_csi_stream, "MOST_WAITING", 20)
    monkeypatch.setattr(_csi_stream, "_CALM_S", 0)
    (samples, _, _), go_on, verdicts = air(30), threading.Event(), []
    chain = Chain(samples, live=True, rate_hz=4e6, on_verdict=lambda v: (go_on.wait(), verdicts.append(v)))

    def tick():
        if chain.estimator.shed > 300:  # so samples flowed long after every buffer was full
            go_on.set()
        return bool(verdicts) and verdicts[-1]["shed"] > 300 and False in chain.news("shedding")

    estimator = chain.finish(tick).estimator
    assert chain.news("shedding")[:2] == [True, False]
    assert estimator._search.nitems_written(0) + estimator.shed == estimator.stations.followed
    assert [v["index"] for v in verdicts] == list(range(len(verdicts)))


def test_a_replay_waits_for_a_slow_detector(monkeypatch):
    monkeypatch.setattr(_csi_stream, "MOST_WAITING", 20)
    verdicts = []

    def slow(verdict):
        while chain.estimator.stations.followed < 500:  # the buffers between them are full
            time.sleep(0.01)
        verdicts.append(verdict)

    chain = Chain(np.tile(air(30)[0], 30), on_verdict=slow)
    chain.finish()
    assert (len(verdicts), chain.estimator.shed, chain.estimator.skipped_s) == (900, 0, 0)


def test_frames_that_come_too_fast_are_skipped_and_shown():
    chain = Chain(air(30)[0], live=True, rate_hz=1e10)
    chain.finish(lambda: chain.estimator.skipped_s and chain.news("shedding"))
    assert "skipped" in chain.health[0]["message"]


def test_a_blocked_reader_of_verdicts_stalls_nothing(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    chain = Chain(air(30)[0], live=True, rate_hz=4e6, output=tmp_path / "pipe")

    def tick():
        if done := len(chain.verdicts) > 1000:  # a pipe holds about 200
            os.set_blocking(reader, True)
            threading.Thread(
                target=lambda: lines.extend(os.fdopen(reader, closefd=False)), daemon=True
            ).start()
        return done

    lines = []
    chain.finish(tick)
    while len(lines) < len(chain.verdicts):
        time.sleep(0.01)
    assert [json.loads(line) for line in lines] == chain.verdicts
    os.close(reader)


def test_verdicts_for_our_own_blocks_leave_no_strings_in_gnu_radios_table(monkeypatch):
    """It keeps each for ever, and every live verdict has another ``utc``."""
    chain, received, convert = Chain(air(6)[0]), [], pmt.to_pmt
    listener = callback_sink(received.append)
    chain.msg_connect(chain.detector, "verdicts", listener, "in")
    monkeypatch.setattr(pmt, "to_pmt", lambda value: 1 / 0 if "utc" in value else convert(value))
    chain.finish()
    listener.drain()
    assert len(received) == 6
    assert received == chain.verdicts


def post_pdus(source, count):
    meta = pmt.dict_add(pmt.make_dict(), pmt.intern("csi"), pmt.init_c32vector(52, [1j] * 52))
    frame = data_frame(STATIONS[0])
    pdu, block = pmt.cons(meta, pmt.init_u8vector(len(frame), list(frame))), source.to_basic_block()
    for _ in range(count):
        block._post(pmt.intern("pdus"), pdu)


def test_a_flood_of_pdus_is_shed_and_counted(caplog):
    top, source, sink = gr.top_block(), phyguard.csi_pdu_source(), blocks.vector_sink_c(52)
    top.connect(source, sink)
    post_pdus(source, 50_000)
    run(top, lambda: len(sink.data()) // 52 + source.shed == 50_000)
    assert source.stations.followed < 5000
    assert f"{source.shed} snapshots were shed" in caplog.text


def test_a_step_of_the_hosts_clock_is_no_silence_between_pdus(monkeypatch):
    top, source, sink = gr.top_block(), phyguard.csi_pdu_source(), blocks.vector_sink_c(52)
    top.connect(source, sink)
    hours = itertools.count(time.time(), 3600)
    monkeypatch.setattr(time, "time", lambda: next(hours))
    post_pdus(source, 3)
    run(top, lambda: len(sink.data()) == 3 * 52)
    times = [pmt.to_double(each.value) for each in sink.tags() if str(each.key) == "csi_time"]
    assert len(times) == 3
    assert np.ptp(times) < 600


RECORDING = """
import resource, sys
from gnuradio import gr, phyguard
from gnuradio.phyguard.flowgraphs.runner import run
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
top, source, recorder = gr.top_block(), phyguard.csi_source("in.npz", rate=500), phyguard.csi_recorder("out.npz")
top.connect(source, recorder)
run(top, lambda: print(recorder.recorded, flush=True))
"""


@pytest.fixture
def recording(tmp_path):
    """Starts a paced recording over an existing file."""
    csi = np.arange(1, 20_001, dtype=np.complex64)[:, None, None] * np.ones((2, 52), np.complex64)
    track = Snapshots("in", radio_model().array, csi)
    write_csi(tmp_path / "in.npz", track)
    write_csi(tmp_path / "out.npz", track[-3:])
    return lambda most_bytes: subprocess.Popen(
        [sys.executable, "-c", RECORDING, str(most_bytes)],
        cwd=tmp_path, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
    )  # fmt: skip


def numbers(path):
    return open_tracks(path)[0].csi[:][:, 0, 0].real.tolist()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_recorder_that_is_ended_loses_nothing_that_it_had_taken(tmp_path, recording, how):
    with recording(1 << 30) as process:
        seen = next(count for count in map(int, process.stdout) if count > 60)
        process.send_signal(how)
        process.communicate()
    if how == signal.SIGKILL:
        assert numbers(tmp_path / "out.npz") == [19_998, 19_999, 20_000]
        (tmp_path / "out.npz").unlink()
    kept = numbers(tmp_path / "out.npz")
    assert kept == list(range(1, max(seen, len(kept)) + 1))
    assert (tmp_path / "out.npz.partial").exists() == (how == signal.SIGKILL)


def test_a_full_disk_keeps_the_old_file_and_all_that_fitted(tmp_path, recording):
    with recording(100_000) as process:
        error = process.communicate()[1]
    assert process.returncode == 1
    assert (
        "out.npz could not be written: File too large; the snapshots so far are in out.npz.partial" in error
    )
    assert numbers(tmp_path / "out.npz") == [19_998, 19_999, 20_000]
    assert numbers(tmp_path / "out.npz.partial") == list(range(1, 112))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_source_and_recorder_copy_a_large_file_in_little_memory(tmp_path, save):
    csi = np.random.default_rng(0).integers(1, 3, (600, 1, 4)).repeat(2, 1).repeat(2000, 2) * np.complex64(1j)
    array = {"antenna_positions": np.eye(3)[:2], "frequencies": 2e9 + 1e3 * np.arange(8000)}
    save(tmp_path / "in.npz", csi=csi, time=np.arange(600), **array)
    top = gr.top_block()
    tracemalloc.start()
    chain = phyguard.csi_source(tmp_path / "in.npz"), phyguard.csi_recorder(tmp_path / "out.npz", 2, 8000)
    top.connect(*chain)
    run(top)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < csi.nbytes / 3
    with np.load(tmp_path / "out.npz") as copy:
        assert np.array_equal(copy["csi"], csi)
        assert copy["time"].tolist() == list(range(600))


def test_a_flowgraph_that_is_started_again_goes_on_with_its_recording(tmp_path):
    track = Snapshots("in", radio_model().array, np.ones((5, 2, 52), np.complex64))
    recorder = phyguard.csi_recorder(tmp_path / "out.npz")
    for _ in range(2):
        top, source = gr.top_block(), phyguard.csi_source(track)
        top.connect(source, recorder)
        run(top)
    assert len(numbers(tmp_path / "out.npz")) == 10
