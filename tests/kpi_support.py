"""Stand-ins for KPI equipment, and a way to watch a live source."""

import json
import math
import multiprocessing
import os
import pty
import queue
import select
import socket
import threading
import time
import tty
from contextlib import contextmanager

from gnuradio.phyguard.kpi.sources.collector import Collector

PATIENCE_S = 60


def station_dump(mac="02:00:00:00:00:01", **fields):
    lines = (f"\t{name.replace('_', ' ')}:\t{value}\n" for name, value in fields.items())
    return f"Station {mac} (on wlan0)\n" + "".join(lines)


def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        return udp.getsockname()[1]


@contextmanager
def in_background(function):
    """Run ``function(stop)`` for the length of the block."""
    stop = threading.Event()
    thread = threading.Thread(target=function, args=(stop,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(PATIENCE_S)
        assert not thread.is_alive()


def repeating(action):
    def repeat(stop):
        while not stop.wait(0.02):
            action()

    return in_background(repeat)


@contextmanager
def watching(*source, **options):
    """Yield ``until(**fields)``, which returns the next sample or health message that has those values."""
    heard = queue.Queue()

    def until(**fields):
        while True:
            item = heard.get(timeout=PATIENCE_S)
            until.passed.append(item)
            if all(
                want(item[k]) if callable(want) and k in item else item.get(k) == want
                for k, want in fields.items()
            ):
                return item

    until.passed = []
    with in_background(lambda stop: Collector(*source, **options).run(stop, heard.put, heard.put)):
        yield until


@contextmanager
def modem(link, replies):
    """Plug in a modem at the path ``link``. It echoes, and answers from ``replies``; yield what it was asked."""
    master, slave = pty.openpty()
    tty.setraw(slave)
    link.symlink_to(os.ttyname(slave))
    asked = set()

    def answer(stop):
        while not stop.is_set():
            if select.select([master], [], [], 0.02)[0]:
                command = os.read(master, 200)
                asked.add(command.decode().strip())
                os.write(master, command + replies.get(command.decode().strip(), b"\r\nERROR\r\n"))

    try:
        with in_background(answer):
            yield asked
    finally:
        link.unlink()
        os.close(master)
        os.close(slave)


def srsran_report(ues=1, **changes):
    ue = {
        "pci": 1,
        "cqi": 15,
        "ri": 1,
        "dl_mcs": 27,
        "dl_brate": 3e5,
        "dl_nof_ok": 350,
        "dl_nof_nok": 0,
        "dl_bs": 0,
    }
    ue |= {"pusch_snr_db": 24.5, "ul_mcs": 26, "ul_brate": 1e7, "ul_nof_ok": 430, "ul_nof_nok": 0, "bsr": 0}
    listed = [{"ue_container": ue | {"rnti": 17921 + n} | changes} for n in range(ues)]
    return {"timestamp": 1700671417.005, "ue_list": listed}


def _send_reports(port, per_s, ues):
    report, start_s, sent = json.dumps(srsran_report(ues)).encode(), time.monotonic(), 0
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        while multiprocessing.parent_process().is_alive():
            for _ in range(due := min(1000, math.ceil((time.monotonic() - start_s) * per_s) - sent)):
                udp.sendto(report, ("127.0.0.1", port))
            sent += due
            time.sleep(max(0.0005, start_s + sent / per_s - time.monotonic()))


@contextmanager
def gnb(port, per_s, ues=1):
    """Meanwhile send an srsRAN gNB's reports to this port on loopback, from a process of its own."""
    sender = multiprocessing.Process(target=_send_reports, args=(port, per_s, ues), daemon=True)
    sender.start()
    try:
        yield
    finally:
        sender.terminate()
        sender.join()
