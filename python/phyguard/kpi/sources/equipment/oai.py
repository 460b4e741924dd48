"""Reads the MAC statistics of an OpenAirInterface gNB, from nrMAC_stats.log or its console."""

import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..dumps import (
    IDLE_S,
    NUMBER,
    Connection,
    Dump,
    Garbled,
    Reading,
    add_reading,
    finished,
    is_new,
    latest,
    numbers_in,
    stamped_lines,
)
from ..polling import file_at, read_statistics

_UE = re.compile(r"UE (?:ID \d+ )?RNTI (?:0x)?([0-9a-fA-F]{1,4})\b")
_DETAIL = re.compile(r"UE ([0-9a-fA-F]+): ")
_NEGATIVE_TENTHS = re.compile(r"(?<= )-?(\d+)\.-(\d)")
"""OAI prints tenths as a quotient and a remainder, each with its sign: -3.5 is ``-3.-5``, and -0.5 is ``0.-5``."""
_MCS = r"MCS (?:\(\d+\) )?(\d+)"
# Wording varies by release, so each value is sought by itself, in the lines that hold the key word.
_PATTERNS = {
    "PH": {
        "rsrp_dbm": rf"RSRP {NUMBER}(?![\d.]| \(0 meas)",
        "snr_db": rf"SINR {NUMBER}(?![\d.]| \(0 meas)",
        "power_headroom_db": rf"PH {NUMBER}",
    },
    "CQI": {"cqi": r"CQI (\d+)"},
    "dlsch_rounds": {
        "dl_bler": rf"BLER {NUMBER}",
        "dl_mcs": _MCS,
        "dl_blocks": r"dlsch_rounds (\d+)",
        "dl_blocks_resent": r"dlsch_rounds \d+/(\d+)",
        "dl_mbps": rf"goodput\s+{NUMBER} Mbps",
    },
    "ulsch_rounds": {
        "ul_bler": rf"BLER {NUMBER}",
        "ul_mcs": _MCS,
        "ul_snr_db": rf"SNR {NUMBER}",
        "ul_blocks": r"ulsch_rounds (\d+)",
        "ul_blocks_resent": r"ulsch_rounds \d+/(\d+)",
        "ul_mbps": rf"goodput\s+{NUMBER} Mbps",
    },
    "goodput DL": {"dl_mbps": rf"DL\s+{NUMBER}", "ul_mbps": rf"UL\s+{NUMBER}"},
    "MAC:": {
        "rx_bytes": r"MAC:\s+TX\s+(\d+)",
        "tx_bytes": r"MAC:\s+TX\s+\d+\s+RX\s+(\d+)",
    },  # as the UE sees it
    "_total_bytes": {"rx_bytes": r"dlsch_total_bytes (\d+)", "tx_bytes": r"total_bytes_received (\d+)"},
}


def parse(chunks: Iterable[str]) -> Iterator[Dump]:
    """Yield a dump for each report. A report without UEs, or a UE out of sync, has no link."""
    dumps: list[Dump] = []
    reading: Reading = {}
    for time_s, line in stamped_lines(chunks):
        yield from map(_with_rates, finished(dumps))
        if "Frame.Slot" in line:
            if not dumps or dumps[-1].readings or is_new(dumps, time_s) or time_s is None:
                dumps.append(Dump(time_s))
            reading = {}
            continue
        if (header := _UE.search(line)) and re.search(r"sync|PH -?\d", line):
            ue = {"station": header[1].lower().zfill(4), "link_up": int("out-of-sync" not in line)}
            reading = add_reading(dumps, time_s, ue)
        elif not _DETAIL.search(line):
            continue
        if reading.get("link_up"):  # a UE that is out of sync keeps its last values, which are stale
            line = _NEGATIVE_TENTHS.sub(r"-\1.\2", line) if ".-" in line else line
            for word, patterns in _PATTERNS.items():
                reading |= numbers_in(line, patterns) if word in line else {}
    yield from map(_with_rates, dumps)


def _with_rates(dump: Dump) -> Dump:
    for reading in dump.readings:
        for goodput, rate in (("dl_mbps", "rx_bytes_per_s"), ("ul_mbps", "tx_bytes_per_s")):
            if (mbps := reading.pop(goodput, None)) is not None:
                reading[rate] = round(mbps * 1e6 / 8)
    return dump


def connect(address: str, interval_s: float) -> Connection:
    return _follow(file_at(address or "nrMAC_stats.log"))


def _follow(path: Path) -> Connection:
    """The gNB rewrites the file every second. One that is not rewritten was left by a gNB that has gone."""
    taken = seen = path.stat().st_mtime_ns
    while True:
        yield IDLE_S
        time.sleep(IDLE_S)
        text, before, seen = read_statistics(path), seen, path.stat().st_mtime_ns
        if seen == taken or seen != before:  # old, or perhaps half written
            continue
        taken = seen
        # Without UEs, the file is empty or has only the scheduler's timings.
        idle = not text.strip() or re.search(r"\d us;|scheduling|scheduler", text)
        yield latest(parse([text])) or (Dump() if idle else Garbled(text))
