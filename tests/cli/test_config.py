import shutil
import subprocess
import sys

import pytest
from gnuradio.phyguard.cli import monitor
from support import ROOT


@pytest.fixture
def configured(cli, monkeypatch, tmp_path):
    """Return the result of monitor with this file, and the options that it would have run with."""

    def run(text, *flags):
        seen = []
        monkeypatch.setattr(monitor, "run", seen.append)
        (tmp_path / "sensor.toml").write_bytes(text.encode())
        return cli("monitor", "--config", tmp_path / "sensor.toml", *flags), next(iter(seen), None)

    return run


def test_flags_override_the_file(configured):
    text = (
        '\ufeffgain = 10\r\nrate = 2e6\nlog-size = "1 MiB"\njson = true\nkpi_source = ["iw-station:wlan0"]\n'
    )
    _, args = configured(text)
    assert (args.gain, args.rate, args.log_size, args.json) == (10, 2e6, 1 << 20, True)
    assert args.kpi_source == [("iw-station", "wlan0")]
    _, args = configured(text, "--gain", "40", "--no-json", "--kpi-source", "iw-survey:wlan1")
    assert (args.gain, args.rate, args.json, args.kpi_source) == (40, 2e6, False, [("iw-survey", "wlan1")])


def test_paths_start_from_the_file_but_those_of_flags_do_not(configured, tmp_path):
    _, args = configured(
        'recording = "a.cf32"\nsite = "site.npz"\nlog = "/x/log"\nsensor = "a/b"', "--model", "m.onnx"
    )
    assert (args.recording, args.site) == (str(tmp_path / "a.cf32"), str(tmp_path / "site.npz"))
    assert (args.log, args.sensor, args.model) == ("/x/log", "a/b", "m.onnx")


def test_a_recording_replaces_the_files_radio(configured):
    _, args = configured('device = "serial=1"\nrate = "20M"', "a.cf32")
    assert (args.device, args.recording, args.rate) == (None, "a.cf32", 20e6)
    assert configured('rate = "20M"', "a.sigmf-meta")[1].rate is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frq = 1e9", "unknown key 'frq': did you mean 'freq'?"),
        ('gain = "40"', "gain: it must be a number, not '40'"),
        ("gain = true", "gain: it must be a number"),
        ('quiet = "false"', "quiet: it must be true or false"),
        ("sensor = 7", "sensor: it must be text"),
        ("log_keep = 2.5", "log_keep: it must be a whole number"),
        ("log_size = 50", "log_size: '50' is not a size"),
        ("hop = -1", "hop: -1 is not a number above zero"),
        ('driver = "rtl"', "driver: it must be one of uhd, soapy"),
        ("metrics = 70000", "is not PORT or HOST:PORT"),
        ("rate = 20M", "line 1"),
        ("[radio]\ngain = 1", "a section [radio]"),
        ("version = 2", "has version 2"),
    ],
)
def test_a_bad_file_is_refused_with_the_status_that_systemd_does_not_retry(configured, text, message):
    result, args = configured(text)
    assert (result.status, args) == (2, None)
    assert message in result.log
    assert "sensor.toml" in result.log


def test_the_sample_is_valid_with_every_key_switched_on_and_serves_only_loopback(configured):
    lines = (ROOT / "apps" / "monitor.toml").read_text().splitlines()
    _, args = configured("\n".join(line.removeprefix("# ") for line in lines if " = " in line[:22]))
    assert (args.metrics, args.zmq, args.capture_quota) == (("127.0.0.1", 9466), ("127.0.0.1", 5566), 2e9)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("name", ["phyguard-monitor.service", "phyguard-console.service"])
def test_systemd_accepts_the_unit(tmp_path, name):
    unit, path = (ROOT / "apps" / name).read_text(), tmp_path / name
    path.write_text(unit.replace("/opt/gr-phyguard/.venv/bin/phyguard", sys.executable))
    result = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert result.returncode == 0
    assert path.name not in result.stderr


def test_every_file_is_found_from_the_configuration_and_an_address_is_none(configured, tmp_path):
    _, args = configured('recording = "udp://127.0.0.1:5500"\nalso_model = ["b.npz"]\nkeep_state = "state"')
    assert (args.also_model, args.keep_state) == ([str(tmp_path / "b.npz")], str(tmp_path / "state"))
    assert args.recording == "udp://127.0.0.1:5500"


def test_help_shows_the_common_options_first_and_the_rest_in_groups(cli):
    usage, _, _, common, *groups = cli("monitor", "--help").out.split("\n\n")
    assert usage == "usage: phyguard monitor [options] [recording]"
    assert all(f"  {flag} " in common for flag in ("--freq", "--rate", "--gain", "--json"))
    assert max(part.count("\n  -") for part in (common, *groups)) <= 10
