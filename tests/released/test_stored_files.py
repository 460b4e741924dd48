"""What release cc89ffa stored opens whole, through the commands that users call."""

import json
import re

import numpy as np
import pytest
from gnuradio.phyguard.recordings.iq import open_recording
from support import SHARED_DATA

FOLDER = SHARED_DATA.parent / "released" / "cc89ffa"
DATASET, MODEL, PROFILE = FOLDER / "dataset", FOLDER / "model.onnx", FOLDER / "rtlsdr.site"
CALIBRATION, SPOOF_MODEL, LOG = FOLDER / "leuven.cal", FOLDER / "leuven-user0.npz", FOLDER / "monitor.jsonl"

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"the release's files are not in {FOLDER}")


def records(cli, *argv):
    result = cli(*argv, "--json")
    assert result.status == 0, result.log
    return result.records


def test_every_file_has_a_test_here():
    shards = [*DATASET.glob("*.index"), *DATASET.glob("*.shard")]
    tested = {*shards, MODEL, PROFILE, CALIBRATION, SPOOF_MODEL, LOG}
    assert {path for path in FOLDER.rglob("*") if not path.is_dir()} == tested


def test_the_model_judges_all_of_the_dataset_rightly(cli):
    (info,) = records(cli, "dataset", "info", DATASET, "--verify")
    assert info["labels"] == dict.fromkeys(["benign", "single_tone", "pulse", "wideband"], 6)
    (score,) = records(cli, "evaluate", DATASET, "--model", MODEL)
    assert (score["windows"], score["accuracy"], score["model"]) == (24, 1, "5261f365")


def test_the_profile_knows_its_own_noise_from_louder_noise(cli, shared_data, tmp_path):
    recording = open_recording(shared_data / "iq" / "noise_rtlsdr")
    verdicts = records(cli, "detect", recording.path, "--site", PROFILE)
    assert [verdict["label"] for verdict in verdicts] == ["benign"] * 2

    (3 * recording.read()).tofile(louder := tmp_path / "louder.cf32")
    tuning = "--rate", recording.rate_hz, "--freq", recording.frequency_hz
    verdicts = records(cli, "detect", louder, *tuning, "--site", PROFILE)
    assert [verdict["jammed"] for verdict in verdicts] == [True] * 2


@pytest.mark.parametrize("options", [(), ("--calibration", CALIBRATION)], ids=["alone", "with_calibration"])
@pytest.mark.parametrize(("user", "spoofed"), [(0, False), (1, True)])
def test_the_spoof_model_knows_its_user(cli, shared_data, options, user, spoofed):
    snapshots = shared_data / "csi" / f"kul_nomadic_user{user}.npz"
    verdicts = records(cli, "csi", "detect", snapshots, "--model", SPOOF_MODEL, *options)
    assert [verdict["spoofed"] for verdict in verdicts] == [spoofed] * 240


def test_the_calibration_locates_the_user_where_the_release_did(cli, shared_data):
    snapshots = shared_data / "csi" / "kul_nomadic_user0.npz"
    located = records(cli, "csi", "locate", snapshots, "--calibration", CALIBRATION)
    assert len(located) == 240
    np.testing.assert_allclose(located[-1]["position"], [-0.803, 1.735, 0.4], atol=0.01)


def test_the_report_holds_every_verdict_and_event_of_the_service_log(cli, tmp_path):
    lines = [json.loads(line) for line in LOG.read_text().splitlines()]
    verdicts = [line for line in lines if "event" not in line]
    kinds = [line["kind"] for line in lines if line.get("event") == "end"]
    assert (len(verdicts), len(kinds)) == (12, 4)

    records(cli, "report", LOG, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    sections = dict(re.findall(r'<section id="(\w+)">(.*?)</section>', page, re.DOTALL))
    assert f"<td>{len(verdicts)}</td>" in sections["models"]
    assert list(dict.fromkeys(re.findall("|".join(kinds), sections["events"]))) == kinds
