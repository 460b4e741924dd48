import json

import pytest
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.kpi.sources.equipment.channels import earfcn_hz, nr_arfcn_hz
from gnuradio.phyguard.kpi.sources.saved import read_saved
from kpi_support import station_dump

A, B = "02:00:00:00:00:0a", "02:00:00:00:00:0b"


@pytest.fixture
def read(tmp_path):
    def read(text, source, **options):
        (tmp_path / "saved.txt").write_text(text)
        return list(read_saved(tmp_path / "saved.txt", source, **options))

    return read


def values(samples, key):
    return [sample.get(key) for sample in samples]


REAL = [
    (
        "iw_station_ath9k.txt",
        "iw-station",
        {"rssi_dbm": -63, "tx_bitrate_mbps": 57.8, "tx_bytes_per_s": None},
    ),
    ("iw_station_brcmfmac_no_signal.txt", "iw-station", {"rssi_dbm": None, "link_up": 1}),
    ("iw_station_he_client.txt", "iw-station", {"time": 1700000387.014, "rx_bitrate_mbps": 1200.9}),
    ("iw_station_mt76_positive_signal.txt", "iw-station", {"rssi_dbm": None, "tx_retries": 4589}),
    ("iw_survey_mesh.txt", "iw-survey", {"noise_dbm": -83, "channel_hz": 2472e6}),
    ("iw_survey_ath10k_counters_go_back.txt", "iw-survey", {"channel_busy": None, "channel_busy_ms": 254}),
    ("proc_net_wireless_1.txt", "proc-wireless", {"rssi_dbm": -46, "noise_dbm": None, "snr_db": None}),
    (
        "quectel_qeng_sa.txt",
        "quectel",
        {"rsrp_dbm": -92, "rsrq_db": -11, "snr_db": 18, "channel_hz": 3511.2e6},
    ),
    ("quectel_qeng_sa_18_fields.txt", "quectel", {"rsrp_dbm": -94, "rsrq_db": -4, "snr_db": 3}),
    ("quectel_qeng_nsa.txt", "quectel", {"rsrp_dbm": -82, "rsrq_db": -11, "snr_db": 30, "lte_rsrp_dbm": -75}),
    ("quectel_qeng_lte.txt", "quectel", {"rssi_dbm": -68, "snr_db": 2, "cqi": None, "channel_hz": 1850e6}),
    ("quectel_qeng_search.txt", "quectel", {"link_up": 0, "rsrp_dbm": None}),
    ("quectel_nr5g_csi.txt", "quectel", {"dl_mcs": 21, "cqi": 15}),
    ("quectel_nr5g_csi_no_comma.txt", "quectel", {"dl_mcs": 0, "cqi": 15}),
    ("quectel_qrsrp.txt", "quectel", {"rsrp_dbm": -101}),
    ("quectel_qsinr_nsa.txt", "quectel", {"snr_db": 12}),
    ("srsran_gnb_legacy.json", "srsran", {"time": 1700671417.005, "dl_bler": 0, "rx_bytes_per_s": 36460}),
    ("srsran_gnb_25_10_constructed.json", "srsran", {"time": 1762222368.105, "cqi": 15, "ul_mcs": 26}),
    ("srsran_gnb_console.txt", "srsran", {"time": 10, "ul_buffer_bytes": 55500, "rsrp_dbm": None}),
    ("oai_nrmac_newer.txt", "oai", {"rsrp_dbm": -93, "dl_bler": 0.00159, "ul_snr_db": 16.6, "dl_mcs": 15}),
]


@pytest.mark.parametrize(("name", "source", "expected"), REAL, ids=[case[0] for case in REAL])
def test_real_output(shared_data, name, source, expected):
    *_, last = read_saved(shared_data / "kpi" / name, source)
    assert {key: last.get(key) for key in expected} == expected


def test_counters_become_rates_across_a_wrap_but_not_a_reset(read):
    counts = [(2**32 - 3000, 900), (2**32 - 1000, 920), (1000, 940), (3 * 10**9, 960), (50, 2), (250, 4)]
    text = "".join(station_dump(tx_bytes=size, tx_packets=packets) for size, packets in counts)
    samples = read(text, "iw-station", interval_s=4)
    assert values(samples, "tx_bytes_per_s") == [None, 500, 500, 749999750, None, 50]
    assert values(samples, "tx_packets_per_s") == [None, 5, 5, 5, None, 0.5]


def test_rates_need_a_measured_time(read):
    assert (
        values(read(station_dump(tx_failed=1) + station_dump(tx_failed=9), "iw-station"), "tx_failed_per_s")
        == [None] * 2
    )
    text = "".join(
        station_dump(tx_failed=n, connected_time=f"{s} seconds") for n, s in ((1, 10), (9, 12), (20, 1))
    )
    assert values(read(text, "iw-station"), "tx_failed_per_s") == [None, 4, None]


def test_stamps_between_dumps_give_times_and_show_a_lost_link(read):
    text = f"1700000000.5\n{station_dump(rx_packets=5)}1700000001\n{station_dump(rx_packets=9)}"
    samples = read(text + "2023-11-14T22:13:22Z\n1700000003\n", "iw-station")
    assert values(samples, "time") == [1700000000.5, 1700000001, 1700000002]
    assert values(samples, "link_up") == [1, 1, 0]
    assert samples[1]["rx_packets_per_s"] == 8


def test_stamps_before_every_line(read):
    lines = [
        f"[{1700000000 + n}.25] {line}\n"
        for n in range(2)
        for line in station_dump(signal=-50 - n).split("\n")
    ]
    assert values(read("".join(lines) + "[1700000009.0] \n" * 2, "iw-station"), "rssi_dbm") == [-50, -51]


def test_several_stations_are_summarised_or_picked(read, caplog):
    text = "".join(
        station_dump(A, signal=-40, tx_retries=10 * n) + station_dump(B, signal=-60, tx_retries=30 * n)
        for n in (1, 2)
    ) + station_dump(A, signal=-41)
    summary = read(text, "iw-station", interval_s=1)[1]
    assert (summary["stations"], summary["rssi_dbm"], summary["tx_retries_per_s"]) == (2, -50, 40)
    assert "2 stations" in caplog.text
    picked = read(text, "iw-station", station=B.upper())
    assert (values(picked, "rssi_dbm"), values(picked, "link_up")) == ([-60, -60, None], [1, 1, 0])
    with pytest.raises(InputError, match=f"it has {A}, {B}"):
        read(text, "iw-station", station="02:00:00:00:00:0c")


def test_survey_shares_restart_on_another_channel(read):
    dump = "Survey data from w\nfrequency: {} MHz [in use]\nchannel active time: {} ms\nchannel busy time: {} ms\n"
    text = "".join(dump.format(*row) for row in ((2412, 1000, 100), (2412, 1200, 250), (2437, 1300, 260)))
    assert values(read(text, "iw-survey"), "channel_busy") == [None, 0.75, None]


def test_modem_session_with_echo_a_cut_line_and_an_unmeasured_nr_leg(read):
    lte = '+QENG: "LTE","FDD",001,01,1,1,1300,3,5,5,1,-75,-7,-48,25,15,100,-\n'
    text = (
        f'AT+QENG="servingcell"\n+QENG: "servingcell","CONNECT"\n{lte}'
        '+QENG: "NR5G-NSA",001,01,65535,-32768,-32768,-32768,0,0,0,0\nOK\n+QNWCFG: "nr5g_csi",0,0,0,0\nOK\n'
        '+QENG: "servingcell","LIMSRV","NR5G-SA","TDD",001,01,1,1,1,634080,78,7,-9'
    )
    first, second = read(text, "quectel")
    assert (first["rat"], first["rsrp_dbm"], first["cqi"], first.get("dl_mcs")) == ("LTE", -75, 15, None)
    assert (second["link_up"], second.get("rsrp_dbm")) == (0, None)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("between", ["", "\n"])
def test_srsran_json_with_idle_ues_and_a_cut_message(read, indent, between):
    busy = {"rnti": 17921, "cqi": 9, "dl_mcs": 12, "dl_nof_ok": 30, "dl_nof_nok": 10}
    idle = {"rnti": 17922, "cqi": -1, "dl_mcs": 0, "dl_nof_ok": 0, "dl_nof_nok": 0}
    messages = [
        {"timestamp": 1.7e9 + n, "cells": [{"ue_list": ues}]} for n, ues in enumerate(([busy, idle], []))
    ]
    first, second = (json.dumps(message, indent=indent) for message in messages)
    text = between.join([first[:40] + "\n", first, '{"rlc":1}', second])
    samples = read(text, "srsran")
    assert (samples[0]["cqi"], samples[0]["dl_mcs"], samples[0]["dl_bler"]) == (9, 12, 0.25)
    assert values(samples, "link_up") == [1, 0]
    for station in ("4602", "0x4602", "17922"):
        assert read(text, "srsran", station=station)[0] == {"time": 1.7e9, "station": "4602", "link_up": 1}


def test_older_srsran_console_with_two_ues(read):
    text = (
        " pci rnti  cqi  mcs  brate   ok  nok  (%) | pusch  mcs  brate   ok  nok  (%)    bsr\n"
        + "   1 4601   15   27    16k   15    5  25% |  n/a    0      0    0    0   0%    0.0\n"
        "   1 4602  n/a   10     8k   20    0   0% |  12.5   9   107k   40    0   0%   1.5k\n" * 2
    )
    assert values(read(text, "srsran", station="4601"), "dl_bler") == [0.25, 0.25]
    assert values(read(text, "srsran"), "rx_bytes_per_s") == [3000, 3000]


def test_older_oai_wording(read):
    report = (
        "UE ID 0 RNTI 4e5a (1/1) PH 0 dB PCMAX 0 dBm, average RSRP 0 (0 meas)\n"
        "UE 0: dlsch_rounds 11/0/0/0, dlsch_errors 0, pucch0_DTX 0, BLER 0.10000 MCS 9\n"
        "UE 0: ulsch_rounds {}/{}/0/0, ulsch_DTX 0, ulsch_errors 0\n"
        "UE 4e5a: MAC:    TX    {} RX    7 bytes\n"
    )
    _, sample = read(report.format(100, 5, 1000) + report.format(200, 25, 4000), "oai", interval_s=1)
    expected = {"rsrp_dbm": None, "dl_mcs": 9, "dl_bler": 0.1, "ul_bler": 0.2, "rx_bytes_per_s": 3000}
    assert {key: sample.get(key) for key in expected} == expected


@pytest.mark.parametrize(
    ("printed", "snr_db"), [("-3.-5", -3.5), ("0.-5", -0.5), ("-3.0", -3), ("12.5", 12.5)]
)
def test_oai_prints_a_sign_on_the_tenths_too(read, printed, snr_db):
    line = f"UE RNTI 4e5a in-sync PH 4 dB, average RSRP -99 (8 meas), average SINR {printed} (8 meas)\n"
    assert values(read(2 * line, "oai", interval_s=1), "snr_db") == [snr_db] * 2


def test_wrong_source_names_the_right_one(read):
    with pytest.raises(InputError, match="try --source iw-station"):
        read(station_dump(), "quectel")


def test_channel_numbers():
    assert [earfcn_hz(n) for n in (0, 6300, 38950, 66786, 30000)] == [2110e6, 806e6, 2330e6, 2145e6, None]
    assert [nr_arfcn_hz(n) for n in (368500, 632628, 2079167, 0)] == [1842.5e6, 3489.42e6, 28000.08e6, None]
