"""Verdicts do not depend on how the stream is cut, on the sample format, or on gain."""

from dataclasses import replace
from functools import cache

import numpy as np
import pmt
import pytest
from csi_scenes import laboratory, leuven_track, radio_model, spliced, tag, three_stations
from gnuradio import blocks, gr, phyguard
from gnuradio.phyguard.csi.detector import Detector
from gnuradio.phyguard.csi.estimation.estimator import Estimator
from gnuradio.phyguard.csi.snapshots import Snapshots, Tuning
from gnuradio.phyguard.flowgraphs.runner import run
from hypothesis import given, settings
from hypothesis import strategies as st
from wifi_frames import receive

SEQUENCE = np.exp(-1j * np.pi * 25 * np.arange(127) * np.arange(1, 128) / 127)


@cache
def air(own, snr_db):
    if own:
        bursts = [(SEQUENCE, np.array([[1, 0.2j], [0.7j, -0.1]]), 1e-3)] * 12
        return receive(bursts, 300, snr_db, np.random.default_rng(0))[0]
    return three_stations(12, snr_db)[0]


def frames_of(samples, own=False, cuts=()):
    estimator = Estimator(20e6, 2, SEQUENCE if own else None, "any")
    pieces = np.split(samples, sorted(cuts), axis=1)
    return [frame for piece in pieces for frame in estimator.push(list(piece))] + estimator.flush()


def plain_verdicts(samples):
    frames, model = frames_of(samples), radio_model()
    csi, time_s = np.array([f.csi for f in frames]), np.array([f.start for f in frames]) / 20e6
    return list(Detector(model).run(Snapshots("air", model.array, csi, time_s)))


def assert_same(verdicts, others, keys=("index", "time", "spoofed", "reason", "phase", "aoa_deg", "rss_db")):
    for key in keys:
        assert [v[key] for v in verdicts] == pytest.approx([v[key] for v in others], abs=2e-3), key


@given(
    st.booleans(),
    st.sampled_from([4, 10, 30]),
    st.lists(st.integers(0, 14_000), max_size=30),
    st.floats(-90, 90),
)
def test_frames_depend_neither_on_the_cuts_nor_on_gain(own, snr_db, cuts, gain_db):
    gain = np.float32(10 ** (gain_db / 20))
    whole, cut = frames_of(air(own, snr_db), own), frames_of(air(own, snr_db) * gain, own, cuts)
    assert len(whole) == 12
    assert [(f.start, f.transmitter) for f in cut] == [(f.start, f.transmitter) for f in whole]
    assert np.allclose([f.csi / gain for f in cut], [f.csi for f in whole], atol=1e-3)


@given(st.booleans(), st.integers(0, 2**32), st.integers(0, 6000))
def test_any_bits_as_samples_give_finite_snapshots_or_none(own, seed, count):
    samples = air(own, 30).copy()
    junk = samples[:, 500 : 500 + count]
    junk[:] = np.frombuffer(np.random.default_rng(seed).bytes(junk.nbytes), np.complex64).reshape(junk.shape)
    assert all(np.isfinite(frame.csi).all() for frame in frames_of(samples, own))


@settings(max_examples=8)
@given(st.integers(20, 5000), st.integers(1, 12), st.booleans())
def test_the_chain_of_blocks_agrees_with_the_plain_classes(packet, batch, with_calibration):
    samples, model, verdicts, top = air(False, 30), radio_model(), [], gr.top_block()
    chain = [phyguard.csi_estimator(address="any", live=False)]
    chain += [phyguard.csi_calibration(model.calibration)] * with_calibration
    chain += [phyguard.gmm_spoof_detector(model, on_verdict=verdicts.append)]
    for port, channel in enumerate(samples):
        source = blocks.vector_source_c(
            channel, False, 1, [tag(len(channel) - 1, "end_of_recording", pmt.PMT_T)]
        )
        cutter = blocks.copy(gr.sizeof_gr_complex)
        cutter.set_max_noutput_items(packet)
        top.connect(source, cutter, (chain[0], port))
    for block in chain[1:]:
        block.set_max_noutput_items(batch)
    top.connect(*chain)
    run(top)
    assert [v["spoofed"] for v in verdicts] == [False, True, True] * 4
    assert_same(verdicts, plain_verdicts(samples))


@cache
def walk():
    room, model = laboratory()
    scene = spliced(room.measure(leuven_track(20)[:90]), room.measure(leuven_track(30)[:90]), slice(60, 75))
    scene.csi[9] = np.nan
    return replace(scene, time_s=np.arange(90) / 100), model


@cache
def through_blocks(batch, recalibrate):
    (scene, model), verdicts, top = walk(), [], gr.top_block()
    if recalibrate:
        scene, model = (
            Snapshots("air", radio_model().array, np.tile(frames_of(air(False, 30))[0].csi, (90, 1, 1))),
            radio_model(),
        )
    chain = phyguard.csi_source(scene), phyguard.csi_calibration(model.calibration, recalibrate, 30)
    chain += (phyguard.gmm_spoof_detector(model, on_verdict=verdicts.append),)
    for block in chain:
        block.set_max_noutput_items(batch)
    top.connect(*chain)
    run(top)
    return verdicts


@settings(max_examples=6)
@given(st.integers(1, 90))
def test_a_moving_transmitter_and_a_fresh_calibration_do_not_depend_on_the_cuts(batch):
    scene, model = walk()
    assert_same(through_blocks(batch, False), list(Detector(model).run(scene)))
    angles = [v["aoa_deg"] for v in through_blocks(batch, True)]
    assert [angle == angles[0] for angle in angles] == [True] * 50 + [False] * 40


@settings(max_examples=6)
@given(st.floats(-60, 60))
def test_a_gain_that_the_radio_reports_changes_no_verdict(gain_db):
    scene, model = walk()
    tunings = np.tile(Tuning().retuned(gain_db=gain_db), (len(scene), 1))
    louder = replace(scene, csi=scene.csi * np.float32(10 ** (gain_db / 20)), tunings=tunings)
    model = replace(model, gain=1.0)
    verdicts = list(Detector(model).run(louder))
    assert sum(v["spoofed"] is True for v in verdicts) == 15
    assert_same(verdicts, list(Detector(model).run(scene)))


@pytest.mark.parametrize(
    ("ending", "kind", "scale", "zero"),
    [("cs16", "<i2", 32768, 0), ("cs8", "i1", 128, 0), ("cu8", "u1", 128, 127.5)],
)
def test_verdicts_do_not_depend_on_the_sample_format(cli, tmp_path, ending, kind, scale, zero):
    samples = air(False, 30)
    peak = 1.05 * np.abs(samples).max()
    (samples.T.ravel().view(np.float32) * scale / peak + zero).round().astype(kind).tofile(
        tmp_path / f"air.{ending}"
    )
    options = "--rate", "20M", "--freq", "2.437G", "--channels", 2, "--address", "any"
    assert cli("csi", "record", tmp_path / f"air.{ending}", *options, "-o", tmp_path / "csi.npz").status == 0
    with np.load(tmp_path / "csi.npz") as file:
        track = Snapshots("air", radio_model().array, file["csi"] * np.float32(peak), file["time"])
    assert_same(list(Detector(radio_model()).run(track)), plain_verdicts(samples), ("time", "spoofed"))


@pytest.mark.parametrize("jump_s", [-900, 1.7e9])
def test_a_spoofer_does_not_get_in_while_the_radios_clock_is_set(jump_s):
    scene, model = walk()
    jumped = replace(scene, time_s=scene.time_s + jump_s * (np.arange(90) >= 60))
    assert_same(list(Detector(model).run(jumped)), list(Detector(model).run(scene)), ["spoofed"])
