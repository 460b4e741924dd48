import hashlib
import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from csi_scenes import (
    ATTACK,
    STATIONS,
    laboratory,
    leuven_track,
    small_array,
    spliced,
    standing,
    three_stations,
)
from gnuradio import blocks, gr
from gnuradio.phyguard.flowgraphs import csi_record
from gnuradio.phyguard.flowgraphs.drivers import OpenRadio
from gnuradio.phyguard.recordings.csi import open_tracks, write_csi
from gnuradio.phyguard.simulate.room import Room, survey_grid


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_calibrate_locate_train_detect(cli):
    room, _ = laboratory()
    write_csi("survey.npz", room.measure(survey_grid()))
    for number in (1, 25, 50):
        write_csi(f"{number}.npz", room.measure(leuven_track(number)))
    write_csi("test.npz", spliced(room.measure(leuven_track(12)), room.measure(leuven_track(17)), ATTACK))

    (fit,) = cli("csi", "calibrate", "survey.npz", "-o", "cal", "--json").records
    assert 0.05 < fit["residual"] < 0.4
    first = cli("csi", "locate", "1.npz", "--calibration", "cal", "--json").records[0]
    assert first["position"] == pytest.approx([-1.437, 1.155, 0.4], abs=0.05)
    (model,) = cli(
        "csi", "train", "1.npz", "25.npz", "50.npz", "--calibration", "cal", "-o", "model", "--json"
    ).records
    assert (model["moving"], model["false_alarms"]) == (True, 0)
    verdicts = cli("csi", "detect", "test.npz", "--model", "model", "--json").records
    assert [v["index"] for v in verdicts if v["spoofed"]] == list(range(175, 226))
    assert {v["model"] for v in verdicts} == {hashlib.sha256(Path("model").read_bytes()).hexdigest()[:8]}
    assert cli("csi", "detect", "test.npz", "--model", "model").out.count("SPOOFED (jump)") == 51

    paper = cli(
        "csi",
        "train",
        "1.npz",
        "50.npz",
        "--validation",
        "25.npz",
        "--method",
        "paper",
        "--components",
        "bic",
        "-o",
        "paper",
        "--json",
    )
    assert "calibrated from the training files' positions" in paper.log
    assert (paper.records[0]["features"], paper.records[0]["held_out"]) == (["aoa_deg", "rss_db"], 251)
    write_csi("far.npz", room.measure(leuven_track(300)[:30]))
    assert all(v["spoofed"] for v in cli("csi", "detect", "far.npz", "--model", "paper", "--json").records)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("detect two.npz --model model", "another array than the model: it has 2 antennas × 52"),
        ("detect two.npz --model two.npz", "two.npz is not a spoof model: it is a CSI file"),
        ("detect missing.npz --model model", "missing.npz does not exist"),
        ("locate model", "model is not a CSI file: it is a spoof model"),
        ("train two.npz -o out", "too little training data"),
        ("train two.npz -o two.npz", "also an input"),
        ("train two.npz --tracks 1-5 -o out", "not a KU Leuven folder"),
        ("train two.npz --false-alarms 5 -o out", "such as 0.01"),
        ("calibrate two.npz --bearing 120 -o out", "behind the array"),
        ("record -o out", "needs --freq"),
    ],
)
def test_errors_name_the_cause_and_write_nothing(cli, tmp_path, command, cause):
    laboratory()[1].save("model")
    write_csi("two.npz", standing(Room(small_array(2)), (1, 3), 10))
    result = cli("csi", *command.split())
    assert result.status == 1
    assert cause in result.log
    assert not (tmp_path / "out").exists()


def test_record_from_a_two_channel_recording(cli):
    three_stations()[0].T.tofile("air.cf32")
    options = "csi", "record", "air.cf32", "--rate", "20M", "--freq", "2.412G", "--channels", 2, "-o", "out"
    (summary,) = cli(
        *options, "--address", STATIONS[2], "--position", "-1,2,0.4", "--spacing", 0.05, "--json"
    ).records
    assert (summary["snapshots"], summary["stations"]) == (10, dict.fromkeys(STATIONS, 10))
    absent = cli(*options, "--address", "02:00:00:00:00:09")
    assert absent.status == 1
    assert f"10 from {STATIONS[0]}" in absent.log
    (track,) = open_tracks("out")
    assert (track.csi.shape, track.array.spacing_m) == ((10, 2, 52), pytest.approx(0.05))
    assert track.positions[-1].tolist() == [-1, 2, 0.4]


def test_record_surveys_several_places_in_one_run_of_a_mocked_radio(cli, monkeypatch):
    radio = gr.hier_block2("radio", gr.io_signature(0, 0, 0), gr.io_signature(2, 2, gr.sizeof_gr_complex))
    for port, channel in enumerate(three_stations(3)[0]):
        radio.connect(blocks.vector_source_c(channel, True), blocks.throttle(8, 2e5), (radio, port))
    radio.nitems_written = lambda _: time.monotonic_ns()  # never stalls
    monkeypatch.setattr(
        csi_record, "open_radio", lambda settings, **_: OpenRadio(**vars(settings), source=radio)
    )
    read, write = os.pipe()
    with os.fdopen(read) as keys, os.fdopen(write, "w", buffering=1) as typed:
        typed.write("\n")
        monkeypatch.setattr(sys, "stdin", keys)
        result = cli(
            "csi",
            "record",
            "--freq",
            "2.437G",
            "--count",
            4,
            "--position",
            "0,2,1",
            "--position",
            "1,2,1",
            "-o",
            "out",
        )
    assert result.status == 0, result.log
    (track,) = open_tracks("out")
    assert track.positions[:, 0].tolist() == [0] * 4 + [1] * 4
    assert len(np.unique(track.tunings, axis=0)) == 1
    assert track.tuning.run


def test_real_recordings(cli, shared_data):
    (summary,) = cli(
        "csi", "record", shared_data / "csi" / "wifi_11a_frames.sigmf-meta", "-o", "out", "--json"
    ).records
    assert (summary["snapshots"], summary["unattributed"]) == (10, 9)
    intel = cli("csi", "locate", shared_data / "csi" / "intel5300" / "d06_p01_l01.dat", "--json")
    assert "no angle" in intel.log
    assert [record["aoa_deg"] for record in intel.records] == [None] * 686
