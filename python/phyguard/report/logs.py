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
from .fields import UTC, number, stamp_of, text, utc_of
from .history import SensorHistory

MOST_LANES = 1000
"""A lane is a sensor's chain, or a run of it that cannot share a time axis with the others."""
_HELD_CHARS = 2 << 20


def read_logs(paths: Sequence[PathLike]) -> tuple[list[SensorHistory], list[str]]:
    """Return a history for each sensor and chain, and a note on each file that could not be read whole.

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
    if not reader.histories:
        raise InputError(
            f"there are no verdicts in {', '.join(map(str, files))}: "
            "give the output of detect, monitor or csi detect with --json"
        )
    reader.place_strays()
    for history in reader.histories:
        history.close()
    return sorted(reader.histories, key=lambda history: history.chain), reader.notes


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
        self.histories: list[SensorHistory] = []
        self.notes: list[str] = []
        self._names, self._bar = Counter(path.name for path in files), bar
        self._by_sensor: dict[tuple[str, str], list[SensorHistory]] = {}
        self._spool, self._held_chars = Spool("the report"), 0
        self._waiting: list[dict[str, Any]] = []  # health messages whose sensor is not known yet
        self._strays: list[Slot] = []

    def read(self, path: Path) -> None:
        current: dict[tuple[str, str, str], SensorHistory] = {}
        history, events, skipped, first_skipped = None, 0, 0, []
        earlier_strays, self._strays = self._strays, []
        for line_number, record in _records(path, self._advance):
            if "event" in record:
                events += 1
                if record["event"] == "health" and history and not record.get("sensor"):
                    _add_health(history, _essence(record))
                elif record["event"] == "health":
                    self._waiting.append(_essence(record))
                continue
            try:
                if not (stamp := stamp_of(record)):
                    raise InputError("not a verdict")
                chain, clock, start, end, order = stamp
                key = chain, clock, text(record.get("sensor") or "")
                history = current.get(key)
                if history is None or (order <= history.order and not _follows(history, record, start)):
                    history = current[key] = self._history_for(path, key, record, start)
                history.add(record, start, end, order)
            except InputError:
                skipped += 1
                first_skipped += [line_number] * (skipped <= 5)
        owners = {sensor: history for (_, _, sensor), history in reversed(current.items())}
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
            for history in self.histories:
                history.put_aside()
        if self._waiting:
            self._strays.append(self._spool.put_json(self._waiting))
            self._waiting = []

    def _place(self, owners: Mapping[str, SensorHistory], other: SensorHistory | None = None) -> None:
        """Give health messages to the sensor that they name, or else to ``other``; keep the rest."""
        slots, self._strays = self._strays, []
        for slot in slots:
            left = []
            for record in self._spool.get_json(slot):
                if history := owners.get(record["sensor"], other):
                    _add_health(history, record)
                else:
                    left.append(record)
            self._strays += [self._spool.put_json(left)] if left else []

    def _history_for(
        self, path: Path, key: tuple[str, str, str], verdict: dict[str, Any], start: float
    ) -> SensorHistory:
        chain, clock, sensor = key
        if verdict.get("utc"):
            utc_of(verdict)  # before there is a history that would stay empty
        file_name = path.name if self._names[path.name] == 1 else str(path)
        known = self._by_sensor.setdefault((chain, sensor or file_name), [])
        for history in known:
            if history.clock == clock and _follows(history, verdict, start):
                history.resync()
                return history
        if len(self.histories) == MOST_LANES:
            raise PhyGuardError(
                f"{path} brings the logs to more than {MOST_LANES:,} sensors and separate runs: report on fewer at once"
            )
        name = sensor or file_name
        known.append(
            SensorHistory(f"{name}, run {len(known) + 1}" if known else name, chain, clock, self._spool)
        )
        self.histories.append(known[-1])
        return known[-1]

    def place_strays(self) -> None:
        """Give the health messages of a file of events to the sensor that they name, or else to the first."""
        self._place({history.name: history for history in reversed(self.histories)}, self.histories[0])


def _follows(history: SensorHistory, verdict: dict[str, Any], start: float) -> bool:
    """Whether UTC shows that a verdict comes after the history's last, be it after a restart."""
    return history.clock == UTC and (_utc_of(verdict) or start) > history.newest


def _essence(event: dict[str, Any]) -> dict[str, Any]:
    """Return what the page needs of a health message."""
    message = text(event.get("message", event.get("kind")), 500)
    named = {key: text(event.get(key) or "") for key in ("sensor", "utc")}
    return {**named, "start": number(event.get("start")), "message": message}


def _add_health(history: SensorHistory, event: dict[str, Any]) -> None:
    when = _utc_of(event) if history.clock == UTC else event["start"]
    history.add_health(history.newest if when is None else when, event["message"])
