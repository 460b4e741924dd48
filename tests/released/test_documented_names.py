"""A program that follows the manual of release cc89ffa keeps working."""

import inspect
import json
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from gnuradio import phyguard
from support import ROOT

NAMES = yaml.safe_load(Path(__file__).with_name("cc89ffa_names.yml").read_text())


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    """The manual's jamming chain without GNU Radio, on 2 s of noise whose second half has a carrier."""
    from gnuradio.phyguard.jamming.judge import judge
    from gnuradio.phyguard.jamming.synchronizer import Synchronizer
    from gnuradio.phyguard.jamming.waterfall import Waterfall
    from gnuradio.phyguard.models.model import Model
    from gnuradio.phyguard.recordings.iq import open_recording

    stem = tmp_path_factory.mktemp("released") / "scene"
    samples = 0.01 * np.random.default_rng(0).standard_normal(4_000_000, np.float32).view(np.complex64)
    samples[1_000_000:] += 0.1 * np.exp(1j * np.arange(1_000_000))
    samples.tofile(f"{stem}.sigmf-data")
    header = {"core:datatype": "cf32_le", "core:sample_rate": 1e6, "core:version": "1.2.0"}
    Path(f"{stem}.sigmf-meta").write_text(json.dumps({"global": header, "captures": [], "annotations": []}))

    recording = open_recording(str(stem))
    rows = Waterfall(recording.rate_hz, 256).push(recording.read())
    model = Model.load()
    return [judge(window, model) for window in Synchronizer().push(rows)]


def test_the_jamming_chain(verdicts):
    assert [verdict["label"] for verdict in verdicts] == ["benign"] * 2 + ["single_tone"] * 2


def test_the_event_tracker(verdicts):
    from gnuradio.phyguard.core.events import EventTracker

    tracker = EventTracker()
    events = [event for verdict in verdicts for event in tracker.update(verdict)] + tracker.finish()
    assert [(event["event"], event["kind"], event["start"]) for event in events] == [
        ("start", "single_tone", 1),
        ("end", "single_tone", 1),
    ]


def test_the_report(verdicts, tmp_path):
    from gnuradio.phyguard.report.page import write_report

    (log := tmp_path / "log.jsonl").write_text("".join(json.dumps(verdict) + "\n" for verdict in verdicts))
    page = tmp_path / "page.html"
    write_report(path=page, logs=[log], recording=None, schedule=None, kpi=None, title="On the roof")
    assert "On the roof" in page.read_text() and "single_tone" in page.read_text()


def test_the_order_of_the_kpis():
    from gnuradio.phyguard.kpi.schema import NAMES as KPIS

    released = NAMES["kpis"].split()
    assert list(KPIS[: len(released)]) == released


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
def test_the_default_model_can_be_rebuilt_with_python_m(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["default_model", "--help"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module("gnuradio.phyguard.training.default_model", run_name="__main__")
    assert "--output" in capsys.readouterr().out


@pytest.mark.parametrize("command", NAMES["commands"])
def test_a_command_keeps_its_options(cli, command):
    result = cli(*command.split(), "--help")
    assert result.status == 0
    assert set(NAMES["commands"][command].split()) <= set(re.findall(r"(?<![\w-])-[\w-]+", result.out))


@pytest.mark.parametrize("block", NAMES["blocks"])
def test_a_block_keeps_its_parameters_in_python_and_in_companion(block):
    documented = {*NAMES["blocks"][block].split(), "on_error"}
    description = yaml.safe_load((ROOT / "grc" / f"phyguard_{block}.block.yml").read_text())
    assert documented <= {parameter["id"] for parameter in description["parameters"]}
    documented -= set(NAMES["only_in_companion"].get(block, "").split())
    documented |= set(NAMES["only_in_python"].get(block, "").split())
    assert documented <= set(inspect.signature(getattr(phyguard, block)).parameters)
