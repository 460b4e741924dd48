"""Floods and steps of the host's clock, on live KPI sources."""

import json
import select
import socket
import threading
import time
from contextlib import suppress

import pytest
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.kpi.sources import collector, flood
from gnuradio.phyguard.kpi.sources.collector import Collector
from gnuradio.phyguard.kpi.sources.equipment import probe
from gnuradio.phyguard.kpi.sources.udp import DatagramReader, udp_socket
from kpi_support import free_udp_port, in_background, repeating, srsran_report, station_dump, watching
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

REPORT = json.dumps(srsran_report()).encode()


@pytest.fixture(autouse=True)
def quick_to_flood(monkeypatch):
    """A low limit makes a flood of what even a busy machine can send."""
    monkeypatch.setattr(flood.RateLimit.__init__, "__defaults__", (100,))
    monkeypatch.setattr(collector, "_CALM_S", 0.2)


@pytest.fixture
def step_clock(monkeypatch):
    real = time.time
    return lambda step_s: monkeypatch.setattr(time, "time", lambda: real() + step_s)


def test_a_udp_flood_is_thinned_counted_and_shown():
    address, sent = ("127.0.0.1", free_udp_port()), []

    def read():
        return sum(item.get("cqi") == 15 for item in until.passed)

    def burst():
        sent.extend(gnb.sendto(REPORT, address) for _ in range(3000))  # more than the socket holds

    with socket.socket(type=socket.SOCK_DGRAM) as gnb, watching("srsran", str(address[1])) as until:
        with repeating(lambda: gnb.sendto(json.dumps(srsran_report(cqi=1)).encode(), address)):
            until(cqi=1)
        burst()
        assert until(kind="kpi_flood", active=True)["skipped"] > 0
        with repeating(lambda: gnb.sendto(json.dumps(srsran_report(cqi=2)).encode(), address)):
            calm = until(active=False, skipped=lambda skipped: read() + skipped >= len(sent))
    assert read() < 1500 and read() + calm["skipped"] < len(sent) + 500


def test_a_websocket_flood_is_left_behind_by_subscribing_afresh():
    visits = []

    def gnb(peer):
        visits.append(peer.recv())
        with suppress(ConnectionClosed):
            while len(visits) == 1:
                peer.send(REPORT)
            peer.send(json.dumps(srsran_report(cqi=3)))
            peer.recv()

    with serve(gnb, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with watching("srsran", f"ws://127.0.0.1:{server.socket.getsockname()[1]}", timeout_s=60) as until:
            until(kind="kpi_flood", active=True)
            until(cqi=3)


def test_a_console_that_floods_is_read_from_its_end(tmp_path):
    row = b"   1 4601 |  %2d 1  27  39k  35 0 0%% 0 | 24.0 -20 1 26 12M 43 0 0%% 0 0us 20\n"
    (path := tmp_path / "gnb.txt").touch()
    with path.open("ab", buffering=0) as file, watching("srsran", str(path), timeout_s=60) as until:
        with repeating(lambda: file.write(row % 15)):
            until(cqi=15)
        file.write(b"x" * 3_000_000 + b"\n" + row % 9 * 20_000 + row % 7)
        until(kind="kpi_flood", active=True)
        until(cqi=7)


def test_a_costly_source_rests_so_as_to_keep_to_its_share_of_a_core(tmp_path):
    rows = "".join(f"w{n}: 0000 64. -46. -90 0 0 0 0 0 0\n" for n in range(2000))
    (tmp_path / "wireless").write_text(rows)
    stop, start_s, cpu_s = threading.Event(), time.monotonic(), time.thread_time()

    def on_sample(sample):
        assert sample["stations"] == 2000
        if time.thread_time() - cpu_s > 0.4:
            stop.set()

    Collector("proc-wireless", str(tmp_path / "wireless"), interval_s=0.001).run(stop, on_sample)
    assert time.monotonic() - start_s > 0.8  # a busy machine only makes it longer


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("".join(f"w{n}: 0000 64. -46. -90 0 0 0 0 0 0\n" for n in range(5000)), "more than 4,096 stations"),
        ("x" * 5_000_000, "larger than 4.19 MB"),
    ],
    ids=["stations", "size"],
)
def test_a_report_past_a_limit_is_a_health_message(tmp_path, text, cause):
    (tmp_path / "wireless").write_text(text)
    with watching("proc-wireless", str(tmp_path / "wireless")) as until:
        assert cause in until(active=True)["message"]


@pytest.mark.parametrize("interval_s", [1e-9, 1e300, float("nan"), -1])
def test_an_absurd_interval_is_refused(interval_s):
    with pytest.raises(InputError, match="interval must be from"):
        Collector("probe", "127.0.0.1", interval_s=interval_s)


def test_a_datagram_that_waited_has_the_time_of_its_arrival_whatever_the_clock_does(monkeypatch):
    with udp_socket("127.0.0.1", 0, True) as listener, udp_socket(*listener.getsockname(), False) as gnb:
        reader, real = DatagramReader(listener), time.clock_gettime
        for step_s, age_s in ((1.0, 1.0), (3600, 0), (-3600, 0)):
            monkeypatch.setattr(time, "clock_gettime", lambda clock, step_s=step_s: real(clock) + step_s)
            before_s = time.monotonic()
            gnb.send(b"x")
            select.select([listener], [], [], 60)
            [(_, arrived_s)], _ = reader.take()
            assert before_s - 0.5 <= arrived_s + age_s <= time.monotonic() + 0.01


@pytest.mark.parametrize("step_s", [-86400, 86400])
def test_a_clock_step_moves_the_stamps_but_no_rate_or_round_trip(tmp_path, step_clock, step_s):
    def count():
        text = f"wlan0: 0000 64. -46. -90 0 0 0 {round(1000 * time.monotonic())} 0 0\n"
        (tmp_path / "new").write_text(text)
        (tmp_path / "new").replace(tmp_path / "wireless")

    count()
    with (
        udp_socket("127.0.0.1", 0, listen=True) as udp,
        in_background(lambda stop: probe.respond(udp, stop)),
        repeating(count),
        watching("probe", str(udp.getsockname()[1]), "", 0.01, 60) as echoes,
        watching("proc-wireless", str(tmp_path / "wireless"), "", 0.1, 60) as counters,
    ):
        before_s = echoes(rtt_ms=lambda ms: ms > 0)["time"]
        counters(link_up=1)
        step_clock(step_s)
        for until in (echoes, counters):
            until(time=lambda time_s: abs(time_s - before_s - step_s) < 600)
        echoes(packet_loss=0)
    assert not any("event" in item for item in echoes.passed + counters.passed)
    assert all(0 < item.get("rtt_ms", 1) < 60_000 for item in echoes.passed)
    rate = counters.passed[-1]["tx_failed_per_s"]
    assert rate == 0 or rate > 5  # over a day it would be 0.001, and backwards there would be none


@pytest.mark.parametrize("step_s", [-3600, 3600])
def test_a_clock_step_in_saved_output_spoils_no_rate(cli, tmp_path, step_s):
    dumps = [
        f"{1747906400 + n + step_s * (n > 1)}\n"
        + station_dump(tx_packets=50 * n, connected_time=f"{n} seconds")
        for n in range(4)
    ]
    (tmp_path / "dump").write_text("".join(dumps))
    records = cli("kpi", tmp_path / "dump", "--source", "iw-station", "--json").records
    assert [record.get("tx_packets_per_s") for record in records] == [None, 50, 50, 50]
