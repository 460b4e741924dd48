"""Reads verdict logs as they come off a sensor: rotated, restarted, torn, and with events mixed in."""

import contextlib
import itertools
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from ..core.errors import InputError, PhyGuardError
from ..core.files import PathLike
from ..core.spool import Slot, Spool
from ..core.text import in_lines, text_chunks
from .trace import UTC, Trace, number, stamp_of, text, utc_of

MOST_LANES = 1000
"""A lane is a sensor's chain, or a run of it that cannot share a time axis with the others."""
_HELD_CHARS = 2 << 20


def read_logs(paths: Sequence[PathLike]) -> tuple[list[Trace], list[str]]:
    """Return a trace for each sensor and chain, and a note on each file that could not be read whole.

    A named sensor's logs are joined in order of UTC. Runs that cannot share a time axis stay apart.
    """
    files = list({Path(path).resolve(): Path(path) for path in paths}.values())
    total = sum(path.stat().st_size for path in files)
    with tqdm(
        desc="reading", total=total, unit="B", unit_scale=True, disable=None, leave=False, delay=1
    ) as bar:
        reader = _Reader(files, bar)
        for path in sorted(files, key=_first_utc):
            reader.read(path)
    if not reader.traces:
        raise InputError(
            f"there are no verdicts in {', '.join(map(str, files))}: "
            "give the output of detect, monitor or csi detect with --json"
        )
    reader.place_strays()
    for trace in reader.traces:
        trace.close()
    return sorted(reader.traces, key=lambda trace: trace.chain), reader.notes


def _records(path: Path, on_piece: Callable[[int], object] = int) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each line's number and object; an empty one where the line is something else."""
    decode = json.JSONDecoder().raw_decode
    for first_line, piece in in_lines(path, text_chunks(path, may_be_empty=True)):
        for line_number, line in enumerate(map(str.strip, piece.split("\n")), first_line):
            if line:
                try:
                    record, end = decode(line)
                except (ValueError, RecursionError):
                    record, end = None, 0
                yield line_number, record if end == len(line) and type(record) is dict else {}
        on_piece(len(piece))


def _utc_of(record: dict[str, Any]) -> float | None:
    with contextlib.suppress(InputError):
        return utc_of(record) if record.get("utc") else None
    return None


def _first_utc(path: Path) -> float:
    if not path.is_file():  # a pipe can be read only once
        return math.inf
    times = (_utc_of(record) for _, record in itertools.islice(_records(path), 20))
    return next(filter(None, times), math.inf)


class _Reader:
    def __init__(self, files: Sequence[Path], bar: tqdm) -> None:
        self.traces: list[Trace] = []
        self.notes: list[str] = []
        self._names, self._bar = Counter(path.name for path in files), bar
        self._by_sensor: dict[tuple[str, str], list[Trace]] = {}
        self._spool, self._held_chars = Spool("the report"), 0
        self._waiting: list[dict[str, Any]] = []  # health messages whose sensor is not known yet
        self._strays: list[Slot] = []

    def read(self, path: Path) -> None:
        current: dict[tuple[str, str, str], Trace] = {}
        trace, events, skipped, first_skipped = None, 0, 0, []
        earlier_strays, self._strays = self._strays, []
        for line_number, record in _records(path, self._advance):
            if "event" in record:
                events += 1
                if record["event"] == "health" and trace and not record.get("sensor"):
                    _add_health(trace, _essence(record))
                elif record["event"] == "health":
                    self._waiting.append(_essence(record))
                continue
            try:
                if not (stamp := stamp_of(record)):
                    raise InputError("not a verdict")
                chain, clock, start, end, order = stamp
                key = chain, clock, text(record.get("sensor") or "")
                trace = current.get(key)
                if trace is None or (order <= trace.order and not _follows(trace, record, start)):
                    trace = current[key] = self._trace_for(path, key, record, start)
                trace.add(record, start, end, order)
            except InputError:
                skipped += 1
                first_skipped += [line_number] * (skipped <= 5)
        owners = {sensor: trace for (_, _, sensor), trace in reversed(current.items())}
        self._place(owners | {"": next(iter(current.values()))} if current else {})
        self._strays += earlier_strays
        if skipped and not current and not events:
            raise InputError(
                f"{path} holds no verdicts: give the output of detect, monitor or csi detect with --json, in UTF-8"
            )
        if skipped:
            shown = ", ".join(map(str, first_skipped)) + ", …" * (skipped > 5)
            lines = (
                f"{skipped} lines that are no whole verdicts"
                if skipped > 1
                else "a line that is no whole verdict"
            )
            self.notes.append(f"{path}: skipped {lines} (line {shown})")
        elif not current and not events:
            self.notes.append(f"{path} is empty")

    def _advance(self, chars: int) -> None:
        self._bar.update(chars)
        self._held_chars += chars
        if self._held_chars >= _HELD_CHARS:
            self._held_chars = 0
            for trace in self.traces:
                trace.put_aside()
        if self._waiting:
            self._strays.append(self._spool.put_json(self._waiting))
            self._waiting = []

    def _place(self, owners: Mapping[str, Trace], other: Trace | None = None) -> None:
        """Give health messages to the sensor that they name, or else to ``other``; keep the rest."""
        slots, self._strays = self._strays, []
        for slot in slots:
            left = []
            for record in self._spool.get_json(slot):
                if trace := owners.get(record["sensor"], other):
                    _add_health(trace, record)
                else:
                    left.append(record)
            self._strays += [self._spool.put_json(left)] if left else []

    def _trace_for(
        self, path: Path, key: tuple[str, str, str], verdict: dict[str, Any], start: float
    ) -> Trace:
        chain, clock, sensor = key
        if verdict.get("utc"):
            utc_of(verdict)  # before there is a trace that would stay empty
        file_name = path.name if self._names[path.name] == 1 else str(path)
        known = self._by_sensor.setdefault((chain, sensor or file_name), [])
        for trace in known:
            if trace.clock == clock and _follows(trace, verdict, start):
                trace.resync()
                return trace
        if len(self.traces) == MOST_LANES:
            raise PhyGuardError(
                f"{path} brings the logs to more than {MOST_LANES:,} sensors and separate runs: report on fewer at once"
            )
        name = sensor or file_name
        known.append(Trace(f"{name}, run {len(known) + 1}" if known else name, chain, clock, self._spool))
        self.traces.append(known[-1])
        return known[-1]

    def place_strays(self) -> None:
        """Give the health messages of a file of events to the sensor that they name, or else to the first."""
        self._place({trace.name: trace for trace in reversed(self.traces)}, self.traces[0])


def _follows(trace: Trace, verdict: dict[str, Any], start: float) -> bool:
    """Whether UTC shows that a verdict comes after the trace's last, be it after a restart."""
    return trace.clock == UTC and (_utc_of(verdict) or start) > trace.newest


def _essence(event: dict[str, Any]) -> dict[str, Any]:
    """Return what the page needs of a health message."""
    message = text(event.get("message", event.get("kind")), 500)
    named = {key: text(event.get(key) or "") for key in ("sensor", "utc")}
    return {**named, "start": number(event.get("start")), "message": message}


def _add_health(trace: Trace, event: dict[str, Any]) -> None:
    when = _utc_of(event) if trace.clock == UTC else event["start"]
    trace.add_health(trace.newest if when is None else when, event["message"])
