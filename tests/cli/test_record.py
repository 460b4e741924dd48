import json

import numpy as np
import pmt
import pytest
from gnuradio import phyguard
from gnuradio.phyguard.cli.main import main
from gnuradio.phyguard.flowgraphs.jamming import Feed, WindowFlowgraph
from gnuradio.phyguard.recordings.datasets.reader import Dataset
from gnuradio.phyguard.recordings.datasets.writer import folder_size
from gnuradio.phyguard.recordings.iq import open_recording

ANNOTATED = ["benign", "benign", "pulse", "pulse", "wideband", "wideband"]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    stem = tmp_path_factory.mktemp("scene") / "lab"
    jammers = ["--jammer", "none", "pulse", "wideband"]
    assert main(["simulate", "-o", str(stem), "--rate", "1M", "--channel", "lte_fdd", *jammers]) == 0
    return stem


@pytest.fixture
def edited(scene, tmp_path):
    """Return a copy of the scene whose metadata a function has changed."""

    def copy(change):
        metadata = json.loads(scene.with_suffix(".sigmf-meta").read_text())
        change(metadata)
        (tmp_path / "copy.sigmf-data").symlink_to(scene.with_suffix(".sigmf-data"))
        (tmp_path / "copy.sigmf-meta").write_text(json.dumps(metadata))
        return tmp_path / "copy.sigmf-meta"

    return copy


def labels(path):
    return [example.label for example in Dataset(path).examples()]


def test_a_schedule_labels_windows_with_their_kpis_and_settings(cli, scene, tmp_path):
    (tmp_path / "s.csv").write_text("start,end,label,gain_db\n1,2.2,pulse,20\n2.2,3,wideband,30\n")
    options = [
        "--schedule",
        tmp_path / "s.csv",
        "--kpi",
        f"{scene}.kpi.csv",
        "--sensor",
        "roof",
        "--gain",
        12,
    ]
    result = cli("record", scene, "-o", tmp_path / "d", *options, "--json")
    assert result.records[0]["labels"] == {"benign": 2, "pulse": 2, "wideband": 2}
    assert "an hour of signal takes 8" in result.log
    dataset = Dataset(tmp_path / "d")
    assert dataset.straddles.tolist() == [False] * 4 + [True, False] and "rsrp_dbm" in dataset.kpis
    expected = {
        "sensor": "roof",
        "gain_db": 12,
        "jammer_gain_db": 20,
        "rate_hz": 1e6,
        "frequency_hz": 2.437e9,
    }
    assert expected.items() <= dataset.notes(2).items()
    (info,) = cli("dataset", "info", tmp_path / "d", "--verify", "--json").records
    assert (info["windows"], info["straddling"]) == (6, 1)
    assert info["notes"]["jammer_gain_db"] == {"windows": {"20": 2, "30": 2}}
    (figures,) = cli("evaluate", tmp_path / "d", "--by", "Gain (dB)", "--json").records
    assert [(part["value"], part["windows"]) for part in figures["by"]["gain_db"]] == [
        (20, 2),
        (30, 1),
        (None, 2),
    ]


def test_import_cuts_the_same_windows_as_the_flowgraph(cli, scene, edited, tmp_path):
    def retune_after_a_gap(metadata):
        metadata["captures"][0]["core:datetime"] = "2025-06-15T15:00:00Z"
        later = {
            "core:sample_start": 1_200_000,
            "core:frequency": 1e9,
            "core:datetime": "2025-06-15T15:00:01.4Z",
        }
        metadata["captures"].append(later)

    options = [edited(retune_after_a_gap), "--kpi", f"{scene}.kpi.csv", "--hop", 0.3]
    assert cli("record", *options, "-o", tmp_path / "a").status == 0
    assert cli("dataset", "import", *options, "-o", tmp_path / "b").status == 0
    recorded, imported = Dataset(tmp_path / "a"), Dataset(tmp_path / "b")
    assert len(recorded) == 10
    for ours, theirs in zip(recorded.examples(), imported.examples(), strict=True):
        assert (ours.label, ours.notes) == (theirs.label, pytest.approx(theirs.notes, rel=1e-12))
        np.testing.assert_allclose(ours.window.power, theirs.window.power, rtol=0.05)
        np.testing.assert_allclose(ours.window.kpi, theirs.window.kpi, rtol=1e-4)


def test_importing_a_folder_finds_annotations_and_kpi_logs(cli, scene, tmp_path):
    assert cli("dataset", "import", scene.parent, "-o", tmp_path / "d", "--rename", "pulse=radar").status == 0
    assert labels(tmp_path / "d") == [label.replace("pulse", "radar") for label in ANNOTATED]
    assert Dataset(tmp_path / "d").kpis and Dataset(tmp_path / "d").notes(2)["level_db"] == 10


def test_a_detectors_annotations_are_no_truth(cli, edited, tmp_path):
    recording = edited(lambda metadata: metadata.update(annotations=[]))
    assert cli("detect", recording, "--annotate").status == 0
    result = cli("record", tmp_path / "copy.phyguard.sigmf-meta", "-o", tmp_path / "d")
    assert result.status == 1 and "a model made" in result.log and not (tmp_path / "d").exists()


@pytest.mark.parametrize("command", [["record"], ["dataset", "import"]])
def test_a_schedule_that_misses_the_recording_writes_nothing(cli, scene, tmp_path, command):
    (tmp_path / "s.csv").write_text("start,end,label\n60,70,pulse\n")
    result = cli(*command, scene, "--schedule", tmp_path / "s.csv", "-o", tmp_path / "d")
    assert result.status == 1 and "runs from 60 s to 70 s and the signal from 0 s to 3 s" in result.log
    assert [path.name for path in tmp_path.iterdir()] == ["s.csv"]


def test_thinning_spares_jammers_and_the_quota_ends_the_run(cli, scene, tmp_path):
    assert cli("record", scene, "-o", tmp_path, "--keep-benign", 0.5).status == 0
    assert labels(tmp_path) == ANNOTATED[1:]
    result = cli("record", scene, "-o", tmp_path, "--label", "sweep", "--quota", "1M")
    assert result.status == 0 and "quota of 1 MB" in result.log
    assert labels(tmp_path) == ANNOTATED[1:] + ["sweep"] * 3 and folder_size(tmp_path) <= 1e6


def test_a_live_run_ends_with_its_schedule(cli, scene, tmp_path):
    (tmp_path / "s.csv").write_text("start,end,label\n0.5,1,pulse\n")
    result = cli(
        "record", scene, "--paced", "--repeat", "--schedule", tmp_path / "s.csv", "-o", tmp_path / "d"
    )
    assert result.status == 0 and labels(tmp_path / "d") == ["benign", "pulse"]
    assert {"sensor", "utc_s"} <= set(Dataset(tmp_path / "d").notes(0))


def test_the_block_takes_labels_from_messages_but_not_from_a_classifier(scene, tmp_path, caplog):
    top = WindowFlowgraph(Feed(open_recording(scene)))
    recorder, classifier = phyguard.window_recorder(tmp_path, "benign"), phyguard.fedjam_classifier()
    top.connect(top.synchronizer, recorder)
    top.connect(top.synchronizer, classifier)
    top.msg_connect(classifier, "verdicts", recorder, "label")
    for message in ({"label": "pulse", "confidence": 0.9}, {"label": "sweep", "time": 2.0, "gain": 5}):
        recorder.to_basic_block()._post(pmt.intern("label"), pmt.to_pmt(message))
    assert top.run_to_end()
    assert labels(tmp_path) == ["benign"] * 4 + ["sweep"] * 2 and Dataset(tmp_path).notes(5)["gain"] == 5
    assert "never taken as truth" in caplog.text
