"""The service called from Python, and its table of outputs."""

import json
import threading
from dataclasses import dataclass, fields

import pytest
from gnuradio.phyguard.blocks.fedjam_classifier import fedjam_classifier
from gnuradio.phyguard.flowgraphs.jamming import Feed
from gnuradio.phyguard.recordings.iq import open_recording
from gnuradio.phyguard.recordings.iq.sigmf.writer import write_sigmf
from gnuradio.phyguard.service.jamming import JammingSettings
from gnuradio.phyguard.service.outputs import OUTPUTS, LogFile, Option, Output, StandardOutput, Value
from gnuradio.phyguard.service.serve import ServiceSettings, serve
from gnuradio.phyguard.simulate.iq import Scene
from gnuradio.phyguard.simulate.jammers import typical_jammer
from support import ROOT


@pytest.fixture(scope="module")
def jammed(tmp_path_factory):
    scene, jammer = Scene.draw(0, "lte_fdd", 1e6), typical_jammer("wideband", 1e6, 15)
    pieces = (scene.next([jammer]).samples for _ in range(10))
    return write_sigmf(tmp_path_factory.mktemp("air") / "jammed", pieces, 1e6, 868e6)


def test_a_program_runs_the_service_on_a_thread_and_stops_it(jammed, tmp_path):
    stop, verdicts = threading.Event(), []

    def show(verdict):
        verdicts.append(verdict)
        if len(verdicts) == 3:
            stop.set()

    chain = JammingSettings(Feed(open_recording(jammed), repeat=True), fedjam_classifier(sensor="roof"))
    settings = ServiceSettings(chain, [StandardOutput(show=show), LogFile(tmp_path / "log")])
    thread = threading.Thread(target=serve, args=(settings, stop), daemon=True)
    thread.start()
    thread.join()
    records = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert [record for record in records if "jammed" in record] == verdicts
    assert [record["event"] for record in records if record.get("chain")] == ["start", "end"]
    assert {record["sensor"] for record in records} == {"roof"}


def test_a_new_output_needs_only_its_class_and_a_row(cli, jammed, monkeypatch, tmp_path):
    @dataclass(frozen=True)
    class Kinds(Output):
        path: str
        prefix: str = "event"

        def open(self, dispatcher):
            file = dispatcher.resources.enter_context(open(self.path, "w"))  # noqa: PTH123, SIM115
            dispatcher.queue("kinds", lambda e: print(self.prefix, e["kind"], file=file), events=True)

    row = (
        Option("kinds", "path", Value.FILE, "kinds go here"),
        Option("kinds_prefix", "prefix", Value.TEXT, "of a line"),
    )
    monkeypatch.setitem(OUTPUTS, Kinds, row)
    assert "of a line (default: event)" in cli("monitor", "--help").out
    (tmp_path / "sensor.toml").write_text('kinds = "kinds.txt"')
    assert cli("monitor", jammed, "-c", tmp_path / "sensor.toml", "--kinds-prefix", "saw").status == 0
    assert (tmp_path / "kinds.txt").read_text().count("saw wideband\n") == 2


@pytest.mark.parametrize("output", OUTPUTS)
def test_every_option_of_an_output_sets_a_field_and_is_in_the_manual(output):
    manual = (ROOT / "docs/service.md").read_text()
    for option in OUTPUTS[output]:
        assert option.field in {field.name for field in fields(output)}
        assert f"`{option.key}" in manual
