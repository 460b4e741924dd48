"""Everything that lists the KPI sources agrees with their table."""

import re

import pytest
import yaml
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.kpi.schema import NAMES
from gnuradio.phyguard.kpi.sources import kinds
from gnuradio.phyguard.kpi.sources.dumps import Dump
from gnuradio.phyguard.kpi.sources.kinds import SOURCES, SourceKind
from gnuradio.phyguard.kpi.sources.saved import read_saved
from kpi_support import station_dump
from support import ROOT


def test_companion_offers_every_source():
    block = yaml.safe_load((ROOT / "grc/phyguard_kpi_source.block.yml").read_text())
    source = next(parameter for parameter in block["parameters"] if parameter["id"] == "source")
    assert source["options"] == [repr(name) for name in SOURCES]
    assert source["option_labels"] == [kind.title for kind in SOURCES.values()]


def test_the_manual_gives_every_source_with_its_interval():
    section = (ROOT / "docs/kpis.md").read_text().split("## Sources")[1].split("\n#")[0]
    assert re.findall(r"^\| `(\S+)` \| .+? \| (.+?) \|", section, re.M) == [
        (name, f"{kind.interval_s} s" if kind.interval_s else "its own pace")
        for name, kind in SOURCES.items()
    ]


@pytest.mark.parametrize("source", ["table", "oai"])
def test_output_of_another_kind_is_named(tmp_path, source):
    (tmp_path / "dump").write_text(station_dump(signal="-50 dBm"))
    with pytest.raises(InputError, match=r"try --source iw-station$"):
        list(read_saved(tmp_path / "dump", source))


def test_a_new_source_needs_only_its_functions_and_a_row(cli, tmp_path, monkeypatch):
    def parse(chunks):
        return (Dump(None, [{"cqi": int(cqi)}]) for cqi in re.findall(r"quality=(\d+)", "".join(chunks)))

    def connect(address, interval_s):
        yield from parse([f"quality={address}"])

    added, usual = {"parse": parse, "connect": connect}, kinds._function
    monkeypatch.setattr(kinds, "_function", lambda name: added.get(name) or usual(name))
    monkeypatch.setitem(SOURCES, "meter", SourceKind("Meter", "its reading", "connect", "parse", "quality"))
    (tmp_path / "dump").write_text("quality=7\n")
    assert "try --source meter" in cli("kpi", tmp_path / "dump").log
    assert "cqi=7" in cli("kpi", tmp_path / "dump", "--source", "meter").out
    assert "cqi=9" in cli("kpi", "--kpi-source", "meter:9", "--duration", 0.5).out


def test_the_manual_lists_every_kpi_once():
    section = (ROOT / "docs/kpis.md").read_text().split("## Names")[1].split("\n#")[0]
    assert tuple(re.findall(r"^\| `(\w+)` \|", section, re.M)) == NAMES
