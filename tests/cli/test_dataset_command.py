import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from dataset_support import fedjam_rows, write_arrow
from gnuradio.phyguard.recordings.datasets.reader import Dataset
from PIL import Image

LABELS = ("benign", "pulse", "single_tone", "wideband")


def test_the_paper_preset_fills_its_table_evenly(cli, tmp_path):
    assert (
        cli("dataset", "simulate", "--windows", 36, "--seed", 4, "--preset", "paper", "-o", tmp_path).status
        == 0
    )
    dataset = Dataset(tmp_path)
    cells = Counter((e.label, e.notes["level_db"], e.notes["fft_size"]) for e in dataset.examples())
    sizes = (256, 512, 1024)
    jammed = {(label, level, size): 1 for label in LABELS[1:] for level in (0, 6, 12) for size in sizes}
    assert cells == jammed | {("benign", None, size): 3 for size in sizes}
    assert "36 windows of 0.5 s" in cli("dataset", "info", tmp_path).out


def test_a_seed_repeats_and_an_existing_dataset_is_only_added_to_when_asked(cli, tmp_path):
    command = ["dataset", "simulate", "--windows", 5, "--seed", 1, "-o", tmp_path / "d"]
    assert cli(*command).status == 0
    refused = cli(*command)
    assert refused.status == 1 and "exists already" in refused.log and len(Dataset(tmp_path / "d")) == 5
    assert "windows of 0.5 s and of 1 s" in cli(*command, "--append", "--window", 1).log
    assert cli(*command, "--append").status == 0
    first, second = Dataset(tmp_path / "d").checksums.reshape(2, 5)
    assert first.tolist() == second.tolist() and len(set(first)) == 5


def test_datasets_need_neither_torch_nor_gnu_radio(tmp_path):
    script = """
import sys
from gnuradio.phyguard.cli.main import main
for command in ("simulate -o s --rate 1M --jammer pulse", "dataset import s -o d", "dataset info d",
                "dataset simulate --windows 2 -o d --append", "evaluate d"):
    assert main(command.split()) == 0
assert not {"torch", "gnuradio.gr", "pmt"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def write_folders(path, count, header="Time,SNR,Latency,Jitter,Packet Loss Count,Noise"):
    for number, (label, image, kpis) in enumerate(fedjam_rows(count)):
        for name in ("images", "kpis"):
            (path / LABELS[label] / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path / LABELS[label] / "images" / f"run_{number}.png")
        table = np.column_stack([np.arange(512), np.roll(kpis, 1, axis=1).repeat(2, axis=0)])
        np.savetxt(
            path / LABELS[label] / "kpis" / f"run_{number}.csv",
            table,
            "%.9g",
            ",",
            header=header,
            comments="",
        )


def test_both_layouts_of_the_authors_set_give_the_same_windows(cli, tmp_path):
    write_arrow(tmp_path / "arrow" / "train", 4)
    write_arrow(tmp_path / "arrow" / "test", 4, as_text=True)
    for part in ("train", "test"):
        write_folders(tmp_path / "folders" / part, 4)
    for name in ("arrow", "folders"):
        result = cli("dataset", "import", tmp_path / name, "-o", tmp_path / f"{name}.out")
        assert result.status == 0 and "cannot run in a flowgraph" in result.log
    arrow, folders = Dataset(tmp_path / "arrow.out"), Dataset(tmp_path / "folders.out")
    assert [(e.label, e.notes["part"]) for e in arrow.examples()] == [
        (k, p) for p in ("train", "test") for k in LABELS
    ]
    for one, other in zip(arrow.examples(), folders.examples(), strict=True):
        assert one.label == other.label and one.window.image.shape == (3, 224, 224)
        np.testing.assert_array_equal(one.window.image, other.window.image)
        np.testing.assert_allclose(one.window.kpi[:240], other.window.kpi[:240], rtol=1e-6)
        assert np.isnan(one.window.kpi[240:]).all()
    assert "holds screenshots" in cli("evaluate", tmp_path / "arrow.out").log
    cli("dataset", "simulate", "--windows", 5, "-o", tmp_path / "ours")
    assert (
        "different KPI schemas"
        in cli("train", tmp_path / "ours", tmp_path / "arrow.out", "-o", tmp_path / "m").log
    )


@pytest.mark.parametrize("damage", ["arrow", "image", "columns"])
def test_a_damaged_set_imports_nothing(cli, tmp_path, damage):
    write_arrow(tmp_path / "set" / "train", 4)
    write_folders(tmp_path / "set" / "test", 2, *["Time,SNR,a,b,c,d"] * (damage == "columns"))
    path = next(
        (tmp_path / "set").rglob({"arrow": "*.arrow", "image": "*.png", "columns": "run_0.csv"}[damage])
    )
    if damage != "columns":
        path.write_bytes(path.read_bytes()[:20_000])
    result = cli("dataset", "import", tmp_path / "set", "-o", tmp_path / "d")
    assert result.status == 1 and str(path) in result.log
    assert [path.name for path in tmp_path.iterdir()] == ["set"]
