"""``detect`` on recordings that this project did not make."""

import json
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def cases(shared_data, tmp_path_factory):
    if not (script := shared_data.parent / "make_cases.py").exists():
        pytest.skip(f"{script} is not there")
    subprocess.run([sys.executable, script, folder := tmp_path_factory.mktemp("cases")], check=True)
    return folder


def truth(meta_path, verdicts):
    metadata = json.loads(meta_path.read_text())
    rate = metadata["global"]["core:sample_rate"]
    spans = [
        (
            note["core:sample_start"] / rate,
            (note["core:sample_start"] + note["core:sample_count"]) / rate,
            note["core:label"],
        )
        for note in metadata["annotations"]
    ]
    return [
        next((label for a, b, label in spans if a <= verdict["start"] < b), "benign") for verdict in verdicts
    ]


@pytest.mark.parametrize(
    "name",
    [
        "barrage",
        "three_tones",
        "centre_tone",
        "short_pulses",
        "long_pulses",
        "wide_sweep",
        "short_carrier",
        "own_qpsk",
    ],
)
def test_each_case_is_judged_as_it_is_annotated(cli, cases, name):
    verdicts = cli("detect", cases / name, "--json").records
    assert [verdict["label"] for verdict in verdicts] == truth(cases / f"{name}.sigmf-meta", verdicts) != []


def test_a_real_lte_stack_with_its_kpis(cli, shared_data):
    path = shared_data / "srsran/jammed"
    verdicts = cli("detect", path, "--kpi", f"{path}.kpi.csv", "--json").records
    labels = truth(path.with_suffix(".sigmf-meta"), verdicts)
    assert [verdict["jammed"] for verdict in verdicts] == [label != "benign" for label in labels]
    assert (
        sum(verdict["label"] == label != "benign" for verdict, label in zip(verdicts, labels, strict=True))
        >= 9
    )
    assert verdicts[24]["link"] == "degraded"  # the fade


@pytest.mark.parametrize(
    "source",
    [
        "srsran/full_load",
        "iq_as_saved/elektromaten.complex16s --rate 1M --format cs8",
        "iq_as_saved/pwm.complex16s --rate 1M --format cs8",
        "iq_as_saved/homematic.complex32s --rate 1M --format cs16",
        "iq_as_saved/fsk.complex --rate 1M --format cf32",
        "iq_as_saved/modes1.bin --rate 2M --format cu8",
    ],
)
def test_a_full_cell_and_real_remotes_are_benign(cli, shared_data, source):
    name, *options = source.split()
    assert {
        verdict["label"] for verdict in cli("detect", shared_data / name, *options, "--json").records
    } == {"benign"}
