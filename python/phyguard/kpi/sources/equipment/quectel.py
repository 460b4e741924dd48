"""Asks a Quectel RM5xx modem, and reads its replies to ``AT+QENG``, ``AT+QNWCFG``, ``AT+QRSRP`` and ``AT+QSINR``."""

import re
import select
import time
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

from ...limits import is_possible
from ..dumps import IDLE_S, Connection, Dump, Garbled, Reading, as_text, latest, stamped_lines, to_number
from ..polling import REPLY_S, poll_times, the_only
from .channels import earfcn_hz, nr_arfcn_hz

_REPLY = re.compile(r"\+(QENG|QNWCFG|QRSRP|QRSRQ|QSINR):\s*(.*)")
_PER_ANTENNA = {"QRSRP": "rsrp_dbm", "QRSRQ": "rsrq_db", "QSINR": "snr_db"}
_STATES = {"SEARCH": 0, "LIMSRV": 0, "NOCONN": 1, "CONNECT": 1}  # NOCONN is registered and idle

ReplyRound = dict[tuple[str, str], Reading]
"""One round of questions: what each command said of ``LTE``, ``NR`` or (empty) the link as a whole."""


def parse(chunks: Iterable[str]) -> Iterator[Dump]:
    """Yield a dump for each round of replies."""
    return (Dump(time_s, [reading]) for time_s, parts in _rounds(chunks) if (reading := _merge(parts)))


def _rounds(chunks: Iterable[str]) -> Iterator[tuple[float | None, ReplyRound]]:
    """A round ends where a reply comes again."""
    current: ReplyRound = {}
    began_s = None
    for time_s, line in stamped_lines(chunks):
        if match := _REPLY.search(line):
            fields = [field.strip() for field in re.sub(r'_csi"(?=\d)', '_csi",', match[2]).split(",")]
            parts = _parts(match[1], [field.strip('"“”') for field in fields])
            if not current or current.keys() & parts.keys():
                yield began_s, current
                began_s, current = time_s, {}
            current.update(parts)
    yield began_s, current


def _parts(command: str, fields: list[str]) -> ReplyRound:
    if command in _PER_ANTENNA:
        kpi, radio = _PER_ANTENNA[command], "NR" if fields[-1].startswith("NR") else "LTE"
        antennas = [value for value in map(to_number, fields) if is_possible(kpi, value)]
        return {(command, radio): {kpi: antennas[0] if antennas else None}} if len(fields) >= 4 else {}
    if command == "QNWCFG":
        if fields[0] not in ("nr5g_csi", "lte_csi") or len(fields) < 5:
            return {}
        mcs, rank, cqi = map(to_number, fields[1:4])
        report = {"dl_mcs": mcs, "cqi": cqi, "rank": rank} if mcs or rank or cqi else {}  # zeros: no report
        return {(command, "NR" if fields[0] == "nr5g_csi" else "LTE"): report}
    parts: ReplyRound = {}
    if fields[0] == "servingcell" and len(fields) > 1 and fields[1] in _STATES:
        parts[command, ""] = {"link_up": _STATES[fields[1]], "state": fields[1]}
        fields = fields[2:] or [""]
    value = [None if (number := to_number(field)) == -32768 else number for field in fields]
    if fields[0] == "LTE" and len(fields) >= 16:
        parts[command, "LTE"] = {
            "rat": "LTE",
            "channel_hz": earfcn_hz(value[6]),
            "band": value[7],
            "rsrp_dbm": value[11],
            "rsrq_db": value[12],
            "rssi_dbm": value[13],
            "snr_db": None if value[14] is None else 2 * value[14] - 20,
            "cqi": value[15] or None,
        }
    elif fields[0] == "NR5G-SA" and len(fields) >= 14:
        names = ("rsrp_dbm", "rsrq_db", "snr_db")
        parts[command, "NR"] = {"rat": fields[0], "channel_hz": nr_arfcn_hz(value[7]), "band": value[8]}
        parts[command, "NR"] |= dict(zip(names, value[10:], strict=False))
    elif fields[0] == "NR5G-NSA" and len(fields) >= 9:
        names = ("rsrp_dbm", "snr_db", "rsrq_db")
        parts[command, "NR"] = {"rat": fields[0], "channel_hz": nr_arfcn_hz(value[7]), "band": value[8]}
        parts[command, "NR"] |= dict(zip(names, value[4:], strict=False))
    return parts


def _merge(parts: ReplyRound) -> Reading:
    """The KPIs are those of NR where it is measured; those of its LTE anchor then start with ``lte_``."""
    radios: dict[str, Reading] = {"": {}, "LTE": {}, "NR": {}}
    for (_, radio), part in sorted(parts.items(), key=lambda item: item[0][0] != "QENG"):
        radios[radio] = {key: value for key, value in part.items() if value is not None} | radios[radio]
    if not any(is_possible(kpi, radios["NR"].get(kpi)) for kpi in ("rsrp_dbm", "rsrq_db", "snr_db", "cqi")):
        return radios[""] | (radios["LTE"] or radios["NR"])
    return radios[""] | radios["NR"] | {f"lte_{key}": v for key, v in radios["LTE"].items() if key != "rat"}


def connect(port: str, interval_s: float) -> Connection:
    """Only asks: it sends no command that changes a setting of the modem."""
    import serial

    found = [str(path) for path in Path("/dev/serial/by-id").glob("*Quectel*-if02*")] if not port else []
    port = port or the_only("Quectel AT port", found, "/dev/ttyUSB2")
    with serial.Serial(port, 115200, timeout=0, write_timeout=REPLY_S, exclusive=True) as modem:
        for wait_s in poll_times(interval_s):
            yield wait_s
            if wait_s:
                continue
            reply = yield from _ask(modem, 'AT+QENG="servingcell"')
            dump = latest(parse([reply]))
            if dump and (rat := dump.readings[0].get("rat")):
                reply += yield from _ask(modem, f'AT+QNWCFG="{"lte" if rat == "LTE" else "nr5g"}_csi"')
                dump = latest(parse([reply]))
            if reply:
                yield dump or Garbled(reply)


def _ask(modem: Any, command: str) -> Generator[float, None, str]:
    """Return the reply's whole lines, which end with OK or ERROR unless the modem is late."""
    modem.read(1 << 16)  # a late reply, or a notice that nobody asked for
    modem.write(f"{command}\r".encode())
    reply, deadline_s = b"", time.monotonic() + REPLY_S
    while not re.search(rb"(\bOK|ERROR[^\r\n]*)\r?\n", reply[-4096:]) and time.monotonic() < deadline_s:
        yield IDLE_S
        if select.select([modem], [], [], IDLE_S)[0]:
            reply = reply[-65536:] + modem.read(4096)
    return as_text(reply[: reply.rfind(b"\n") + 1] or reply[:20])
