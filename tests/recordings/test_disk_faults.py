"""Whatever stops a write at whichever step, old data opens, a rerun works, and nothing is left lying about."""

import errno
import json
import time

import numpy as np
import pytest
from dataset_support import simulated, write
from disk_faults import FAULTS, aftermaths, leftovers
from gnuradio.phyguard.core.files import atomic_write
from gnuradio.phyguard.recordings.datasets import reader as dataset
from gnuradio.phyguard.recordings.datasets import writer as dataset_writer
from gnuradio.phyguard.recordings.datasets.reader import Dataset
from gnuradio.phyguard.recordings.datasets.writer import new_dataset
from gnuradio.phyguard.recordings.iq import open_recording
from gnuradio.phyguard.recordings.iq.capture import folder as capture_folder
from gnuradio.phyguard.recordings.iq.capture.folder import CaptureFolder
from gnuradio.phyguard.recordings.iq.sigmf.writer import write_sigmf

each_fault = pytest.mark.parametrize("fault", FAULTS)


@pytest.fixture
def before(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset_writer, "SHARD_WINDOWS", 1)
    (tmp_path / "disk").mkdir()
    return tmp_path / "disk"


def record(folder, size):
    return write_sigmf(folder / "air", [np.zeros(size, np.complex64)], size * 1e3)


@each_fault
def test_a_recording_never_has_the_description_of_another(fault, before):
    record(before, 1000)
    seen = set()
    for folder in aftermaths(fault, before, lambda folder: record(folder, 2000)):
        if fault != "kill" or (folder / "air.sigmf-meta").exists():
            recording = open_recording(folder / "air")
            assert recording.rate_hz == recording.length * 1e3
            seen.add(recording.length)
        assert fault == "kill" or not leftovers(folder)
        assert open_recording(record(folder, 3000)).length == 3000 and not leftovers(folder)
    assert seen == {1000} if fault == "full disk" else 1000 in seen


def test_two_writers_of_one_file_leave_each_other_alone(tmp_path):
    with atomic_write(tmp_path / "file") as first:
        first.write(b"first")
        with atomic_write(tmp_path / "file") as second:
            second.write(b"second")
        assert (tmp_path / "file").read_bytes() == b"second"
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"first"]


@each_fault
@pytest.mark.parametrize("old", [0, 1])
def test_a_dataset_gets_all_of_an_import_or_none(fault, old, before, caplog):
    def add(folder, count=2):
        with new_dataset(folder / "set", append=True) as writer:
            for example in simulated(2)[:count]:
                writer.add(example)

    if old:
        add(before, old)
    for folder in aftermaths(fault, before, add):
        if old:
            assert len(list(Dataset(folder / "set").examples())) >= old
        assert fault == "kill" or not leftovers(folder)
        caplog.clear()
        add(folder, 1)
        assert len(list(Dataset(folder / "set").examples())) - old in (1, 3)
        assert not leftovers(folder) and not caplog.messages


@each_fault
def test_recording_keeps_each_finished_window(fault, before, caplog):
    write(before, simulated(1))
    for folder in aftermaths(fault, before, lambda folder: write(folder, simulated(2))):
        count = len(list(Dataset(write(folder, simulated(1))).examples()))
        assert 2 <= count <= 4 and not caplog.messages
        assert fault != "full disk" or len(list(folder.iterdir())) == 2 * count


def test_a_shard_that_grows_while_it_is_read_is_not_torn(tmp_path, monkeypatch, caplog):
    with dataset_writer.DatasetWriter(tmp_path) as writer:
        writer.add(example := simulated(1)[0])
        lines_of = dataset._lines_of
        monkeypatch.setattr(dataset, "_lines_of", lambda path: writer.add(example) or lines_of(path))
        assert len(Dataset(tmp_path)) == 2 and not caplog.messages


def test_windows_stay_in_order_after_the_clock_is_set_back(before, monkeypatch):
    first, second = simulated(2)
    write(before, [first])
    monkeypatch.setattr(time, "time_ns", lambda: 10**18)
    assert [e.label for e in Dataset(write(before, [second])).examples()] == [first.label, second.label]
    assert first.label != second.label


def test_a_writer_does_not_measure_its_folder_for_each_shard(before, monkeypatch):
    measured = []
    monkeypatch.setattr(dataset_writer, "folder_size", lambda path: measured.append(path) or 0)
    with dataset_writer.DatasetWriter(before, 20e9) as writer:
        for example in simulated(2) * 3:
            writer.add(example)
    assert len(measured) == 1


@each_fault
def test_no_capture_escapes_the_quota(fault, before):
    def capture(folder, name="new"):
        captures = CaptureFolder(folder, 13_000)
        try:
            with captures.adding(name, 4000) as stem:
                write_sigmf(stem, [np.zeros(1000, np.complex64)], 1e6)
        finally:
            captures.close()

    capture(before, "old")
    for folder in aftermaths(fault, before, capture):
        assert open_recording(folder / "old").length == 1000
        capture(folder, "next")
        own = json.loads((folder / capture_folder.LEDGER).read_text())["captures"]
        assert sorted(path.stem for path in folder.glob("[!.]*")) == sorted([*own, *own])
        assert not leftovers(folder)


def test_a_sensor_with_a_capture_folder_starts_on_a_full_disk(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(capture_folder, "atomic_write", full)
    assert CaptureFolder(tmp_path, 1e6).used_bytes == 0
