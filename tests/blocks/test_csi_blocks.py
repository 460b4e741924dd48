import json
import socket
from dataclasses import replace

import numpy as np
import pmt
import pytest
from csi_scenes import (
    ATTACK,
    STATIONS,
    joined,
    laboratory,
    leuven_track,
    small_array,
    spliced,
    standing,
    tag,
    three_stations,
)
from gnuradio import blocks, gr, phyguard
from gnuradio.phyguard.blocks.runtime.callback_sink import callback_sink
from gnuradio.phyguard.blocks.runtime.tags import time_to_pmt
from gnuradio.phyguard.cli.csi.demo import run_demo
from gnuradio.phyguard.core.errors import InputError, PhyGuardError
from gnuradio.phyguard.csi.detector import Detector
from gnuradio.phyguard.csi.snapshots import Tuning
from gnuradio.phyguard.csi.survey import from_survey
from gnuradio.phyguard.csi.training import train
from gnuradio.phyguard.flowgraphs.runner import run
from gnuradio.phyguard.flowgraphs.spoofing import SpoofingChain
from gnuradio.phyguard.recordings.csi import open_tracks
from gnuradio.phyguard.simulate.room import Room
from scipy import signal
from wifi_frames import data_frame


def run_chain(*chain, ports=(), tick=None):
    """Run blocks in a row, and return the messages of each (block, port)."""
    top, received = gr.top_block(), [[] for _ in ports]
    top.connect(*chain)
    sinks = [callback_sink(messages.append) for messages in received]
    for (block, port), sink in zip(ports, sinks, strict=True):
        top.msg_connect(block, port, sink, "in")
    run(top, tick)
    for sink in sinks:
        sink.drain()
    return received


@pytest.mark.parametrize("with_calibration_block", [True, False])
def test_the_blocks_give_the_plain_detectors_verdicts(tmp_path, with_calibration_block):
    room, model = laboratory()
    scene = spliced(room.measure(leuven_track(20)), room.measure(leuven_track(30)), ATTACK)
    scene = replace(scene, time_s=np.arange(251) / 100)
    scene.csi[9] = np.nan
    detector = phyguard.gmm_spoof_detector(model, output=tmp_path / "log")
    middle = [phyguard.csi_calibration(model.calibration)] if with_calibration_block else []
    (verdicts,) = run_chain(phyguard.csi_source(scene), *middle, detector, ports=[(detector, "verdicts")])
    assert verdicts == [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    plain = list(Detector(model).run(scene))
    for key in ("index", "time", "spoofed", "reason", "aoa_deg", "rss_db"):
        assert [v[key] for v in verdicts] == pytest.approx([v[key] for v in plain], abs=1e-3)


def test_a_radios_retune_tag_on_a_bare_stream_drops_phase():
    room, model = laboratory()
    csi = room.measure(leuven_track(20)[:40]).csi
    tags = [tag(at, "rx_freq", pmt.from_double(hz)) for at, hz in ((0, 2.61e9), (10, 2.61e9), (25, 2.6101e9))]
    source = blocks.vector_source_c(csi.ravel(), False, csi[0].size, tags)
    calibration, detector = phyguard.csi_calibration(model.calibration), phyguard.gmm_spoof_detector(model)
    health, verdicts = run_chain(
        source, calibration, detector, ports=[(calibration, "health"), (detector, "verdicts")]
    )
    assert [(v["phase"], v["spoofed"]) for v in verdicts] == [(True, False)] * 25 + [(False, False)] * 15
    assert [(event["kind"], event["active"]) for event in health] == [("phase_lost", True)]


def test_after_a_restart_one_known_bearing_brings_phase_back():
    room = Room(small_array(2), seed=1, reflection=0.3)

    def recorded(run_number, place, count):
        return replace(standing(room, place, count), tunings=np.tile(Tuning(run_number), (count, 1)))

    model = train([recorded(1, (2, 2), 120)], from_survey([recorded(1, (2, 2), 50)]))
    room.shift_phases()
    source = phyguard.csi_source(joined(recorded(2, (2, 2), 200), recorded(2, (-2, 2), 20)))
    calibration = phyguard.csi_calibration(model.calibration, recalibrate=True, bearing_deg=45)
    detector = phyguard.gmm_spoof_detector(model)
    health, verdicts = run_chain(
        source, calibration, detector, ports=[(calibration, "health"), (detector, "verdicts")]
    )
    assert [event["active"] for event in health] == [True, False]
    assert "restart" in health[0]["message"]
    assert [v["spoofed"] for v in verdicts] == [False] * 200 + [True] * 20
    assert (verdicts[0]["aoa_deg"], verdicts[199]["aoa_deg"]) == (None, pytest.approx(45, abs=2))


def test_a_bad_command_leaves_the_calibration_as_it_was(caplog):
    block = phyguard.csi_calibration(laboratory()[1].calibration)
    block.handle_command(pmt.to_pmt({"file": "missing.npz"}))
    assert "missing.npz does not exist; the calibration is unchanged" in caplog.text
    assert not block.failed


def test_another_array_is_an_error():
    room, model = laboratory()
    with pytest.raises(
        InputError, match="the model has 64 antennas × 20 subcarriers, but the block is set to 2 × 52"
    ):
        phyguard.gmm_spoof_detector(model, antennas=2, subcarriers=52)
    moved = replace(
        room.measure(leuven_track(1)[:3]), array=replace(room.array, positions=room.array.positions * 0.9)
    )
    with pytest.raises(PhyGuardError, match="the stream is from another array"):
        run(SpoofingChain(phyguard.csi_source(moved), model))


def test_estimator_and_recorder_keep_time_across_an_overflow_and_note_a_retune(tmp_path):
    samples, starts, _ = three_stations(12)
    tags = [
        tag(0, "rx_time", time_to_pmt(5.0)),
        tag(0, "rx_freq", pmt.from_double(5.18e9)),
        tag(starts[6] - 100, "rx_time", time_to_pmt(7.0)),
        tag(starts[9] - 100, "rx_freq", pmt.from_double(5.2e9)),
        tag(samples.shape[1] - 1, "end_of_recording", pmt.PMT_T),
    ]
    top, estimator = gr.top_block(), phyguard.csi_estimator(address=STATIONS[1])
    sources = [blocks.vector_source_c(channel, False, 1, tags) for channel in samples]
    recorder = phyguard.csi_recorder(tmp_path / "out.npz", position=(1, 2, 3))
    for port, source in enumerate(sources):
        top.connect(source, (estimator, port))
    top.connect(estimator, recorder)
    run(top)
    (track,) = open_tracks(tmp_path / "out.npz")
    expected = [5 + starts[i] / 20e6 for i in (1, 4)] + [
        7 + (starts[i] - starts[6] + 100) / 20e6 for i in (7, 10)
    ]
    assert track.time_s == pytest.approx(expected, abs=1e-8)
    assert track.array.carrier_hz == 5.18e9
    assert track.tunings[:, 1:3].tolist() == [[0, 5.18e9]] * 3 + [[1, 5.2e9]]
    assert track.positions.tolist() == [[1, 2, 3]] * 4


@pytest.mark.parametrize(("up", "down"), [(128, 125), (5, 4), (192, 125), (2, 1)])
def test_a_faster_stream_is_resampled_and_keeps_its_time_and_channel(tmp_path, up, down):
    samples, starts, channels = three_stations(6, snr_db=50)
    samples = np.pad(samples, ((0, 0), (0, 4000 - samples.shape[1] % 500)))
    faster = signal.resample(samples, samples.shape[1] * up // down, axis=1)
    if up > 1.5 * down:  # a neighbour at 14 MHz, which would fold to -6 MHz
        faster += np.exp(2j * np.pi * 0.7 * down / up * np.arange(faster.shape[1]))
    tags = [tag(0, "rx_time", time_to_pmt(5.0)), tag(0, "rx_rate", pmt.from_double(20e6 * up / down))]
    top, estimator = gr.top_block(), phyguard.csi_estimator(20e6 * up / down, address=STATIONS[1])
    recorder = phyguard.csi_recorder(tmp_path / "out.npz")
    for port, channel in enumerate(faster):
        top.connect(blocks.vector_source_c(channel, False, 1, tags), (estimator, port))
    top.connect(estimator, recorder)
    run(top)
    (track,) = open_tracks(tmp_path / "out.npz")
    assert track.time_s == pytest.approx([5 + starts[i] / 20e6 for i in (1, 4)], abs=5e-8)
    csi = track.csi[0]
    np.testing.assert_allclose(np.abs(csi), np.abs(channels[1]), atol=0.03)
    np.testing.assert_allclose(csi[0] * csi[1].conj(), channels[1, 0] * channels[1, 1].conj(), atol=0.06)


def test_pdus_of_the_chosen_station_become_snapshots():
    source, sink = phyguard.csi_pdu_source(STATIONS[0]), blocks.vector_sink_c(52)
    for index in range(6):
        meta = pmt.dict_add(pmt.make_dict(), pmt.intern("csi"), pmt.init_c32vector(52, [index + 1j] * 52))
        frame = data_frame(STATIONS[index % 3])
        source.to_basic_block()._post(
            pmt.intern("pdus"), pmt.cons(meta, pmt.init_u8vector(len(frame), list(frame)))
        )
    run_chain(source, sink, tick=lambda: len(sink.data()) == 104)
    assert list(sink.data()[::52]) == [1j, 3 + 1j]


def test_the_room_sources_spoofer_switches_while_running_under_the_builtin_model():
    source, verdicts = phyguard.room_source(rate=500), []

    def watch(verdict):
        verdicts.append(verdict)
        if len(verdicts) == 30:
            source.set_spoofer("interleave")

    detector = phyguard.gmm_spoof_detector("builtin:room", on_verdict=watch)
    run_chain(source, detector, tick=lambda: sum(v["spoofed"] for v in verdicts[:]) > 10)
    spoofed = [v["spoofed"] for v in verdicts]
    first = spoofed.index(True)
    assert first >= 30
    assert spoofed[first:] == [index % 2 == 0 for index in range(first, len(spoofed))]
    assert verdicts[0]["sensor"] == socket.gethostname()
    assert verdicts[0]["utc"].endswith("Z")


def test_the_demo_gets_every_snapshot_right(tmp_path):
    verdicts = []
    truth = run_demo(tmp_path, verdicts.append)
    assert sum(truth) == 150
    assert [v["spoofed"] for v in verdicts] == truth
