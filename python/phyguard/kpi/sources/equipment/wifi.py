"""Reads Linux Wi-Fi statistics: ``iw station dump``, ``iw survey dump`` and /proc/net/wireless."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from ....core.errors import InputError
from ...limits import is_possible
from ..dumps import (
    NUMBER,
    Connection,
    Dump,
    Garbled,
    Reading,
    add_reading,
    as_text,
    finished,
    is_new,
    latest,
    stamped_lines,
    to_number,
    with_first,
)
from ..polling import REPLY_S, poll_times, read_statistics, the_only

_STATION_FIELDS = {
    "signal": "rssi_dbm",
    "signal avg": "rssi_avg_dbm",
    "tx bitrate": "tx_bitrate_mbps",
    "rx bitrate": "rx_bitrate_mbps",
    "tx packets": "tx_packets",
    "tx retries": "tx_retries",
    "tx failed": "tx_failed",
    "tx bytes": "tx_bytes",
    "rx packets": "rx_packets",
    "rx drop misc": "rx_dropped",
    "rx bytes": "rx_bytes",
    "beacon loss": "beacons_lost",
    "inactive time": "inactive_ms",
    "connected time": "connected_s",
    "current time": "current_ms",
}
_SURVEY_FIELDS = {
    "frequency": "channel_mhz",
    "noise": "noise_dbm",
    "channel active time": "channel_active_ms",
    "channel busy time": "channel_busy_ms",
    "channel receive time": "channel_rx_ms",
    "channel transmit time": "channel_tx_ms",
}
_STATION = re.compile(r"Station\s+((?:\w\w:){5}\w\w)")
_SURVEY = re.compile(r"Survey data from\s+(\S+)")
_FIELD = re.compile(rf"([a-z ]+):\s*{NUMBER}")


def _take_field(line: str, fields: dict[str, str], reading: Reading) -> None:
    match = _FIELD.match(line)
    if match and match[1] in fields:
        reading[fields[match[1]]] = to_number(match[2])


def parse_station(chunks: Iterable[str]) -> Iterator[Dump]:
    """Read ``iw dev X station dump``. A survey that follows a dump adds the noise and the channel."""
    dumps: list[Dump] = []
    reading: Reading = {}
    survey: Reading = {}
    first, chunks = with_first(chunks)
    stamps_stand_alone, found = not re.search(r"\S[ \t]+Station\s", first), False
    for time_s, line in stamped_lines(chunks):
        if station := _STATION.search(line):
            reading = add_reading(dumps, time_s, {"station": station[1].lower(), "link_up": 1})
            found = True
            yield from (part for dump in finished(dumps) for part in _by_own_time(dump))
        elif _SURVEY.search(line):
            reading, survey = {}, {}
        elif not line and stamps_stand_alone and is_new(dumps, time_s):
            dumps.append(Dump(time_s))  # a stamp with nothing after it: no station was connected
        elif reading:
            _take_field(line, _STATION_FIELDS, reading)
        elif dumps and (survey or "[in use]" in line):
            _take_field(line, _SURVEY_FIELDS, survey)
            taken = {key: survey[key] for key in ("channel_mhz", "noise_dbm") if key in survey}
            for each in dumps[-1].readings if line.startswith(("frequency", "noise")) else ():
                each |= taken
    if found:  # the loop that saved the dumps may have been stopped after its last stamp
        yield from (
            part for dump in (dumps if dumps[-1].readings else dumps[:-1]) for part in _by_own_time(dump)
        )


def _by_own_time(dump: Dump) -> list[Dump]:
    """Finish a dump's readings. Newer ``iw`` prints the time, which also tells where one dump ends."""
    parts: list[Dump] = []
    for reading in dump.readings:
        current_ms, average = reading.pop("current_ms", None), reading.pop("rssi_avg_dbm", None)
        if not is_possible("rssi_dbm", reading.get("rssi_dbm")):
            reading["rssi_dbm"] = average
        _add_channel_and_snr(reading)
        add_reading(parts, current_ms / 1e3 if current_ms and dump.time_s is None else dump.time_s, reading)
    return parts or [dump]


def parse_survey(chunks: Iterable[str]) -> Iterator[Dump]:
    """Read ``iw dev X survey dump``: the channel in use, of each dump."""
    dumps: list[Dump] = []
    for time_s, reading in _channels(chunks):
        if "station" in reading:
            if reading.get("channel_active_ms") and reading.get("channel_busy_ms") is not None:
                reading["channel_busy_overall"] = reading["channel_busy_ms"] / reading["channel_active_ms"]
            _add_channel_and_snr(add_reading(dumps, time_s, reading))
            yield from finished(dumps)
    yield from dumps


def _channels(chunks: Iterable[str]) -> Iterator[tuple[float | None, Reading]]:
    """Yield each channel of a survey. Those in use have a ``station``, which is the interface."""
    reading: Reading = {}
    began_s, interface = None, ""
    for time_s, line in stamped_lines(chunks):
        if header := _SURVEY.search(line):
            yield began_s, reading
            began_s, interface, reading = time_s, header[1], {}
        elif interface:
            _take_field(line, _SURVEY_FIELDS, reading)
            if "[in use]" in line:
                reading.update(station=interface, interface=interface)
    yield began_s, reading


def parse_proc(chunks: Iterable[str]) -> Iterator[Dump]:
    """Read /proc/net/wireless, which leaves out an interface that has no link or gives it zeros."""
    dumps: list[Dump] = []
    for time_s, line in stamped_lines(chunks):
        if line.startswith("Inter-"):
            dumps.append(Dump(time_s))
        elif row := re.fullmatch(r"(\S+):\s+[0-9a-f]{4}((?:\s+-?\d+\.?){9})", line):
            quality, level, noise, _, _, _, failed, dropped, beacons = map(to_number, row[2].split())
            reading: Reading = {
                "station": row[1],
                "interface": row[1],
                "link_up": int(bool(quality) or level not in (0, -256)),
            }
            if reading["link_up"]:
                reading |= {"rssi_dbm": level, "noise_dbm": noise, "link_quality": quality}
                reading |= {"tx_failed": failed, "rx_dropped": dropped, "beacons_lost": beacons}
            _add_channel_and_snr(add_reading(dumps, time_s, reading))
        yield from finished(dumps)
    yield from dumps


def _add_channel_and_snr(reading: Reading) -> None:
    if megahertz := reading.pop("channel_mhz", None):
        reading["channel_hz"] = megahertz * 1e6
    if all(is_possible(kpi, reading.get(kpi)) for kpi in ("rssi_dbm", "noise_dbm")):
        reading["snr_db"] = reading["rssi_dbm"] - reading["noise_dbm"]


def _iw(interface: str, subject: str) -> str:
    program = shutil.which("iw", path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
    if not program:
        raise InputError("the iw program is not installed: apt install iw")
    if not interface:
        found = [path.parent.name for path in Path("/sys/class/net").glob("*/phy80211")]
        interface = the_only("Wi-Fi interface", found, "wlan0")
    command = [program, "dev", interface, subject, "dump"]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=2, check=False)
    except subprocess.TimeoutExpired:
        raise InputError("iw does not answer") from None
    if done.returncode:
        raise InputError(f"iw failed: {as_text(done.stderr or done.stdout)[:200]}")
    return as_text(done.stdout)


def connect_station(interface: str, interval_s: float) -> Connection:
    survey, survey_s = "", -1.0
    for wait_s in poll_times(interval_s):
        yield wait_s
        if wait_s:
            continue
        text = _iw(interface, "station")
        yield latest(parse_station([text, "\n", survey])) or (Garbled(text) if text.strip() else Dump())
        if time.monotonic() - survey_s >= 1:  # for the noise, and so the SNR, and for the channel
            survey_s = time.monotonic()
            yield REPLY_S
            try:
                survey = _iw(interface, "survey")
            except InputError:  # many drivers keep no survey
                survey = ""


def connect_survey(interface: str, interval_s: float) -> Connection:
    for wait_s in poll_times(interval_s):
        yield wait_s
        if wait_s:
            continue
        text = _iw(interface, "survey")
        if not (dump := latest(parse_survey([text]))):
            raise InputError(
                "the survey has no channel in use: the interface is down, or its driver keeps none"
            )
        yield dump


def connect_proc(address: str, interval_s: float) -> Connection:
    path = Path(address if "/" in address else "/proc/net/wireless")
    for wait_s in poll_times(interval_s):
        yield wait_s
        if wait_s:
            continue
        text = read_statistics(path)
        yield latest(parse_proc([text])) or Garbled(text)
