"""Text inputs past their limits are refused under a cap, and long ones are read in flat memory."""

import json
import sys
import tracemalloc

import numpy as np
import pytest
from capped import capped
from gnuradio.phyguard.core import spool, text
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.kpi.logs.reader import read_log
from gnuradio.phyguard.kpi.logs.replay import LogReplay
from gnuradio.phyguard.kpi.schema import INDEX
from gnuradio.phyguard.kpi.sources.saved import read_saved
from gnuradio.phyguard.report import logs
from gnuradio.phyguard.report.page import write_report
from kpi_support import srsran_report, station_dump
from verdict_support import jamming_verdicts

EACH_COMMAND = """
import json, sys
from gnuradio.phyguard.cli.main import main
for argv in json.loads(sys.argv[1]):
    try:
        main(argv)
    except SystemExit:
        pass
    print("=====", file=sys.stderr, flush=True)
"""
KPI, CONFIG = ["kpi", "FILE"], ["monitor", "-c", "FILE"]
REPORT, SCHEDULE = ["report", "FILE", "-o", "PAGE"], ["report", "none", "--schedule", "FILE", "-o", "PAGE"]
SRSRAN = [*KPI, "--source", "srsran"]


def repeated(form, count):
    return "".join(form.replace("@", str(n)) for n in range(count))


def cases():
    """Yield a command, its file's text, and what its error must say. None of them may take quadratic time."""
    yield KPI, "time,cqi\n1,2\n" + "9" * 3_000_000, "line 3: longer than 1,048,576 characters"
    yield ["kpi", "/dev/zero"], "", "not UTF-8 text"
    yield KPI, "time,cqi" + ",x" * 10_000 + "\n1,2\n", "more than 10,000 columns"
    yield KPI, "time" + ",cqi" * 300 + "\n1,2\n", "more than 256 columns to read"
    yield KPI, repeated('{"time": 1, "cqi": 2, "k@": 0}\n', 11_000), "more than 10,000 columns"
    yield KPI, "time,cqi\n1," + "1" * 100_000 + "x1\n", "too long for a number"
    yield KPI, "time," + "(" * 50_000 + ")" * 50_000 + "x\n1,2\n", "no column with a KPI's name"
    yield KPI, "# a\n" * 100_000, "no column with a KPI's name"
    yield KPI, "time,cqi\n1e300,2\n", "past the year 2286"
    yield KPI, "time,cqi\n" + "5,2\n" * 210_000, "more than 200,000 rows of the one time 5"
    yield KPI, "time,ue,cqi\n" + repeated("@,u@,2\n", 100_001), "more than 100,000 stations"
    yield KPI, '{"time": 1, "cqi": ' + "[" * 500_000 + "\n", "line 1: not one whole JSON object"
    yield KPI, "[" + '{"a":' * 500_000, "too deeply nested"
    yield KPI, '{"time": 1, "cqi": 2}\n' * 1000 + "null\n" * 300_000, "line 1001: not one whole JSON object"
    yield SRSRAN, '"ue_list"' + "{x}" * 70_000, "holds no srsRAN metrics"
    yield SRSRAN, json.dumps({"ue_list": [{}] * 5000}), "more than 4,096 stations"
    yield [*KPI, "--source", "iw-station"], ("a" * 100_000 + " " * 100_000) * 20, "holds no station"
    yield [*KPI, "--duration", "1e300"], "", "from 1e-9 to 1e9"
    yield [*REPORT, "--rate", "1" * 50_000 + "x"], "", "not a frequency"
    yield ["monitor", "--log-size", "9" * 400], "", "not a size"
    yield CONFIG, "a." * 30_000 + "a = 1\n", "4,096 in a line"
    yield CONFIG, "a = " + "[\n" * 5000, "not valid TOML"
    yield ["monitor", "-c", "/dev/zero"], "", "more than 65,536 bytes"
    yield SCHEDULE, "start,end,label\n" + repeated("@,@.5,a\n", 100_001), "more than 100,000 rows"
    yield SCHEDULE, "start,end,label\n" + repeated("@,@.5,a@\n", 300), "more than 256 labels"
    yield REPORT, "{" * 3_000_000, "longer than 1,048,576 characters"
    yield REPORT, repeated('{"index": 1, "spoofed": true, "sensor": "s@"}\n', 1001), "more than 1,000 sensors"
    yield REPORT, repeated('{"start": @, "end": @.5, "jammed": true, "label": "a@"}\n', 300), "256 labels"


def test_each_limit_is_one_line_under_a_cap(tmp_path):
    commands, causes = [], []
    for at, (argv, content, cause) in enumerate(cases()):
        (tmp_path / str(at)).write_text(content)
        names = {"FILE": str(tmp_path / str(at)), "PAGE": str(tmp_path / "page")}
        commands.append([names.get(word, word) for word in argv])
        causes.append(cause)
    result = capped(json.dumps(commands), program=[sys.executable, "-c", EACH_COMMAND], memory_mb=1000)
    assert result.returncode == 0, result.stderr[-1000:]
    for cause, said in zip(causes, result.stderr.split("=====\n")[:-1], strict=True):
        (error,) = [line for line in said.splitlines() if "error:" in line]
        assert cause in error and len(error) < 500, error[:500]


@pytest.fixture
def growth(tmp_path, monkeypatch):
    """Return how many more bytes ``work`` holds at its peak for each further record. Pieces are made small."""
    monkeypatch.setattr(text, "_CHUNK_CHARS", 1 << 17)
    monkeypatch.setattr(spool, "_IN_MEMORY_BYTES", 1)
    monkeypatch.setattr(logs, "_HELD_CHARS", 1)

    def growth(make, work, count):
        peaks = []
        for size in (count // 10, count, 4 * count):  # the first loads what is imported late
            (path := tmp_path / "input").write_text(make(size))
            tracemalloc.start()
            try:
                work(path, size)
                peaks.append(tracemalloc.get_traced_memory()[1])
            finally:
                tracemalloc.stop()
        return (peaks[2] - peaks[1]) / (3 * count)

    return growth


@pytest.mark.parametrize("row", ["@,7,3\n", '{"t_ms": @, "cqi": 7, "snr": 3}\n'], ids=["csv", "json"])
def test_a_long_kpi_log_is_replayed_in_flat_memory(growth, row):
    def replay(path, size):
        log, given = LogReplay(read_log(path), "log"), 0
        for end_s in np.arange(size / 1000 + 1):
            given += np.count_nonzero(log.until(end_s, None)[:, 1 + INDEX["cqi"]] == 7)
        assert given == size

    header = "t_ms,cqi,snr\n" * ("," in row[:2])
    assert growth(lambda size: header + repeated(row, size), replay, 30_000) < 4  # 240 for a dense array


@pytest.mark.parametrize(
    ("source", "dump"),
    [
        ("iw-station", "1747900000.@\n" + station_dump(signal="-50 dBm")),
        ("srsran", json.dumps(srsran_report())),
    ],
    ids=["iw", "srsran"],
)
def test_long_saved_output_is_read_in_flat_memory(growth, monkeypatch, source, dump):
    def read(path, size):
        assert sum(sample["link_up"] for sample in read_saved(path, source)) == size

    monkeypatch.setattr(text, "_CHUNK_CHARS", 1 << 13)
    assert growth(lambda size: repeated(dump, size), read, 600) < 50


def test_a_report_keeps_only_the_times_and_label_of_each_verdict(growth, tmp_path):
    def make(size):
        kpi = {"cqi": 7.5, "snr_db": 3.5, "rtt_ms": 9.5}
        verdicts = jamming_verdicts([], size / 2)
        return "".join(json.dumps(v | {"kpi": kpi, "gain_db": v["end"] % 7}) + "\n" for v in verdicts)

    def report(path, size):
        assert f"in {size:,} verdicts" in write_report(tmp_path / "page", path).read_text()

    assert growth(make, report, 1500) < 150


def test_no_room_to_put_a_log_aside_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(spool.tempfile, "SpooledTemporaryFile", lambda *_, **__: open("/dev/full", "wb", 0))  # noqa: PTH123, SIM115
    (tmp_path / "log").write_text("time,cqi\n1,2\n")
    with pytest.raises(InputError, match=r"no room to work on .*log: free some, or set TMPDIR"):
        read_log(tmp_path / "log")
