"""Reads KPI logs, as CSV or JSON Lines, or in one of the ``layouts``."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.files import PathLike
from ...core.log import log
from ...tables.cells import tidy
from ...tables.reader import Column, Table
from ..own import Declared, names_with
from ..schema import KpiLog
from ..signs import ZERO_IS_UNKNOWN
from ..stations import SUMMARY, same_station
from .checks import KpiCheck, TimeCheck
from .columns import DATE, STATION, TIME, ColumnNames, units_of
from .layouts import open_log
from .spooled import SortedRuns, SpooledLog

MOST_STATIONS = 100_000
_MOST_STATION_CHARS = 200
_NUMBERED = -1
"""In place of the index of the time's column, in a log that has none."""
ColumnsByKpi = dict[str, list[tuple[int, float | None]]]
"""For each KPI, or the time: its columns, each with the factor of its stated unit."""


def read_log(
    path: PathLike,
    columns: Mapping[str, str] | None = None,
    station: str = "",
    interval_s: float | None = None,
    own: Declared = (),
) -> KpiLog:
    """Return a log's samples in order of time; rows of one time are merged. Every fault of the file is raised now.

    Args:
        columns: maps a column's name to a KPI, ``time`` or ``station``, optionally with ``:UNIT`` or ``:counter``.
        station: the one station or UE to read, where the log has several.
        interval_s: the time between the rows of a log that has no times.
        own: KPIs of the user's own, as for ``kpi.own.own_kpis_from``. Columns of their names are read too.
    """
    names = ColumnNames(columns, own)
    table = open_log(path, names, interval_s)
    found = _match(table, names, needs_time=not interval_s)
    (time_index, unit_s), *_ = found.pop(TIME, [(_NUMBERED, None)])
    date, stations = found.pop(DATE, None), found.pop(STATION, None)
    counters = [kpi for kpi in found if names.is_counter(table.names[found[kpi][0][0]])]
    wanted = {} if time_index == _NUMBERED else {time_index: Column("text" if date else "time", scale=unit_s)}
    wanted |= {group[0][0]: Column("text") for group in (date, stations) if group}
    wanted |= {i: Column("number", units_of(kpi), scale) for kpi in found for i, scale in found[kpi]}
    checks = {index: KpiCheck(table, index, kpi, kpi in counters) for kpi in found for index, _ in found[kpi]}
    time_check, numbering, runs = (
        TimeCheck(table, time_index),
        _StationNumbers(path, station),
        SortedRuns(path),
    )
    seen: Counter[str] = Counter()
    for lines, data in table.pieces(wanted):
        if time_index == _NUMBERED:
            owners = data[stations[0][0]] if stations else [""] * len(lines)
            data[time_index] = (_numbered(owners, seen) * (interval_s or 0)).round(6)
        elif date:
            cells = _with_dates(data[date[0][0]], data[time_index])
            data[time_index] = table.convert(time_index, Column("time", scale=unit_s), cells, lines)
        _blank_zeros(data, found)
        for index, check in checks.items():
            data[index] = check(lines, data[index])
        values = [_agreed(table, kpi, {index: data[index] for index, _ in found[kpi]}) for kpi in found]
        keep = time_check(lines, data[time_index], ~np.isnan(values).all(axis=0))
        if stations:
            values.append(numbering.number(data[stations[0][0]], data[time_index], keep))
        if keep.any():
            rows = np.column_stack([data[time_index], *values])
            runs.add(rows if keep.all() else rows[keep])
    for check in checks.values():
        check.finish()
    time_check.finish()
    ends_s = numbering.finish()
    runs.check()
    zero = [kpi for kpi in found if all(checks[index].is_all_zero for index, _ in found[kpi])]
    unmeasured = [kpi for kpi in zero if kpi in ZERO_IS_UNKNOWN]
    unitless = "" if unit_s or time_index == _NUMBERED else table.names[time_index].strip()
    return SpooledLog(runs, list(found), ends_s, counters, unmeasured, names.own, unitless)


def _numbered(stations: Iterable[str], seen: Counter[str]) -> NDArray[np.float64]:
    """Return how many rows of its station came before each row."""
    numbers = []
    for station in stations:
        numbers.append(seen[station])
        seen[station] += 1
    return np.array(numbers, float)


def _blank_zeros(data: Mapping[int, NDArray], found: ColumnsByKpi) -> None:
    """Where the level is 0, nothing was measured: the zeros beside it are no readings either."""
    levels = [data[index] for kpi in ("rsrp_dbm", "rssi_dbm") for index, _ in found.get(kpi, ())]
    if levels:
        unmeasured = (np.array(levels) == 0).any(axis=0) & ~(np.array(levels) < 0).any(axis=0)
        for kpi in set(ZERO_IS_UNKNOWN) - {"rsrp_dbm", "rssi_dbm"}:
            for index, _ in found.get(kpi, ()):
                data[index][unmeasured & (data[index] == 0)] = np.nan


def _match(table: Table, names: ColumnNames, needs_time: bool) -> ColumnsByKpi:
    shown = ", ".join(repr(name.strip()[:30]) for name in table.names[:20] if name.strip())
    if absent := names.absent(table.names):
        raise InputError(f"{table.path} has no column {absent[0]!r}: it has {shown}")
    found: ColumnsByKpi = {}
    ranks: dict[str, int] = {}
    unused = []
    for index, name in enumerate(table.names):
        if not (match := names.find(name)):
            unused += [name.strip()[:60]] if name.strip() else []
            continue
        target, scale = match
        rank = 2 if names.is_mapped(name) else int(tidy(name) == target)
        if rank > ranks.get(target, -1):
            ranks[target], found[target] = rank, []
        if rank == ranks[target]:
            found[target].append((index, scale))
    if TIME not in found and DATE in found:
        found[TIME] = found.pop(DATE)
    if not set(found) & set(names_with(names.own)):
        raise InputError(
            f"{table.path} has no column with a KPI's name, such as rssi_dbm or cqi: it has {shown}. "
            "Map them with --kpi-column COLUMN=KPI"
        )
    if TIME not in found and needs_time:
        raise InputError(
            f"{table.path} has no time column: it has {shown}. Name it with --kpi-column COLUMN=time, "
            "or give the time between rows with --interval"
        )
    if unused:
        log.info("%s: not KPIs, so left out: %s", table.path, ", ".join(map(repr, unused[:20])))
    return found


def _with_dates(dates: NDArray, clocks: NDArray) -> list[str]:
    """A log's date column matters where the time is a time of day."""
    return [
        f"{date} {clock}" if ":" in clock[:3] else clock for date, clock in zip(dates, clocks, strict=True)
    ]


def _agreed(table: Table, kpi: str, columns: Mapping[int, NDArray]) -> NDArray[np.float64]:
    """Return the one column that several of the same KPI make."""
    values, *others = columns.values()
    for other in others:
        if (np.abs(other - values) > 0).any():
            both = " and ".join(repr(table.names[index]) for index in list(columns)[:5])
            raise InputError(f"{table.path}: columns {both} both give {kpi}: choose with --kpi-column")
        values = np.fmax(values, other)
    return values


class _StationNumbers:
    """Numbers a log's stations as they appear; rows that name none are station 0."""

    def __init__(self, path: PathLike, asked: str) -> None:
        self._path, self._asked = path, asked
        self._numbers, self._chosen = {"": 0}, [True]
        self._ends_s = np.full(1, -np.inf)

    def number(self, names: NDArray, times_s: NDArray, keep: NDArray[np.bool_]) -> NDArray:
        """Return each row's station, and narrow ``keep`` to the one that was asked for."""
        for name in dict.fromkeys(names[keep]):
            if name not in self._numbers:
                if len(self._numbers) > MOST_STATIONS or len(name) > _MOST_STATION_CHARS:
                    raise InputError(
                        f"{self._path} has more than {MOST_STATIONS:,} stations, or a name of more than "
                        f"{_MOST_STATION_CHARS} characters: if {name[:30]!r} is no station, rename its column"
                    )
                self._numbers[name] = len(self._numbers)
                self._chosen.append(not self._asked or same_station(name, self._asked))
        numbers = np.zeros(len(names), np.int64)
        numbers[keep] = [*map(self._numbers.get, names[keep])]
        self._ends_s = np.r_[self._ends_s, np.full(len(self._numbers) - len(self._ends_s), -np.inf)]
        np.maximum.at(self._ends_s, numbers[keep], times_s[keep])
        keep &= np.array(self._chosen)[numbers]
        return numbers

    def finish(self) -> NDArray[np.float64] | None:
        """Return the time of each station's last row, if several are to be summarised."""
        _, *present = self._numbers
        if present and not any(self._chosen[1:]):
            raise InputError(f"{self._path} has no station {self._asked}: it has {', '.join(present[:20])}")
        if self._asked or len(present) < 2:
            return None
        log.info("%s has %d stations: %s", self._path, len(present), SUMMARY)
        return self._ends_s
