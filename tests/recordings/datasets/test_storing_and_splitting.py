import os
import resource
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from dataset_support import UTC_S, simulated, window_at, write
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.jamming.judge import judge
from gnuradio.phyguard.models.model import Model
from gnuradio.phyguard.recordings.datasets.example import Example
from gnuradio.phyguard.recordings.datasets.marks import mark_trained, unseen_windows
from gnuradio.phyguard.recordings.datasets.reader import Dataset
from gnuradio.phyguard.recordings.datasets.writer import DatasetWriter, QuotaReached, folder_size, new_dataset
from support import ROOT


def test_windows_come_back_small_and_with_the_same_verdicts(tmp_path):
    examples = simulated(60, 3, "wide")
    dataset, model = Dataset(write(tmp_path, examples)), Model.load()
    assert dataset.has_sites and folder_size(tmp_path) < 130_000 * len(examples)
    assert len(list(tmp_path.glob("sites/*"))) == len({id(e.site) for e in examples if e.site})
    differences = []
    for ours, stored in zip(examples, dataset.examples(), strict=True):
        assert stored.label == ours.label and ours.notes.items() <= stored.notes.items()
        np.testing.assert_array_equal(stored.window.kpi, ours.window.kpi)
        np.testing.assert_array_equal(stored.window.frames, ours.window.frames)
        present = ours.window.frames > 0
        np.testing.assert_allclose(stored.window.power[present], ours.window.power[present], rtol=0.06)
        np.testing.assert_allclose(stored.window.kurtosis[present], ours.window.kurtosis[present], 0.1, 0.01)
        before, after = (judge(example.window, model, example.site) for example in (ours, stored))
        differences.append(before["label"] != after["label"])
    assert sum(differences) <= 1


_WRITER = """
import itertools, sys
from dataset_support import window_at
from gnuradio.phyguard.recordings.datasets.writer import DatasetFull, DatasetWriter
from gnuradio.phyguard.recordings.datasets.example import Example
writer = DatasetWriter(sys.argv[1])
try:
    for k in itertools.count():
        writer.add(Example(window_at(k / 2), "benign"))
        print(k + 1, flush=True)
except DatasetFull as error:
    sys.exit(str(error))
"""


def start_writer(path, **options):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    command = [sys.executable, "-B", "-c", _WRITER, path]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment, **options
    )


def test_a_killed_writer_loses_no_finished_window_and_appending_goes_on(tmp_path, caplog):
    with start_writer(tmp_path) as process:
        finished = [process.stdout.readline() for _ in range(20)]
        process.send_signal(signal.SIGKILL)
        finished += process.stdout.readlines()
    write(tmp_path, simulated(2))
    examples = list(Dataset(tmp_path).examples())
    assert len(examples) - 2 in (len(finished), len(finished) + 1)
    assert [e.window.start_s for e in examples[:-2]] == [k / 2 for k in range(len(examples) - 2)]
    assert not caplog.messages


def test_a_write_that_finds_no_room_leaves_the_earlier_windows(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (420_000, 420_000))

    with start_writer(tmp_path, preexec_fn=limit) as process:
        assert b"the disk is full" in process.stderr.read()
    assert [example.window.start_s for example in Dataset(tmp_path).examples()] == [0, 0.5, 1]


def test_the_quota_counts_what_was_there_before(tmp_path):
    write(tmp_path, simulated(3))
    with DatasetWriter(tmp_path, 700_000) as writer, pytest.raises(QuotaReached, match="700 kB"):
        for example in simulated(8):
            writer.add(example)
    assert len(Dataset(tmp_path)) == 5 and folder_size(tmp_path) <= 700_000


@pytest.mark.parametrize(("ending", "left"), [("shard", 3), ("index", 3)])
def test_a_torn_file_is_named_and_the_rest_is_used(tmp_path, caplog, ending, left):
    (path,) = write(tmp_path, simulated(8)).glob(f"*.{ending}")
    os.truncate(path, int(path.stat().st_size * 0.47))
    assert len(list(Dataset(tmp_path).examples())) == left
    assert f"{path} is torn" in caplog.text


def test_changed_bytes_are_never_read_as_a_window(tmp_path):
    (path,) = write(tmp_path, simulated(2)).glob("*.shard")
    path.write_bytes(path.read_bytes()[:-9] + bytes(9))
    with pytest.raises(InputError, match=r"\.shard is damaged"):
        Dataset(tmp_path)[1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', "version 2 dataset: upgrade"),
        ('"link_up"', '"volume"', "different KPI schemas"),
        ('"window_s":0.5', '"window_s":1', "windows of 0.5 s and of 1 s"),
        ('"crc"', '"c', "damaged at line 2"),
    ],
)
def test_what_cannot_be_read_or_mixed_is_refused(tmp_path, old, new, message):
    (path,) = write(tmp_path / "b", simulated(2)).glob("*.index")
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        Dataset(write(tmp_path / "a", simulated(2)), tmp_path / "b")


def test_a_failed_run_adds_nothing(tmp_path):
    before = sorted(write(tmp_path / "old", simulated(2)).rglob("*"))
    for name in ("old", "new"):
        with pytest.raises(KeyboardInterrupt), new_dataset(tmp_path / name, append=True) as writer:
            writer.add(simulated(1)[0])
            raise KeyboardInterrupt
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "old", *before]


def two_sensors(tmp_path, burst_of):
    """Overlapping windows of two sensors whose clocks and windows are not aligned."""
    for sensor, lag_s in (("a", 0.0), ("b", 0.13)):
        with DatasetWriter(tmp_path / sensor) as writer:
            for start_s in np.arange(0, 60, 0.4):
                window = window_at(start_s + lag_s, utc_s=UTC_S + start_s + lag_s)
                label, burst = burst_of(start_s + lag_s, lag_s / 10)
                writer.add(Example(window, label), burst)
    dataset = Dataset(tmp_path / "a", tmp_path / "b")
    return dataset, np.array([dataset.notes(k)["start_s"] for k in range(len(dataset))])


def test_a_burst_stays_on_one_side_for_all_sensors(tmp_path):
    def burst_of(time_s, error_s):
        first_s = UTC_S + time_s // 3 * 3 + error_s
        return ("benign", "pulse", "pulse", "sweep")[int(time_s // 3) % 4], (first_s, first_s + 3)

    dataset, starts_s = two_sensors(tmp_path, burst_of)
    assert len(np.unique(dataset.groups)) == 20
    train, held_out = dataset.split(0.2)
    assert not set(starts_s[train] // 3) & set(starts_s[held_out] // 3)
    assert len(train) + len(held_out) == len(dataset) and set(dataset.label_ids[held_out]) == {0, 1, 2}
    assert len(held_out) == pytest.approx(0.25 * len(dataset), rel=0.25)
    # A model trained on one sensor's share has seen those bursts, whichever sensor shows them.
    marks = mark_trained(dataset, train[train < len(dataset) // 2], {})
    np.testing.assert_array_equal(unseen_windows(dataset, marks), held_out)


def test_without_a_schedule_no_held_out_window_overlaps_a_training_one(tmp_path):
    dataset, starts_s = two_sensors(tmp_path, lambda *_: ("benign", None))
    train, held_out = dataset.split(0.25)
    assert len(held_out) > 50 and len(train) > 180
    assert np.abs(starts_s[train][:, None] - starts_s[held_out]).min() >= 0.499


def test_a_label_with_one_burst_stays_in_training(tmp_path):
    examples = [replace(e, notes={"group": e.label}) for e in simulated(12)]
    train, held_out = Dataset(write(tmp_path, examples)).split()
    assert (len(train), len(held_out)) == (12, 0)


@pytest.mark.parametrize("first_s", [4.75, 9.75, 14.75, 19.75])
def test_windows_that_cross_a_block_of_time_leave_something_to_train_on(tmp_path, first_s):
    dataset = Dataset(write(tmp_path, [Example(window_at(first_s + k / 2), "benign") for k in range(2)]))
    for seed in range(4):
        train, held_out = dataset.split(seed=seed)
        assert len(train) and not len(held_out)


def test_a_burst_stays_on_one_side_if_only_one_sensor_has_utc(tmp_path):
    for sensor, origin_s in (("a", UTC_S), ("b", 0)):
        with DatasetWriter(tmp_path / sensor) as writer:
            for start_s in range(60):
                window = window_at(start_s, utc_s=origin_s + start_s if origin_s else np.nan)
                first_s = origin_s + start_s // 3 * 3
                writer.add(Example(window, "pulse"), (first_s, first_s + 3))
    groups = Dataset(tmp_path / "a", tmp_path / "b").groups
    assert groups[:60].tolist() == groups[60:].tolist() and len(set(groups)) == 20
