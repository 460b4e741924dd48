"""Live connections to equipment that is asked, or whose file is read."""

import os
import re
import select
import shutil
import subprocess
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from ...core.errors import InputError
from ...core.files import read_at_most
from . import oai, quectel, wifi
from .dumps import IDLE_S, Connection, Dump, Garbled, as_text, latest

_REPLY_S = 1.0
MOST_FILE_BYTES = 4 << 20


def _turns(interval_s: float) -> Iterator[float]:
    """Yield zero at once and then every ``interval_s``, and between those the length of each sleep."""
    due_s = time.monotonic()
    while True:
        if (now_s := time.monotonic()) >= due_s:
            due_s = max(due_s + interval_s, now_s)
            yield 0
        else:
            yield (wait_s := min(IDLE_S, due_s - now_s))
            time.sleep(wait_s)


def _read(path: Path) -> str:
    return as_text(
        read_at_most(path, MOST_FILE_BYTES, "a live source", "give the file of current statistics")
    )


def _only(what: str, found: list[str], example: str) -> str:
    if len(found) != 1:
        raise InputError(f"there is {'more than one' if found else 'no'} {what}: name one, such as {example}")
    return found[0]


def _iw(interface: str, subject: str) -> str:
    program = shutil.which("iw", path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
    if not program:
        raise InputError("the iw program is not installed: apt install iw")
    if not interface:
        found = [path.parent.name for path in Path("/sys/class/net").glob("*/phy80211")]
        interface = _only("Wi-Fi interface", found, "wlan0")
    command = [program, "dev", interface, subject, "dump"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=2, check=False)
    except subprocess.TimeoutExpired:
        raise InputError("iw does not answer") from None
    if done.returncode:
        raise InputError(f"iw failed: {as_text(done.stderr or done.stdout)[:200]}")
    return as_text(done.stdout)


def iw_station(interface: str, interval_s: float) -> Connection:
    survey, survey_s = "", -1.0
    for wait_s in _turns(interval_s):
        yield wait_s
        if wait_s:
            continue
        text = _iw(interface, "station")
        yield latest(wifi.parse_station([text, "\n", survey])) or (Garbled(text) if text.strip() else Dump())
        if time.monotonic() - survey_s >= 1:  # for the noise, and so the SNR, and for the channel
            survey_s = time.monotonic()
            yield _REPLY_S
            try:
                survey = _iw(interface, "survey")
            except InputError:  # many drivers keep no survey
                survey = ""


def iw_survey(interface: str, interval_s: float) -> Connection:
    for wait_s in _turns(interval_s):
        yield wait_s
        if wait_s:
            continue
        text = _iw(interface, "survey")
        if not (dump := latest(wifi.parse_survey([text]))):
            raise InputError(
                "the survey has no channel in use: the interface is down, or its driver keeps none"
            )
        yield dump


def proc_wireless(path: Path, interval_s: float) -> Connection:
    for wait_s in _turns(interval_s):
        yield wait_s
        if wait_s:
            continue
        text = _read(path)
        yield latest(wifi.parse_proc([text])) or Garbled(text)


def quectel_modem(port: str, interval_s: float) -> Connection:
    """Only asks: it sends no command that changes a setting of the modem."""
    import serial

    found = [str(path) for path in Path("/dev/serial/by-id").glob("*Quectel*-if02*")] if not port else []
    port = port or _only("Quectel AT port", found, "/dev/ttyUSB2")
    with serial.Serial(port, 115200, timeout=0, write_timeout=_REPLY_S, exclusive=True) as modem:
        for wait_s in _turns(interval_s):
            yield wait_s
            if wait_s:
                continue
            reply = yield from _ask(modem, 'AT+QENG="servingcell"')
            dump = latest(quectel.parse([reply]))
            if dump and (rat := dump.readings[0].get("rat")):
                reply += yield from _ask(modem, f'AT+QNWCFG="{"lte" if rat == "LTE" else "nr5g"}_csi"')
                dump = latest(quectel.parse([reply]))
            if reply:
                yield dump or Garbled(reply)


def _ask(modem: Any, command: str) -> Generator[float, None, str]:
    """Return the reply's whole lines, which end with OK or ERROR unless the modem is late."""
    modem.read(1 << 16)  # a late reply, or a notice that nobody asked for
    modem.write(f"{command}\r".encode())
    reply, deadline_s = b"", time.monotonic() + _REPLY_S
    while not re.search(rb"(\bOK|ERROR[^\r\n]*)\r?\n", reply[-4096:]) and time.monotonic() < deadline_s:
        yield IDLE_S
        if select.select([modem], [], [], IDLE_S)[0]:
            reply = reply[-65536:] + modem.read(4096)
    return as_text(reply[: reply.rfind(b"\n") + 1] or reply[:20])


def oai_file(path: Path) -> Connection:
    """The gNB rewrites the file every second. One that is not rewritten was left by a gNB that has gone."""
    taken = seen = path.stat().st_mtime_ns
    while True:
        yield IDLE_S
        time.sleep(IDLE_S)
        text, before, seen = _read(path), seen, path.stat().st_mtime_ns
        if seen == taken or seen != before:  # old, or perhaps half written
            continue
        taken = seen
        # Without UEs, the file is empty or has only the scheduler's timings.
        idle = not text.strip() or re.search(r"\d us;|scheduling|scheduler", text)
        yield latest(oai.parse([text])) or (Dump() if idle else Garbled(text))
