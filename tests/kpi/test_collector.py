import json
import socket
import threading
import time

import pytest
from gnuradio.phyguard.core.addresses import split_address
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.kpi.sources import collector
from gnuradio.phyguard.kpi.sources.collector import Collector
from gnuradio.phyguard.kpi.sources.equipment import probe
from gnuradio.phyguard.kpi.sources.udp import udp_socket
from kpi_support import free_udp_port, in_background, modem, repeating, station_dump, watching
from websockets.sync.server import serve

CELL, CSI = 'AT+QENG="servingcell"', 'AT+QNWCFG="nr5g_csi"'


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(collector, "_RETRY_S", 0.02)


@pytest.fixture
def saved(shared_data):
    return lambda name: (shared_data / "kpi" / name).read_bytes()


def replace(path, data):
    path.with_suffix(".new").write_bytes(data)
    path.with_suffix(".new").replace(path)


def saying(words):
    return lambda message: words in message


def test_modem_is_read_loses_its_cell_is_unplugged_and_comes_back(tmp_path, saved):
    port = tmp_path / "ttyUSB2"
    replies = {CELL: saved("quectel_qeng_sa.txt"), CSI: saved("quectel_nr5g_csi.txt")}
    with watching("quectel", str(port), interval_s=0.02) as until:
        assert until(active=True)["source"] == f"quectel:{port}"
        with modem(port, replies) as asked:
            until(active=False)
            sample = until(link_up=1, cqi=15)
            assert (sample["rsrp_dbm"], sample["snr_db"], sample["dl_mcs"]) == (-92, 18, 21)
            assert abs(sample["time"] - time.time()) < 600
            replies[CELL] = saved("quectel_qeng_search.txt")
            assert "rsrp_dbm" not in until(link_up=0)
            assert asked == {CELL, CSI}
        until(active=True)
        with modem(port, {CELL: saved("quectel_qeng_lte.txt")}):
            assert until(active=False)["kind"] == "kpi_source"
            assert until(rsrp_dbm=-100)["snr_db"] == 2


def test_garbled_modem_is_reported_and_is_no_lost_link(tmp_path, saved):
    replies = {CELL: b"\xff\xfe+QEN\x00\r\nOK\r\n"}
    with modem(tmp_path / "tty", replies), watching("quectel", str(tmp_path / "tty"), "", 0.02, 0.2) as until:
        until(active=True, message=saying("cannot read"))
        replies[CELL] = saved("quectel_qeng_nsa.txt")
        until(rsrp_dbm=-82)
        assert all(item.get("link_up") != 0 for item in until.passed)


@pytest.fixture
def iw(tmp_path, monkeypatch):
    """An ``iw`` that prints the file named after its subject, and fails without one."""
    (tmp_path / "iw").write_text(f'#!/bin/sh\n[ "$2" = wlan0 ] && cat "{tmp_path}/$3"\n')
    (tmp_path / "iw").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    return tmp_path


def test_wifi_link_that_drops_is_not_a_dead_collector(iw, saved):
    replace(iw / "station", saved("iw_station_ath9k.txt"))
    replace(iw / "survey", saved("iw_survey_mesh.txt"))
    with watching("iw-station", "wlan0", interval_s=0.02) as until:
        sample = until(snr_db=20, tx_retries_per_s=0)
        assert (sample["rssi_dbm"], sample["channel_hz"]) == (-63, 2472e6)
        replace(iw / "station", b"")
        until(link_up=0)
        assert not any("event" in item for item in until.passed)
        (iw / "station").unlink()
        until(active=True, message=saying("iw failed"))


def test_survey_gives_the_busy_share_between_two_dumps(iw, saved):
    text = saved("iw_survey_mesh.txt")
    replace(iw / "survey", text)
    with watching("iw-survey", "wlan0", interval_s=0.02) as until:
        assert "channel_busy" not in until(noise_dbm=-83)
        replace(iw / "survey", text.replace(b"844075", b"844175").replace(b"171250", b"171340"))
        until(channel_busy=0.9)


def test_mistyped_station_is_reported_and_is_no_lost_link(iw):
    replace(iw / "station", station_dump(signal="-50 dBm").encode())
    with watching("iw-station", "wlan0", "02:00:00:00:00:09") as until:
        until(active=True, message=saying("it has 02:00:00:00:00:01"))
        assert len(until.passed) == 1


def test_proc_wireless(tmp_path, saved):
    replace(tmp_path / "wireless", saved("proc_net_wireless_1.txt"))
    with watching("proc-wireless", str(tmp_path / "wireless"), interval_s=0.02) as until:
        assert "noise_dbm" not in until(rssi_dbm=-46)
        replace(tmp_path / "wireless", saved("proc_net_wireless_1.txt").split(b"wlp")[0])
        until(link_up=0)


def test_srsran_over_udp_silent_garbled_and_split(saved):
    address, report = ("127.0.0.1", free_udp_port()), saved("srsran_gnb_legacy.json")
    with (
        socket.socket(type=socket.SOCK_DGRAM) as gnb,
        watching("srsran", str(address[1]), timeout_s=0.2) as until,
    ):
        until(active=True, message=saying("nothing has arrived"))
        with repeating(
            lambda: [gnb.sendto(part, address) for part in (b'{"x\xff', report[:90], report[90:])]
        ):
            until(active=False)
            assert until(cqi=15)["ul_snr_db"] == pytest.approx(24.025097)
        with repeating(lambda: gnb.sendto(b'{"timestamp":1.0,"ue_list":[]}', address)):
            until(link_up=0)


def test_srsran_over_a_websocket_subscribes_again_and_uses_no_proxy(saved, monkeypatch):
    requests, report = [], saved("srsran_gnb_25_10_constructed.json").decode()

    def gnb(peer):
        requests.append(json.loads(peer.recv()))
        for message in ('{"cmd":"metrics_subscribe"}', '{"du":{}}', report):
            peer.send(message)
        peer.ping().wait(5)

    with serve(gnb, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port = server.socket.getsockname()[1]
        monkeypatch.setenv("ws_proxy", f"http://127.0.0.1:{port}")  # which would refuse to act as one
        monkeypatch.setenv("no_proxy", "")
        with watching("srsran", f"ws://127.0.0.1:{port}") as until:
            until(dl_mcs=27)
            until(active=True)
            until(active=False)
            until(dl_mcs=27)
            assert all(item.get("link_up") != 0 for item in until.passed)
    assert requests[:2] == [{"cmd": "metrics_subscribe"}] * 2


def test_srsran_console_is_followed_from_its_end(tmp_path, saved):
    text = saved("srsran_gnb_console.txt")
    (path := tmp_path / "gnb.txt").write_bytes(text)
    row = text.splitlines(keepends=True)[2].replace(b"|  15", b"|   7")
    with (
        path.open("ab", buffering=0) as file,
        watching("srsran", str(path)) as until,
        repeating(lambda: file.write(row)),
    ):
        assert until(link_up=1)["cqi"] == 7


def test_oai_file_that_is_not_rewritten_is_a_dead_collector(tmp_path, saved):
    (path := tmp_path / "nrMAC_stats.log").write_bytes(text := saved("oai_nrmac_newer.txt"))

    def gnb(content):
        def rewrite(stop):
            while not stop.wait(0.2):
                replace(path, content)

        return in_background(rewrite)

    with watching("oai", str(path), timeout_s=0.5) as until:
        until(active=True)
        assert len(until.passed) == 1
        with gnb(text):
            assert until(rsrp_dbm=-93)["dl_bler"] == 0.00159
        with gnb(text.replace(b"in-sync", b"out-of-sync")):
            assert "cqi" not in until(link_up=0)


def test_probe_tells_a_lost_link_from_a_dead_responder(monkeypatch):
    monkeypatch.setattr(probe, "TIMEOUT_S", 0.2)
    udp = udp_socket("127.0.0.1", 0, listen=True)
    with udp, watching("probe", f"127.0.0.1:{udp.getsockname()[1]}", interval_s=0.01) as until:
        with in_background(lambda stop: probe.respond(udp, stop)):
            assert 0 < until(packet_loss=0, jitter_ms=lambda ms: ms is not None)["rtt_ms"] < 1000
        assert "rtt_ms" not in until(packet_loss=1)  # the port is open, but nothing comes back
        udp.close()
        until(active=True, message=saying("phyguard kpi --echo"))


def test_probe_that_was_never_answered_is_no_evidence(monkeypatch):
    monkeypatch.setattr(probe, "TIMEOUT_S", 0.02)
    with (
        udp_socket("127.0.0.1", 0, listen=True) as udp,
        watching("probe", str(udp.getsockname()[1]), "", 0.01, 0.2) as until,
    ):
        until(active=True)
        assert len(until.passed) == 1


def test_probe_statistics():
    books = probe.ProbeStatistics(memory=4)
    for number in range(4):
        books.sent(number, 0.0)
    assert books.echoed(0, 0.010) == {"rtt_ms": 10, "jitter_ms": None, "packet_loss": 0}
    assert books.echoed(2, 0.026)["jitter_ms"] == 16
    assert books.echoed(2, 0.030) is None
    assert books.echoed(1, 0.058)["jitter_ms"] == 17
    assert books.expired(0.9) is None
    assert books.expired(1.1) == {"packet_loss": 0.25}
    for number in range(4, 9):
        books.sent(number, 2.0)
    assert books.echoed(8, 2.01)["packet_loss"] == 0.75  # 3, and now 4 and 5, without waiting for them


def test_responder_answers_only_probes():
    with (
        udp_socket("127.0.0.1", 0, listen=True) as udp,
        in_background(lambda stop: probe.respond(udp, stop)),
        udp_socket(*udp.getsockname(), listen=False) as client,
    ):
        for packet in (b"hello", b"PGe1" + b"a" * 16, b"PGp1" + b"b" * 16):
            client.send(packet)
        assert client.recv(100) == b"PGe1" + b"b" * 16


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("", ("127.0.0.1", 9)),
        ("70", ("127.0.0.1", 70)),
        ("udp://:70", ("127.0.0.1", 70)),
        ("[::1]", ("::1", 9)),
    ],
)
def test_addresses_default_to_loopback(address, expected):
    assert split_address(address, 9) == expected


@pytest.mark.parametrize("source", [("wifi",), ("probe",), ("probe", "127.0.0.1:x"), ("srsran", "http://x")])
def test_bad_source_is_an_error_at_once(source):
    with pytest.raises(InputError):
        Collector(*source)
