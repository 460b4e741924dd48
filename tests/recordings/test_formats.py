"""The tables of formats, against all that follows from them."""

import subprocess
import sys

import numpy as np
import pytest
import yaml
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.csi.geometry import Array
from gnuradio.phyguard.csi.snapshots import Snapshots
from gnuradio.phyguard.recordings.csi import open_tracks, write_csi
from gnuradio.phyguard.recordings.formats import CSI_FORMATS, IQ_FORMATS, RAW_FORMATS
from gnuradio.phyguard.recordings.iq import open_recording
from support import ROOT


def description(block):
    return yaml.safe_load((ROOT / "grc" / f"phyguard_{block}.block.yml").read_text())


def one_line(text):
    return " ".join(text.split())


def test_companion_offers_the_raw_formats():
    (parameter,) = (p for p in description("recording_source")["parameters"] if p["id"] == "sample_format")
    assert parameter["options"] == [repr(name) for name in ("", *RAW_FORMATS)]
    assert parameter["option_labels"][1:] == list(RAW_FORMATS)


@pytest.mark.parametrize(
    ("formats", "block", "command"),
    [(IQ_FORMATS, "recording_source", ["detect"]), (CSI_FORMATS, "csi_source", ["csi", "detect"])],
)
def test_the_source_block_and_the_help_name_every_format(cli, formats, block, command):
    for text in (description(block)["documentation"], cli(*command, "--help").out):
        assert [row.title for row in formats if row.title not in one_line(text)] == []


@pytest.mark.parametrize(
    ("endings", "stored"),
    [
        ("cf32 fc32 cfile", np.array([0.5, -0.25], "<f4")),
        ("cs16 sc16 ci16", np.array([16384, -8192], "<i2")),
        ("cs8 sc8 CI8", np.array([64, -32], "i1")),
        ("cu8", np.array([192, 96], "u1")),
    ],
)
def test_raw_iq_is_known_by_its_ending_or_by_the_option(tmp_path, endings, stored):
    stored.tofile(unknown := tmp_path / "a.bin")
    with pytest.raises(InputError, match=r"pass --format cf32\|cs16\|cs8\|cu8"):
        open_recording(unknown, 1e6)
    for ending in endings.split():
        stored.tofile(path := tmp_path / f"a.{ending}")
        for recording in (open_recording(path, 1e6), open_recording(unknown, 1e6, ending)):
            np.testing.assert_allclose(recording.read(), [0.5 - 0.25j], atol=0.01)


def test_a_csi_file_is_known_by_its_content_before_its_ending(tmp_path):
    csi = np.full((3, 2, 4), 1j, np.complex64)
    write_csi(tmp_path / "ours.dat", Snapshots("ours", Array.line(2, 0.06, 2.4e9 + np.arange(4) * 1e6), csi))
    (track,) = open_tracks(tmp_path / "ours.dat")
    np.testing.assert_array_equal(track.csi[:], csi)

    (tmp_path / "notes.txt").write_text("no snapshots")
    with pytest.raises(InputError, match="is not a CSI file") as refusal:
        open_tracks(tmp_path / "notes.txt")
    assert all(row.title in str(refusal.value) for row in CSI_FORMATS)


def test_neither_help_nor_a_live_radio_loads_a_reader():
    code = """if True:
        import contextlib, sys
        from gnuradio.phyguard.cli.main import main
        for command in ("detect", "record", "csi", "dataset", "report"):
            with contextlib.suppress(SystemExit):
                main([command, "--help"])
        assert not {"numpy", "sigmf"} & set(sys.modules)
        import gnuradio.phyguard.recordings.iq, gnuradio.phyguard.recordings.datasets.schedule
        assert "sigmf" not in sys.modules
    """
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
