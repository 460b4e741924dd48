"""``phyguard.detect`` and what else a notebook uses."""

import json
import subprocess
import sys

import numpy as np
import pytest
from air import carrier
from gnuradio import phyguard
from jamming_support import RATE, quiet
from matplotlib.figure import Figure
from support import ROOT

LABELS = ["benign"] * 3 + ["single_tone"] * 3


@pytest.fixture(scope="module")
def samples():
    samples = quiet(3)
    samples[1_500_000:] += 0.1 * carrier(1_500_000, 0.2)
    return samples


@pytest.fixture(scope="module")
def verdicts(samples):
    return phyguard.detect(samples, RATE, frequency_hz=2.4e9)


def test_an_array_a_path_and_the_command_agree(samples, verdicts, tmp_path, cli):
    samples.tofile(path := tmp_path / "scene.cf32")
    done = cli("detect", path, "--rate", RATE, "--freq", 2.4e9, "--json", "--events", tmp_path / "events")
    assert [verdict["label"] for verdict in verdicts] == LABELS
    assert verdicts == done.records == phyguard.detect(path, RATE, frequency_hz=2.4e9)
    assert verdicts.events == [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]


@pytest.mark.parametrize(("scale", "kind"), [(1e-25, complex), (3e5, np.complex64), (1e14, ">c16")])
def test_any_scale_type_and_stride(samples, verdicts, scale, kind):
    strided = (samples.astype(complex) * scale).astype(kind).repeat(2)[::2]
    site = phyguard.learn_site((quiet(2, seed=1).astype(complex) * scale).astype(kind), RATE)
    found = phyguard.detect(strided, RATE, site=site)
    assert [(verdict["label"], verdict["clipped_share"]) for verdict in found] == [
        (name, 0) for name in LABELS
    ]
    assert found[0]["power_dbfs"] == pytest.approx(verdicts[0]["power_dbfs"] + 20 * np.log10(scale), abs=0.11)


@pytest.mark.parametrize(("count", "label"), [(50_000, "single_tone"), (5000, "no_data"), (1, "no_data")])
def test_less_than_a_window_gets_one_verdict(samples, count, label):
    found = phyguard.detect(samples[-count:].tolist(), RATE)
    assert [verdict["label"] for verdict in found] == [label]
    assert found.plot(Figure().subplots()).get_xlim() == (0, count / RATE)


@pytest.mark.parametrize(
    ("bad", "rate_hz", "message"),
    [
        (np.zeros(9), RATE, r"are real \(float64\), but must be complex"),
        (np.zeros((2, 9), complex), RATE, r"shape \(2, 9\).*choose one channel"),
        (np.zeros((9, 2), np.int16), RATE, r"x\[:, 0\] \+ 1j"),
        (np.zeros(0, complex), RATE, "empty"),
        (None, RATE, "NoneType"),
        ([1j], None, "give rate_hz"),
        ([1j], "20M", "as a number"),
        ([1j], 20, "outside 32 kS/s"),
    ],
)
def test_bad_samples_are_named(bad, rate_hz, message):
    with pytest.raises(phyguard.InputError, match=message):
        phyguard.detect(bad, rate_hz)


def test_kpis_in_each_form(tmp_path, caplog):
    time_s = np.arange(30) / 10
    columns = {"time": time_s, "SNR (dB)": 0 * time_s + 20, "ber": np.where(time_s < 2, 1e-5, 0.02)}
    dicts = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    np.savetxt(
        tmp_path / "log.csv",
        np.array([*columns.values()]).T,
        delimiter=",",
        header=",".join(columns),
        comments="",
    )
    first, *others = (
        phyguard.detect(quiet(3), RATE, kpis=form, own_kpis="ber")
        for form in (columns, dicts, tmp_path / "log.csv")
    )
    assert others == [first] * 2 and first[-1]["kpi"] == {"snr_db": 20, "ber": 0.02}
    assert [(verdict["link"], verdict["jammed"]) for verdict in first[1:]] == [
        (link, False) for link in ["ok"] * 3 + ["degraded"] * 2
    ]
    assert phyguard.detect(quiet(0.5), RATE, kpis=columns)[0]["kpi"] == {"snr_db": 20}
    assert "'ber': the known ones are link_up, rssi_dbm" in caplog.text
    with pytest.raises(phyguard.InputError, match="no times"):
        phyguard.detect(quiet(0.5), RATE, kpis={"snr_db": [1, 2]})


def test_a_profile_must_fit(samples):
    with pytest.raises(phyguard.InputError, match="learned with sample rate"):
        phyguard.detect(samples, 2 * RATE, site=phyguard.learn_site(quiet(2), RATE))


def test_the_table_and_the_plot(verdicts):
    table = verdicts.to_table()
    assert (table["label"], set(map(len, table.values()))) == (LABELS, {6})
    assert table["jammer_frequency_hz"] == [None] * 3 + [pytest.approx(2400.2e6, abs=4e3)] * 3
    assert verdicts._repr_html_().count("single_tone") == 3
    ax = verdicts.plot(Figure().subplots())
    power = ax.images[0].get_array()
    assert np.linspace(*ax.get_ylim(), len(power))[power[:, -1].argmax()] == pytest.approx(2400.2, abs=0.005)
    outlines = [path.get_extents() for path in ax.collections[1].get_paths()]
    assert [box.contains(time_s, 2400.2) for box, time_s in zip(outlines, (1.7, 2.2, 2.7), strict=True)] == [
        True
    ] * 3


def test_every_exported_name_exists_and_is_described():
    names = set(dir(phyguard)) - set(phyguard.BLOCKS)
    page = (ROOT / "docs/api.md").read_text()
    assert [name for name in names if not getattr(phyguard, name).__doc__ or f"`{name}" not in page] == []


def test_the_notebook_runs_without_gnu_radio(tmp_path):
    cells = json.loads((ROOT / "examples/detect.ipynb").read_text())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    before = "import sys, matplotlib; matplotlib.use('agg'); sys.modules['gnuradio.gr'] = None\n"
    printed = subprocess.check_output([sys.executable, "-c", before + code], cwd=tmp_path, text=True)
    assert [line.split()[0] for line in printed.splitlines() if " from " in line] == ["single_tone", "sweep"]
    assert "['ok', 'degraded']" in printed and "spoofed: 0 of the first 100, 100 of the rest" in printed


def test_a_verdict_notes_the_alert_that_raised_its_event(verdicts):
    (alert,) = [verdict["alert"] for verdict in verdicts if "alert" in verdict]
    event = verdicts.events[0]
    assert alert == {"start": event["start"], "end": event["raised"], "label": "single_tone"}


@pytest.mark.parametrize("step_ms", [1, 100, 1000])
def test_a_kpi_log_in_milliseconds_from_0_is_not_taken_for_seconds(samples, tmp_path, step_ms):
    rows = "".join(f"{time_ms},{20 + time_ms / 1000}\n" for time_ms in range(0, 3001, step_ms))
    (tmp_path / "bare.csv").write_text("time,snr_db\n" + rows)
    with pytest.raises(phyguard.InputError, match="time=time:ms"):
        phyguard.detect(samples, RATE, kpis=tmp_path / "bare.csv")
    for unit, snr_db in (("ms", 22.7), ("s", 20)):
        kpis = phyguard.read_log(tmp_path / "bare.csv", {"time": f"time:{unit}"})
        found = [verdict["kpi"] for verdict in phyguard.detect(samples, RATE, kpis=kpis) if verdict["kpi"]]
        assert found[-1]["snr_db"] == pytest.approx(snr_db, abs=0.35)
