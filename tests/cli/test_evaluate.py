import csv
from collections import Counter
from dataclasses import replace

import pytest
from dataset_support import simulated, write
from gnuradio.phyguard.jamming.network import classify
from gnuradio.phyguard.models.model import Model
from gnuradio.phyguard.recordings.datasets.reader import Dataset
from gnuradio.phyguard.report.confusion import Confusion
from PIL import Image


def test_rates_follow_from_the_counts():
    confusion = Confusion()
    counts = {("benign", "benign"): 7, ("benign", "pulse"): 2, ("benign", "no_data"): 1}
    for pair, count in (
        counts | {("pulse", "pulse"): 5, ("pulse", "sweep"): 3, ("pulse", "benign"): 2}
    ).items():
        confusion.add(*pair, count)
    assert (confusion.accuracy, confusion.false_alarm_rate, confusion.detection_rate) == (0.6, 0.2, 0.8)
    assert confusion.labels == ("benign", "pulse", "sweep", "no_data")
    assert confusion.as_text().splitlines()[2].split() == ["pulse", "2", "5", "3", "0"]
    assert Confusion().accuracy is None


def test_evaluate_measures_the_network_alone(cli, tmp_path):
    dataset, model = Dataset(write(tmp_path, simulated(60, 3, "wide"))), Model.load()
    expected = Counter((e.label, classify(e.window, model, e.site)[0]) for e in dataset.examples())
    (result,) = cli("evaluate", tmp_path, "--by", "level", "--json").records
    assert result["confusion"] == [[expected[a, b] for b in result["labels"]] for a in result["labels"]]
    assert result["accuracy"] == sum(count for (a, b), count in expected.items() if a == b) / 60
    assert 0 < result["calibration_error"] < 0.2
    levels = result["by"]["level"]
    assert (
        3 < len(levels) <= 13
        and sum(part["windows"] for part in levels) == 60
        and " to " in levels[0]["value"]
    )


def test_breakdowns_as_text_csv_and_picture(cli, tmp_path):
    examples = [
        replace(e, notes=e.notes | {"sensor": "=1+1" if k < 12 else "b"}) for k, e in enumerate(simulated(36))
    ]
    by = ["--by", "level,fft_size", "--by", "modality", "--by", "sensor"]
    result = cli(
        "evaluate",
        write(tmp_path / "d", examples),
        *by,
        "--csv",
        tmp_path / "c",
        "--plot",
        tmp_path / "p.png",
    )
    assert result.status == 0 and "truth \\ verdict" in result.out and "spectrogram+kpi" in result.out
    rows = {
        (row["by"], row["value"]): row for row in csv.DictReader((tmp_path / "c").read_text().splitlines())
    }
    windows = {key: int(row["windows"]) for key, row in rows.items()}
    assert windows[("all", "")] == windows[("modality", "kpi")] == 36
    assert (windows["level", "6.0"], windows["fft_size", "512"], windows["sensor", "'=1+1"]) == (9, 12, 12)
    assert float(rows["modality", "kpi"]["accuracy"]) < float(rows["modality", "spectrogram"]["accuracy"])
    with Image.open(tmp_path / "p.png") as picture:
        assert picture.width > 600


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--by", "colour"], "choose from channel"), (["--plot", "x.doc"], "must end in")],
)
def test_a_bad_option_is_named(cli, tmp_path, options, message):
    result = cli("evaluate", write(tmp_path, simulated(4)), *options)
    assert result.status == 1 and message in result.log
