import json

import numpy as np
import pytest
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.kpi.logs.reader import read_log
from gnuradio.phyguard.kpi.schema import INDEX

CLEAN = "time,rssi_dbm,dl_bler\n1747906489.25,-60.5,0.125\n1747906489.5,,0\n1747906490.125,-71,0.5\n"
TIMES = ["1747906489.25", "1747906489.5", "1747906490.125"]
RECORDS = [
    {"time": 1747906489.25, "rssi_dbm": -60.5, "dl_bler": 0.125, "note": "é"},
    {"time": 1747906489.5, "rssi_dbm": None, "dl_bler": 0},
    {"dl_bler": 0.5, "rssi_dbm": "-71", "time": "2025-05-22T09:34:50.125Z"},
]


def with_times(*times):
    text = CLEAN
    for old, new in zip(TIMES, times, strict=True):
        text = text.replace(old, new)
    return text


def iso(pattern):
    return with_times(*(pattern.format(seconds) for seconds in ("49.25", "49.5", "50.125")))


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": "".join(
        ",".join(f'"{cell.replace(".", ",")}"' for cell in row.split(",")) + "\n" for row in CLEAN.split()
    ),
    "spaces": CLEAN.replace(",,", ",nan,").replace(",", "   "),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Run 4, time of test: noon\n\n" + CLEAN,
    "commented header": "# " + CLEAN + "# the end\n",
    "case and units": CLEAN.replace("time,rssi_dbm,dl_bler", "Timestamp, RSSI (dBm), DL BLER"),
    "percent": "time,rssi,DL BLER (%)\n1747906489.25,-60.5,12.5\n1747906489.5,n/a,0\n1747906490.125,-71,50",
    "units row": "time,rssi,dl_bler\ns,dBm,%\n1747906489.25,-60.5,12.5\n1747906489.5,-,0\n1747906490.125,-71,50",
    "notes in the header": CLEAN.replace("time,", "time (Unix epoch),").replace("dl_bler", "dl_bler [ratio]"),
    "commented json": "// run 4\n" + "\n".join(map(json.dumps, RECORDS)),
    "units in cells": CLEAN.replace("-60.5,0.125", "−60.5 dBm,12.5%"),
    "out of order": "\n".join(CLEAN.split()[i] for i in (0, 3, 1, 2)),
    "restarted logger": CLEAN + CLEAN,
    "power cut": CLEAN + "\0" * 20,
    "truncated by logrotate": "\0" * 5000 + CLEAN,
    "cut off": CLEAN + "1747906491,-6",
    "empty rows and columns": CLEAN.replace("\n", ",\n,,,\n"),
    "milliseconds": with_times("1747906489250", "1747906489500", "1747906490125"),
    "nanoseconds": with_times("1747906489250000000", "1747906489500000000", "1747906490125000000"),
    "iso": iso("2025-05-22T09:34:{}Z"),
    "iso without a zone": iso("2025-05-22 09:34:{}"),
    "iso with an offset": iso("2025-05-22T15:04:{}+05:30"),
    "iso with mixed zones": iso("2025-05-22T09:34:{}").replace("09:34:49.5", "11:34:49.5+02:00"),
    "date and time apart": iso("2025-05-22,09:34:{}").replace("time", "Date,Time"),
    "json lines": "\n".join(map(json.dumps, RECORDS)) + "\n\n",
    "json lines cut off": "\n".join(map(json.dumps, RECORDS)) + '\n{"time": 17',
    "json array": json.dumps(RECORDS, indent=1),
}


@pytest.fixture
def read(tmp_path):
    def read(text, *options):
        (tmp_path / "log.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_log(tmp_path / "log.csv", *options)

    return read


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_logs_as_people_save_them(read, text):
    log = read(text)
    assert log.times_s.tolist() == list(map(float, TIMES))
    np.testing.assert_array_equal(log.values[:, INDEX["rssi_dbm"]], [-60.5, np.nan, -71])
    assert log.values[:, INDEX["dl_bler"]].tolist() == [0.125, 0, 0.5]
    assert np.isfinite(log.values).sum() == 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("time,cqi\n", "no rows"),
        ("time,foo\n1,2\n", "no column with a KPI's name.*'foo'"),
        ("time (min),cqi\n1,2\n", "no time column"),
        ("when,cqi\n1,2\n", "no time column"),
        ("time,cqi\n,2\n", "no usable time"),
        ("time,cqi\n1,\n", "no KPI values"),
        ("time,cqi\n1,2\n2,high\n", "line 3, column 'cqi': 'high' is not a number"),
        ("time,cqi\n01/02/2025 10:00:00,2\n", "line 2.*ISO 8601"),
        ("time,cqi\n10:00:00,2\n", "no date"),
        ("time,cqi\n1.74791E+12,2\n1.74791E+12,3\n", "spreadsheet rounded"),
        ("time,cqi\n1747906489,2\n3,2\n1747906490,2\n", "line 3.*cannot mix"),
        ("time,snr_db\n1,5,12,5\n", "4 cells under 2 names"),
        ("time\trtt_ms\n1\t1,234\n", "decimal comma or a thousands comma"),
        ("time,dl_bler\n1,0\n2,0\n3,12\n", "line 4.*dl_bler=dl_bler:%"),
        ("time,rssi_dbm\n1,60\n2,61\n", "another unit"),
        ("time,rtt_ms\n1,3 dB\n", "wrong unit"),
        ("time,snr,sinr\n1,3,4\n", "both give snr_db"),
        ('{"time": 1, "cqi": 2}\n{"time\n{"time": 2}\n', "line 2: not one whole JSON object"),
        (CLEAN.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_log_that_cannot_be_read_names_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_columns_are_mapped_with_units(read):
    log = read(
        "Zeit;Fehler;Ping\n1500;50;0,02\n", {"zeit": "time:ms", "Fehler": "dl_bler:%", "Ping": "rtt_ms:s"}
    )
    assert (log.times_s[0], log.values[0, INDEX["dl_bler"]], log.values[0, INDEX["rtt_ms"]]) == (1.5, 0.5, 20)
    with pytest.raises(InputError, match="has no column 'Pong'"):
        read(CLEAN, {"Pong": "rtt_ms"})
    with pytest.raises(InputError, match="cannot become 'ping'"):
        read(CLEAN, {"dl_bler": "ping"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("time;rtt_ms\n0.5;12,5\n1.5;1.250\n", 1250),
        ("time;rtt_ms\n0.5;12,500\n1.5;1,250\n", 1.25),
        ('time,rtt_ms\n0,12.5\n1,"1,250"\n', 1250),
        ("time\trtt_ms\n0\t12\n1\t1.250\n", 1.25),
    ],
)
def test_other_cells_settle_what_a_mark_means(read, text, expected):
    assert read(text).values[1, INDEX["rtt_ms"]] == expected


def test_marks_for_unknown_are_missing_and_stated(read, caplog):
    log = read("time,noise_dbm,cqi\n0,-256,1\n1,-90,1\n2,-256,1\n")
    np.testing.assert_array_equal(log.values[:, INDEX["noise_dbm"]], [np.nan, -90, np.nan])
    assert "2 such values" in caplog.text


def test_stations_that_report_in_turn_are_summarised_or_picked(read):
    text = "time,RNTI,cqi,rx_bytes_per_s\n0,4601,14,100\n0.5,4602,4,10\n1,4601,12,100\n4,4602,4,10\n"
    assert read(text).values[:, [INDEX["cqi"], INDEX["rx_bytes_per_s"]]].tolist() == [
        [14, 100],
        [9, 110],
        [8, 110],
        [4, 10],
    ]
    assert read(text, None, "0x4602").times_s.tolist() == [0.5, 4]
    with pytest.raises(InputError, match="it has 4601, 4602"):
        read(text, None, "7")


def test_a_station_that_json_gives_as_a_number_can_be_picked(read):
    text = "".join(json.dumps({"time": n, "rnti": 17921 + n % 2, "cqi": n}) + "\n" for n in range(4))
    assert read(text, None, "0x4602").times_s.tolist() == [1, 3]


def test_a_key_that_first_comes_late_in_a_long_log_is_read(read):
    rows = [{"time": n, "cqi": 5} for n in range(60_000)] + [{"time": 0.5, "snr": 9}]
    for text in ("\n".join(map(json.dumps, rows)), json.dumps(rows)):
        log = read(text)
        assert (len(log.times_s), log.values[1, INDEX["snr_db"]]) == (60_001, 9)


def test_a_fault_deep_in_a_long_log_has_its_line(read):
    rows = [f"{n},{-50 - n % 7},{'x' * 30}\n" for n in range(60_000)]
    assert read("time,rssi,note\n" + "".join(rows)).values[-1, INDEX["rssi_dbm"]] == -52
    rows[50_000] = "1,oops,\n"
    with pytest.raises(InputError, match="line 50002,"):
        read("time,rssi,note\n" + "".join(rows))


def test_real_log_needs_a_mapping_and_is_seen_to_be_scaled(shared_data, caplog):
    path = shared_data / "kpi" / "gnb_log_5g_jdd.csv"
    with pytest.raises(InputError, match="--kpi-column"):
        read_log(path)
    log = read_log(path, {"UL_BLER_CRC_UELink": "ul_bler", "CQI_DLLA": "cqi"})
    assert (len(log.times_s), log.times_s[0]) == (200, 1747906489.403)
    assert "looks scaled" in caplog.text
