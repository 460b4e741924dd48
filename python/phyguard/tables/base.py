"""What tables of every format share: turning cells into columns, with errors that name the cell."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from ..core.files import PathLike
from .cells import (
    LATEST_S,
    TIME_UNITS,
    Units,
    is_date,
    parse_number,
    parse_time,
    plain_numbers,
    to_seconds,
    uniform_times,
)

MOST_COLUMNS = 10_000
MOST_READ = 256
"""Of those columns, how many can be read."""
MOST_NAME_CHARS = 200
_ROUNDED_TIME = re.compile(r"\d[.,]\d{1,7}E\+(09|1\d)")


@dataclass(frozen=True)
class Column:
    """How to read a column: as a ``number``, a ``time`` (seconds) or ``text``."""

    kind: str = "number"
    units: Units = field(default_factory=dict)
    """The units that a number's cell may end in."""
    scale: float | None = None
    """The factor of a bare number. A time without one is in seconds, or an epoch time in any unit."""


Cells = NDArray[Any] | list[Any]
"""Numbers that are parsed already, or else text and None."""
Piece = tuple[NDArray[np.int64], list[Cells]]
"""Some rows: their line numbers, and the cells of each column that was asked for."""


def check_width(path: PathLike, count: int, most: int) -> None:
    if count > most:
        which = " to read" if most == MOST_READ else ""
        raise InputError(f"{path} has more than {most:,} columns{which}: save only those that are needed")


class Table:
    """``names`` are the columns' names as written, followed by their units where a row gives those."""

    path: PathLike
    names: list[str]
    _place = "line"

    def _marks(self, index: int) -> str:
        """Return the decimal marks of a column."""
        return "."

    def _pieces(self, columns: Mapping[int, Column]) -> Iterator[Piece]:
        raise NotImplementedError

    def pieces(
        self, columns: Mapping[int, Column]
    ) -> Iterator[tuple[NDArray[np.int64], dict[int, NDArray[Any]]]]:
        """Yield some rows at a time, once: their line numbers, and the columns by index. NaN is no value."""
        check_width(self.path, len(columns), MOST_READ)
        empty = True
        for lines, cells in self._pieces(columns):
            if len(lines):
                empty = False
                pairs = zip(columns.items(), cells, strict=True)
                yield (
                    lines,
                    {index: self.convert(index, column, own, lines) for (index, column), own in pairs},
                )
        if empty:
            raise InputError(f"{self.path} has a header but no rows")

    def read(
        self, columns: Mapping[int, Column], most_rows: int = 1_000_000
    ) -> tuple[NDArray[np.int64], dict[int, NDArray[Any]]]:
        """Return all the ``pieces`` as one."""
        parts, rows = [], 0
        for lines, data in self.pieces(columns):
            parts.append([lines, *data.values()])
            if (rows := rows + len(lines)) > most_rows:
                raise InputError(f"{self.path} has more than {most_rows:,} rows: split it")
        lines, *joined = map(np.concatenate, zip(*parts, strict=True))
        return lines, dict(zip(columns, joined, strict=True))

    def where(self, line: int, index: int) -> str:
        """Name a cell, for a message."""
        return f"{self.path}, {self._place} {line}, column {self.names[index].strip()[:60]!r}"

    def convert(self, index: int, column: Column, cells: Cells, lines: NDArray[np.int64]) -> NDArray[Any]:
        """Return some cells of a column as what it holds."""
        if column.kind == "text":
            if isinstance(cells, np.ndarray):
                cells = np.where(np.isfinite(cells), cells, None).tolist()  # type: ignore[call-overload]
            texts = {cell: _as_text(cell) for cell in set(cells)}
            return np.array([*map(texts.get, cells)], object)
        with np.errstate(all="ignore"):
            if isinstance(cells, list):
                values = self._parsed(index, column, cells, lines)
            elif column.kind == "time":
                values = cells / round(1 / (column.scale or 1))
            else:
                values = cells * (column.scale or 1)
            values[np.isinf(values)] = np.nan
            if column.kind != "time":
                return values
            values = to_seconds(values)
        if (absurd := np.abs(values) >= LATEST_S).any():
            raise InputError(
                f"{self.where(lines[absurd.argmax()], index)}: {values[absurd.argmax()]:g} s is past the year 2286: "
                "is that column really the time?"
            )
        return values

    def _parsed(self, index: int, column: Column, cells: list[Any], lines: NDArray[np.int64]) -> NDArray[Any]:
        cells = [cell or "" for cell in cells] if None in cells else cells
        marks = self._marks(index)
        with contextlib.suppress(ValueError):
            if column.kind == "time" and is_date(cells[0]):
                return uniform_times(cells)
            return plain_numbers(cells, marks) * (column.scale or 1)
        parsed = dict.fromkeys(cells, 0.0)
        for cell in parsed:
            try:
                parsed[cell] = _parse(cell, column, marks)
            except InputError as error:
                raise InputError(f"{self.where(lines[cells.index(cell)], index)}: {error}") from None
        return np.array([*map(parsed.get, cells)], np.float64)


def _as_text(cell: str | float | None) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else " ".join((cell or "").split())


def _parse(cell: str, column: Column, marks: str) -> float:
    if column.kind != "time":
        return parse_number(cell, marks, column.units, column.scale or 1)
    if is_date(cell):
        return parse_time(cell)
    if _ROUNDED_TIME.fullmatch(cell.strip()):
        raise InputError(f"{cell.strip()!r} is a time that a spreadsheet rounded: save all its digits")
    return parse_number(cell, marks, TIME_UNITS, column.scale or 1)
