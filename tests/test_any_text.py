"""Whatever text our parsers are given, they return a value or raise an error that is meant for the user."""

import argparse
import copy
import json
import math
from contextlib import suppress

import numpy as np
import pytest
from gnuradio.phyguard.cli import monitor
from gnuradio.phyguard.cli.kpi import _as_text
from gnuradio.phyguard.cli.options import common as _options
from gnuradio.phyguard.cli.options import config as _config
from gnuradio.phyguard.cli.options import kpi as _kpi_options
from gnuradio.phyguard.core import text
from gnuradio.phyguard.core.clock import parse_utc
from gnuradio.phyguard.core.errors import PhyGuardError
from gnuradio.phyguard.core.units import parse_hz
from gnuradio.phyguard.jamming.site import SiteProfile
from gnuradio.phyguard.jamming.window import CELLS
from gnuradio.phyguard.kpi.logs import spooled
from gnuradio.phyguard.kpi.logs.columns import ColumnNames
from gnuradio.phyguard.kpi.logs.reader import read_log
from gnuradio.phyguard.kpi.sources.collector import Collector
from gnuradio.phyguard.kpi.sources.kinds import SOURCES
from gnuradio.phyguard.kpi.sources.saved import read_saved
from gnuradio.phyguard.recordings.datasets.schedule import annotated_schedule, read_schedule
from gnuradio.phyguard.recordings.iq import open_recording
from gnuradio.phyguard.report.page import write_report
from gnuradio.phyguard.tables import cells
from hypothesis import given, settings
from hypothesis import strategies as st
from kpi_support import srsran_report, station_dump
from verdict_support import jamming_verdicts

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ODD = [
    *' \t\n\r\0,;|"#-+.:/%[]{}()~=\\²٣−\ufeff\u2028',
    *("", "nan", "NaN", "inf", "-Infinity", "null", "true", "1e999", "1e-999", "1e300", "-1e300", "-0", "0"),
    *("9" * 25, "9" * 400, "9" * 5000, "[" * 3000, '{"a":' * 3000, "(" * 150, " " * 3000, "1747906489"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T24:00:00Z", "2025-05-22T09:34:49Z", "\\ud800", "~nobody_/x"),
]
scraps = st.sampled_from(ODD) | st.text(max_size=8)
odd_values = st.sampled_from(
    [
        None,
        True,
        False,
        0,
        -1,
        0.5,
        1e-300,
        9e9,
        1e13,
        1e29,
        -1e29,
        1e308,
        10**400,
        math.nan,
        math.inf,
        [],
        {},
    ]
) | st.recursive(
    scraps | st.floats() | st.integers(), lambda v: st.lists(v) | st.dictionaries(scraps, v), max_leaves=3
)


@st.composite
def damaged(draw, *samples):
    """One of the samples with scraps put in, or in place of some of it; or else any text or bytes."""
    if not draw(st.integers(0, 9)):
        return draw(st.binary() | st.text().map(str.encode))
    sample = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(sample)))
        sample = sample[:at] + draw(scraps) + sample[at + draw(st.sampled_from([0, 1, 2, 5, 20, 9999])) :]
    return sample.encode()


@st.composite
def mistyped(draw, document):
    """Valid JSON, in which values at any depth have been replaced."""
    document = copy.deepcopy(document)
    for _ in range(draw(st.integers(1, 3))):
        parent = document
        while True:
            key = draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
            if not (parent[key] and isinstance(parent[key], dict | list) and draw(st.integers(0, 5))):
                break
            parent = parent[key]
        parent[key] = copy.deepcopy(draw(odd_values))
    return document


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def json_lines(records):
    return damaged(as_lines(records)) | mistyped(records).map(as_lines).map(str.encode)


def json_file(document):
    return damaged(json.dumps(document)) | mistyped(document).map(json.dumps).map(str.encode)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")

    def save(data, name="input"):
        (folder / name).write_bytes(data)
        return folder / name

    return save


def some(share):
    return settings(max_examples=round(share * settings().max_examples))


STATION = station_dump(
    signal="-50 dBm", tx_bytes=900, connected_time="4 seconds", current_time="1747906489000 ms"
)
SURVEY = (
    "Survey data from wlan0\n frequency: 2437 MHz [in use]\n noise: -90 dBm\n channel active time: 900 ms\n"
)
OUTPUT = {
    "iw-station": STATION + SURVEY,
    "iw-survey": SURVEY + " channel busy time: 90 ms\n",
    "proc-wireless": "Inter-| sta-|\n face | tus |\nwlan0: 0000   64.  -46.  -90   0 0 0 0 0   0\n",
    "quectel": '+QENG: "servingcell","NOCONN","LTE","FDD",1,1,A,7,1300,3,5,5,B,-100,-9,-70,11,9,1\n'
    '+QENG: "NR5G-NSA",1,1,7,-82,20,-11,627264,78,12\n+QNWCFG: "nr5g_csi",21,2,15,0\n+QRSRP: -80,-81,-140,-140,NR5G\n',
    "srsran": " pci rnti | cqi ri mcs brate ok nok (%) dl_bs | pusch rsrp mcs brate ok nok (%) bsr\n"
    "   1 4601 |  15 1  27  39k  35 0 0% 0 | 24.0 -20 26 12M 43 0 0% 0\n",
    "oai": "Frame.Slot 0.0\nUE RNTI 4601 CU-UE-ID 1 in-sync PH 40 dB, average RSRP -93 (8 meas)\n"
    "UE 4601: dlsch_rounds 90/1/0/0, BLER 0.1 MCS (1) 9, goodput 3.5 Mbps\nUE 4601: MAC: TX 10 RX 20 bytes\n",
}
RECORDS = [{"time": 1747906489.5 + k, "cqi": 9 - k, "ue": "4601", "link_up": True} for k in range(3)]
LOGS = (
    "time,rssi_dbm,dl_bler,ue\n1747906489.25,-60.5,0.125,a\n1747906489.5,,0,b\n1747906490.125,-71,0.5,a\n",
    "Date;Time;RTT (ms)\n2025-05-22;09:34:49.25;1.250,5\n2025-05-22;09:34:50;3,5\n",
    "time\tsnr\tlink_up\nutc\tdB\t\n2025-05-22T09:34:49.25Z\t3.5\tyes\n2025-05-22T09:34:50Z\t4\tno\n",
    "t_ms cqi snr\n10 3 4.5\n20 4 5.5\n30 5 6.5\n",
    "time;cqi;snr\n2025-05-22 09:34:49;3;4,5\n2025-05-22 09:34:50;4;5,25\n",
    json.dumps(RECORDS, indent=1),
)
any_log = damaged(*LOGS) | json_lines(RECORDS)


def printable(samples):
    return [(json.dumps(sample, allow_nan=False), _as_text(sample)) for sample in samples]


@pytest.mark.parametrize("source", [name for name, kind in SOURCES.items() if kind.parser])
@some(0.6)
@given(data=st.data(), station=st.sampled_from(["", "", "4601", "9" * 5000]))
def test_equipment_output(saved, source, data, station):
    whole = "".join(f"{1747906489 + k}.5\n{OUTPUT[source]}" for k in range(2))
    assert len(printable(read_saved(saved(whole.encode()), source))) == 2
    cases = damaged(whole) | json_lines([srsran_report(2)] * 2) if source == "srsran" else damaged(whole)
    with suppress(PhyGuardError):
        printable(read_saved(saved(data.draw(cases)), source, station))


def outcome(path):
    try:
        log = read_log(path)
    except PhyGuardError as error:
        return type(error)
    assert (np.diff(log.times_s) > 0).all() and not np.isinf(log.values).any()
    printable(read_saved(path, "table"))
    return np.nan_to_num(np.column_stack([log.times_s, log.values]), nan=-999).round(5).tolist()


@some(3)
@given(any_log)
def test_kpi_logs(saved, data):
    outcome(saved(data))


@given(
    st.lists(st.text("0123-.,\t e", max_size=6), min_size=1, max_size=3),
    st.sampled_from(["", ".", ",", ",."]),
)
def test_a_column_of_numbers_reads_as_its_cells_do(column, marks):
    try:
        together = cells.plain_numbers(column, marks)
    except ValueError:
        return
    np.testing.assert_array_equal(together, [cells.parse_number(cell, marks) for cell in column])


rows = st.lists(
    st.tuples(st.integers(0, 80), st.sampled_from("abc"), st.integers(0, 15)), min_size=1, max_size=90
)


@some(0.5)
@given(rows, st.integers(1, 5))
def test_a_log_does_not_depend_on_its_order_or_on_how_it_is_cut(saved, rows, block):
    def log(rows):
        lines = "".join(f"{at / 4},{ue},{value},{value}\n" for at, ue, value in rows)
        return outcome(saved(f"time,ue,cqi,rx_bytes_per_s\n{lines}".encode()))

    expected = log(sorted(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_CHUNK_CHARS", 100)
        patch.setattr(spooled, "_BLOCK_ROWS", block)
        patch.setattr(spooled, "_LEAST_BLOCKS", 2)
        assert log(rows) == expected


ENTRIES = [{"start": 2 * k, "end": 2 * k + 1.5, "label": "pulse", "gain": 10} for k in range(3)]


@given(
    damaged(
        "start,end,label,gain\n1,2.5,pulse,10\n3,4,off,\n",
        "on;off;kind\n2025-05-22T09:40Z;2025-05-22T09:42Z;a\n",
    )
    | json_lines(ENTRIES)
)
def test_schedules(saved, data):
    with suppress(PhyGuardError):
        schedule = read_schedule(saved(data))
        assert all(entry.start_s < entry.end_s for entry in schedule.entries)
        json.dumps([entry.notes for entry in schedule.entries], allow_nan=False)
        schedule.check(1747906400, 10, "it")


CONFIG = """version = 1
rate = "20M"
hop = 0.05
log = "a"
json = true
kpi_source = ["oai:b"]
start_time = 2025-05-22T09:34:49Z
"""


@given(damaged(CONFIG))
def test_config_files(saved, data):
    monitor.configure(parser := argparse.ArgumentParser())
    keys = parser.get_default("config_keys")
    assert _config._read(keys, saved(CONFIG.encode()))["rate"] == 20e6
    with suppress(PhyGuardError):
        _config._read(keys, saved(data))


@some(3)
@given(
    damaged("2.437 GHz", "50MiB", "-1,234.5e3 ms", "2025-05-22T09:34:49.4+02:00", "udp://[::1]:55", "a=cqi:%")
)
def test_option_values_and_cells(data):
    value = data.decode(errors="replace")
    for parse in (parse_hz, _options.hertz, _options.positive, _options.byte_size, parse_utc):
        with suppress(PhyGuardError, argparse.ArgumentTypeError):
            assert math.isfinite(parse(value))
    for parse in (
        *(cells.parse_number, cells.parse_time, _kpi_options._column, _kpi_options._source),
        lambda value: ColumnNames({value: value}),
        lambda value: ColumnNames({value: "cqi"}).find(value),
        *(lambda value, kind=kind: Collector(kind, value) for kind in SOURCES),  # never run
    ):
        with suppress(PhyGuardError, argparse.ArgumentTypeError):
            parse(value)


MORE = {"model": "a", "rate_hz": 2e6, "gain_db": 4, "shed": 1, "coverage": 1, "kpi": {"cqi": 3}}
JAMMED = [verdict | MORE for verdict in jamming_verdicts([(0, 2, "pulse")], 1.5)]
SPOOFED = [
    {"index": k, "time": k / 9, "spoofed": True, "reason": "jump", "score": -3, "utc": None} for k in range(6)
]
HEALTH = {
    "event": "health",
    "kind": "clipping",
    "message": "it clips",
    "start": 1,
    "utc": None,
    "sensor": None,
}


@some(0.8)
@given(json_lines([*JAMMED, HEALTH]) | json_lines([HEALTH, *SPOOFED]), st.booleans())
def test_verdict_logs(saved, data, scored):
    schedule = saved(b"start,end,label\n0.2,1.2,pulse\n", "schedule") if scored else None
    with suppress(PhyGuardError):
        assert write_report(saved(b"", "page"), saved(data), schedule=schedule).stat().st_size > 1000


SIGMF = {
    "global": {"core:datatype": "ci16_le", "core:sample_rate": 1e6, "core:version": "1.2.0", "core:offset": 0}
    | {"core:num_channels": 1, "core:trailing_bytes": 0, "core:dataset": "iq.sigmf-data"},
    "captures": [
        {"core:sample_start": k, "core:frequency": 1e9, "core:datetime": "2025-05-22T09:34:49Z"}
        | {"core:header_bytes": 0, "core:global_index": 2 * k}
        for k in (0, 50)
    ],
    "annotations": [{"core:sample_start": 10, "core:sample_count": 20, "core:label": "pulse", "x:gain": 3}],
}


@some(2)
@given(json_file(SIGMF))
def test_sigmf_metadata(saved, data):
    saved(bytes(400), "iq.sigmf-data")
    with suppress(PhyGuardError):
        recording = open_recording(saved(data, "iq.sigmf-meta"))
        assert 0 < recording.rate_hz < math.inf and len(recording.read(0, 1)) == 1
        assert all(
            math.isfinite(entry.end_s - entry.start_s) for entry in annotated_schedule(recording).entries
        )


@pytest.fixture(scope="module")
def profile(saved):
    levels = np.full((8, CELLS), -90, np.float32)
    SiteProfile(2e6, 1024, 1e9, 20, 0, 10, levels, levels, levels, levels[:2]).save(
        path := saved(b"", "site")
    )
    return json.loads(path.read_text())


@some(0.5)
@given(data=st.data())
def test_site_profiles(saved, profile, data):
    with suppress(PhyGuardError):
        assert math.isfinite(SiteProfile.load(saved(data.draw(json_file(profile)))).rate_hz)
