import json
import tarfile

import numpy as np
import pytest
import sigmf
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.recordings.iq import open_recording
from gnuradio.phyguard.recordings.iq.sigmf.annotations import write_annotations
from sigmf.validate import validate

SAMPLES = np.arange(8000, dtype="<i2")
END = {
    "event": "end", "chain": "jamming", "kind": "pulse", "start": 1.0, "end": 3.0, "duration_s": 2.0,
    "interference": {"offset_hz": -200.0, "bandwidth_hz": 100.0},
}  # fmt: skip
THEIRS = {"core:sample_start": 3500, "core:sample_count": 5, "core:label": "mine"}


def annotate(recording, events=(END | {"event": "start"}, END)):
    """Write annotations, check that they are valid and harmless and lead to the samples, and return them."""
    before = {path: path.read_bytes() for path in recording.data_path.parent.iterdir()}
    path = write_annotations(recording, events)
    assert path not in before
    assert all(old.read_bytes() == content for old, content in before.items())
    np.testing.assert_array_equal(open_recording(path).read(), recording.read())
    metadata = json.loads(path.read_text())
    validate(metadata)
    return path, metadata["annotations"]


@pytest.fixture
def with_gap(tmp_path):
    SAMPLES.tofile(tmp_path / "run.sigmf-data")
    captures = [
        {"core:sample_start": 0, "core:global_index": 0, "core:frequency": 1e9},
        {"core:sample_start": 2000, "core:global_index": 2500},
    ]
    header = {"core:datatype": "ci16_le", "core:sample_rate": 1000, "core:version": "1.0.0"}
    metadata = {"global": header, "captures": captures, "annotations": [THEIRS]}
    (tmp_path / "run.sigmf-meta").write_text(json.dumps(metadata))
    return tmp_path / "run.sigmf-meta"


def test_raw_file_gets_metadata_that_sigmf_reads(tmp_path):
    SAMPLES.tofile(tmp_path / "run.cs16")
    path, (note,) = annotate(open_recording(tmp_path / "run.cs16", 1000))
    assert (note["core:sample_start"], note["core:sample_count"], note["core:label"]) == (1000, 2000, "pulse")
    assert (note["core:freq_lower_edge"], note["core:freq_upper_edge"]) == (-250, -150)
    assert sigmf.fromfile(str(path)).read_samples(1000, 1)[0] == (2000 + 2001j) / 32768


def test_their_annotations_stay_and_gaps_hold_no_samples(with_gap):
    first, (note, theirs) = annotate(open_recording(with_gap))
    assert theirs == THEIRS
    assert (note["core:sample_count"], note["core:freq_lower_edge"]) == (1500, 1e9 - 250)
    assert annotate(open_recording(with_gap))[0] != first
    assert len(annotate(open_recording(first))[1]) == 2


def test_archive_and_an_event_without_measurements(with_gap, tmp_path):
    with tarfile.open(tmp_path / "packed.sigmf", "w") as archive:
        for path in (with_gap, with_gap.with_suffix(".sigmf-data")):
            archive.add(path, f"run/{path.name}")
    _, (note, _) = annotate(
        open_recording(tmp_path / "packed.sigmf"), [END | {"interference": None, "end": 99}]
    )
    assert note["core:sample_count"] == 3000
    assert "core:freq_lower_edge" not in note


@pytest.mark.parametrize(
    ("name", "cause"), [("run.sigmf-meta", "exists"), ("a/b.sigmf-meta", "folder"), ("b.json", "must end in")]
)
def test_paths_that_are_refused(with_gap, name, cause):
    with pytest.raises(InputError, match=cause):
        write_annotations(open_recording(with_gap), [END], with_gap.parent / name)
