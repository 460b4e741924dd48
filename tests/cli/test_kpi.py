import argparse
import subprocess

import pytest
from gnuradio.phyguard.cli.options import kpi as _kpi_options
from kpi_support import station_dump
from support import PHYGUARD


def test_json_output_reads_back_as_a_log(cli, tmp_path):
    (tmp_path / "iw.txt").write_text(
        station_dump(signal=-50, tx_bytes=0) + station_dump(signal=-55, tx_bytes=80)
    )
    shown = cli("kpi", tmp_path / "iw.txt", "--source", "iw-station", "--interval", 0.5, "--json")
    (tmp_path / "log.jsonl").write_text(shown.out)
    assert cli("kpi", tmp_path / "log.jsonl", "--json").records == [
        {"time": 0, "link_up": 1, "rssi_dbm": -50},
        {"time": 0.5, "link_up": 1, "rssi_dbm": -55, "tx_bytes_per_s": 160},
    ]


def test_mapped_column_as_text(cli, tmp_path):
    (tmp_path / "log.csv").write_text("t,Level\n1747906489403,-61.5\n")
    result = cli("kpi", tmp_path / "log.csv", "--kpi-column", "level=rssi_dbm")
    assert result.out == "2025-05-22T09:34:49.403000Z  rssi_dbm=-61.5\n"


def test_probe_against_the_responder():
    command = [*PHYGUARD, "kpi", "--duration", "120"]
    with subprocess.Popen([*command, "--echo", "0"], stderr=subprocess.PIPE, text=True) as responder:
        try:
            *_, host, _, port = responder.stderr.readline().split()
            with subprocess.Popen(
                [*command, "--kpi-source", f"probe:{port}"], stdout=subprocess.PIPE
            ) as prober:
                line = prober.stdout.readline()
                prober.terminate()
        finally:
            responder.terminate()
    assert host == "127.0.0.1"
    assert b"rtt_ms=" in line


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ((), "give a FILE"),
        (("absent.csv",), "absent.csv: No such file"),
        (("--kpi-source", "wifi"), "not one of"),
        (
            ("--source", "oai", "--address", "absent.log", "--duration", 0.1),
            "no KPIs came from oai:absent.log",
        ),
    ],
)
def test_errors(cli, argv, cause):
    result = cli("kpi", *argv)
    assert result.status in (1, 2)
    assert cause in result.log
    assert not result.out


def test_a_command_can_take_logs_and_live_sources():
    parser = argparse.ArgumentParser()
    _kpi_options.add_log_options(parser)
    _kpi_options.add_source_options(parser)
    args = parser.parse_args(
        ["--kpi=a", "--kpi-column=a=b=cqi", "--kpi-source=srsran:ws://[::1]:8001", "--station=7"]
    )
    assert _kpi_options.columns_from(args) == {"a=b": "cqi"}
    assert _kpi_options.sources_from(args) == [
        {"source": "srsran", "address": "ws://[::1]:8001", "station": "7"}
    ]
