"""What every equipment reader returns, and the time stamps that people add to saved output."""

import itertools
import math
import re
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...tables.cells import LATEST_S, parse_time, to_seconds

Reading = dict[str, Any]
"""One station as the equipment tells it: ``station``, KPIs, cumulative counters and notes."""

NUMBER = r"([-+]?\d+(?:\.\d+)?)"
MOST_STATIONS = 4096
"""In one dump."""
IDLE_S = 0.05
_MOST_LINE_CHARS = 1000
"""No equipment prints a longer line, so the rest of one is not looked at."""

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_STAMP = re.compile(
    r"[\s#=\[(-]*(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?|1\d{9}(?:\d{3})*(?:\.\d+)?)"
    r"(?![\d.])[\]):|,]?(?:[ \t]|$)"
)


@dataclass
class Dump:
    """What the equipment said at one time. With no readings, it has no link."""

    time_s: float | None = None
    readings: list[Reading] = field(default_factory=list)
    arrived_s: float | None = None
    """By the monotonic clock, where a live dump had to wait to be read."""
    stations: set[str] = field(default_factory=set, compare=False)
    """Those that ``add_reading`` has added."""


@dataclass(frozen=True)
class Garbled:
    text: str


@dataclass(frozen=True)
class Skipped:
    """So many reports were not read, because they came too fast."""

    count: int


Connection = Generator[Dump | Garbled | Skipped | float, None, None]
"""A live source. Before it waits it yields the longest that it may, in seconds. It raises if it fails."""


def as_text(data: bytes) -> str:
    return data.decode("utf-8", errors="replace")


def check_stations(count: int) -> None:
    if count > MOST_STATIONS:
        raise InputError(
            f"one report has more than {MOST_STATIONS:,} stations: it is damaged, or of too many cells"
        )


def stamp_seconds(stamp: str) -> float:
    """Return the epoch seconds of ISO 8601 text, or of an epoch time in any unit."""
    time_s = parse_time(stamp) if "-" in stamp else float(stamp)
    time_s = float(to_seconds(np.array(time_s))) if LATEST_S <= time_s < math.inf else round(time_s, 6)
    if not abs(time_s) < LATEST_S:
        raise InputError(f"{stamp!r:.40} is not a time")
    return time_s


def stamped_lines(chunks: Iterable[str]) -> Iterator[tuple[float | None, str]]:
    """Yield each line with the latest time stamp, which leads a line or has one to itself (``date +%s.%N``).

    Like every parser of equipment's output, it takes the text in ``chunks`` that may be cut anywhere.
    """
    time_s, rest, stamp_text = None, "", ""
    for chunk in itertools.chain(chunks, [None]):
        text, end, rest = (
            (rest, "", "") if chunk is None else (rest[:_MOST_LINE_CHARS] + chunk).rpartition("\n")
        )
        lines = _COLOURS.sub("", text + end).replace("\u00a0", " ").replace("−", "-").splitlines()
        for line in lines:
            line = line[:_MOST_LINE_CHARS]
            if stamp := _STAMP.match(line):
                try:
                    time_s, stamp_text = (
                        time_s if stamp[1] == stamp_text else stamp_seconds(stamp[1]),
                        stamp[1],
                    )
                except InputError:
                    continue
                line = line[stamp.end() :]
            yield time_s, line.strip()


def with_first(chunks: Iterable[str]) -> tuple[str, Iterator[str]]:
    """Return the first chunk, to tell the layout by, and all of them."""
    first = next(chunks := iter(chunks), "")
    return first, itertools.chain([first], chunks)


def finished(dumps: list[Dump]) -> list[Dump]:
    """Take out all but the last dump, which may still grow."""
    done, dumps[:-1] = dumps[:-1], []
    return done


def latest(dumps: Iterable[Dump]) -> Dump | None:
    last = deque(dumps, 1)
    return last[0] if last else None


def is_new(dumps: list[Dump], time_s: float | None) -> bool:
    """Tell whether a stamp is not the last dump's. The lines of one dump may be stamped a little apart."""
    return time_s is not None and (not dumps or abs(time_s - (dumps[-1].time_s or time_s)) > 0.02)


def add_reading(dumps: list[Dump], time_s: float | None, reading: Reading) -> Reading:
    """Add a station to the last dump, or to a new one if that has the station already or is older."""
    if not dumps or is_new(dumps, time_s) or reading["station"] in dumps[-1].stations:
        dumps.append(Dump(time_s))
    dumps[-1].readings.append(reading)
    dumps[-1].stations.add(reading["station"])
    check_stations(len(dumps[-1].readings))
    return reading


def numbers_in(text: str, patterns: dict[str, str]) -> Reading:
    """Return the number that each pattern finds in ``text``, under the pattern's name."""
    matches = ((name, re.search(pattern, text)) for name, pattern in patterns.items())
    return {name: to_number(match[1]) for name, match in matches if match}


def to_number(text: str) -> int | float | None:
    """Return a field's number, or None for ``-``, ``n/a`` and the like."""
    match = re.fullmatch(NUMBER + r"\.?", text.strip())
    if not match or len(text) > 30:
        return None
    return float(match[1]) if "." in match[1] else int(match[1])
