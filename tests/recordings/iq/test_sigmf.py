import json
import tarfile

import numpy as np
import pytest
import sigmf
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.recordings.iq import open_recording
from gnuradio.phyguard.recordings.iq.sigmf.writer import write_sigmf

SAMPLES = (0.9 * np.exp(0.37j * np.arange(1000))).astype(np.complex64)


def edit(path, change):
    metadata = json.loads(path.read_text())
    change(metadata)
    path.write_text(json.dumps(metadata))


@pytest.mark.parametrize(
    ("sample_format", "step"), [("cf32", 1e-9), ("cs16", 2**-15), ("cs8", 2**-7), ("cu8", 2**-7)]
)
def test_what_we_write_is_valid_sigmf_and_reads_back_raw_too(tmp_path, sample_format, step):
    meta = write_sigmf(tmp_path / "a.b", np.split(SAMPLES, 4), 1e6, 2.4e9, 1.8e9, sample_format, gain_db=30)
    theirs = sigmf.fromfile(meta)
    theirs.validate()
    np.testing.assert_allclose(theirs.read_samples(), SAMPLES, atol=2 * step)
    for name in ("a.b", "a.b.sigmf-meta", "a.b.sigmf-data"):
        ours = open_recording(tmp_path / name)
        np.testing.assert_allclose(ours.read(), SAMPLES, atol=step)
        assert (ours.rate_hz, ours.frequency_hz, ours.start_utc_s, ours.setting("gain_db")) == (
            1e6,
            2.4e9,
            1.8e9,
            30,
        )
    raw = meta.with_suffix(".sigmf-data").rename(tmp_path / f"raw.{sample_format.upper()}")
    np.testing.assert_allclose(open_recording(raw, 1e6).read(10, 5), SAMPLES[10:15], atol=step)


def test_an_archive_and_metadata_from_windows(tmp_path):
    meta = write_sigmf(tmp_path / "a", [SAMPLES], 1e6, sample_format="cf32")
    meta.write_bytes(meta.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    with tarfile.open(tmp_path / "b.sigmf", "w") as archive:
        for path in (meta, meta.with_suffix(".sigmf-data")):
            archive.add(path, f"a/{path.name}")
    np.testing.assert_array_equal(open_recording(tmp_path / "b.sigmf").read(), SAMPLES)


def test_captures_give_gaps_retunes_and_headers(tmp_path):
    meta = write_sigmf(tmp_path / "a", [SAMPLES], 1e6, sample_format="cf32")
    meta.with_suffix(".sigmf-data").write_bytes(SAMPLES[:600].tobytes() + b"head" + SAMPLES[600:].tobytes())
    captures = [
        {"core:sample_start": 0, "core:frequency": 1e9, "core:datetime": "2026-01-01T00:00:00Z"},
        {"core:sample_start": 600, "core:header_bytes": 4, "core:datetime": "2026-01-01T00:00:02.500000000Z"},
        {"core:sample_start": 800, "core:frequency": 2e9},
    ]
    edit(meta, lambda metadata: metadata.update(captures=captures))
    recording = open_recording(meta)
    np.testing.assert_array_equal(recording.read(), SAMPLES)
    assert [(c.time_s, c.frequency_hz) for c in recording.captures] == [(0, 1e9), (2.5, 1e9), (2.5002, 2e9)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m["global"].pop("core:sample_rate"), "no sample rate"),
        (lambda m: m["global"].update({"core:datatype": "rf32_le"}), "only complex"),
        (lambda m: m["global"].update({"core:sample_rate": "fast"}), "malformed"),
        (lambda m: m.pop("global"), "not SigMF"),
        (lambda m: m.update(captures="none"), "malformed"),
    ],
)
def test_bad_metadata_is_named(tmp_path, change, cause):
    meta = write_sigmf(tmp_path / "a", [SAMPLES], 1e6)
    edit(meta, change)
    with pytest.raises(InputError, match=cause):
        open_recording(meta)


@pytest.mark.parametrize("datatype", ["cf16_le", "ci64_le", "ci16_xe", "complex8", "rf32_le"])
def test_a_datatype_that_is_not_one_of_sigmfs_complex_ones_is_refused(tmp_path, datatype):
    meta = write_sigmf(tmp_path / "a", [SAMPLES], 1e6)
    edit(meta, lambda metadata: metadata["global"].update({"core:datatype": datatype}))
    with pytest.raises(InputError, match=f"holds '{datatype}' samples"):
        open_recording(meta)


def test_a_flawed_archive_from_a_mac_opens_though_sigmf_python_refuses_it(tmp_path):
    header = {"core:datatype": "cf64_be", "core:sample_rate": "1e6", "core:sha512": "0" * 128}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps({"global": header}))
    (tmp_path / "a.sigmf-data").write_bytes(SAMPLES.astype(">c16").tobytes() + b"cut")
    (tmp_path / "._a.sigmf-meta").write_bytes(b"\0\5\x16\7")
    with tarfile.open(tmp_path / "b.sigmf", "w") as archive:
        for name in ("a.sigmf-meta", "a.sigmf-data", "._a.sigmf-meta"):
            archive.add(tmp_path / name, f"./a/{name}")
    np.testing.assert_array_equal(open_recording(tmp_path / "b.sigmf").read(), SAMPLES)


def test_annotations_are_written_in_order_and_invalid_metadata_not_at_all(tmp_path):
    notes = [{"core:sample_start": 500}, {"core:sample_start": 100}]
    meta = write_sigmf(tmp_path / "a", [SAMPLES], 1e6, annotations=notes)
    assert open_recording(meta).metadata["annotations"] == notes[::-1]
    with pytest.raises(InputError, match=r"b.sigmf-meta would not be valid SigMF: .*core:frequency"):
        write_sigmf(tmp_path / "b", [SAMPLES], 1e6, 2e12)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.sigmf-data", "a.sigmf-meta"]


@pytest.mark.parametrize("name", [".", "/"])
def test_a_folder_without_a_name_is_no_recording(name):
    with pytest.raises(InputError, match="is a folder, not a recording"):
        open_recording(name)


def test_a_failed_write_leaves_the_old_recording(tmp_path):
    def pieces():
        yield SAMPLES * 0
        raise OSError("disk full")

    write_sigmf(tmp_path / "a", [SAMPLES], 1e6, sample_format="cf32")
    with pytest.raises(OSError, match="disk full"):
        write_sigmf(tmp_path / "a", pieces(), 2e6)
    np.testing.assert_array_equal(open_recording(tmp_path / "a").read(), SAMPLES)
    assert len(list(tmp_path.iterdir())) == 2
