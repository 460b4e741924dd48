"""Tables as people save them: delimited text or JSON Lines, read a piece at a time.

``open_table`` finds the header and the delimiter; ``Table.pieces`` and ``read`` convert the columns that are wanted.
"""

import csv
import functools
import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..core.files import PathLike
from ..core.log import log
from ..core.text import in_lines, text_chunks
from . import arrow as table_arrow
from .base import MOST_COLUMNS, MOST_NAME_CHARS, ROUNDED_TIME, Cells, Piece, check_width
from .base import Column as Column
from .base import Table as Table
from .cells import ISO_TIME, decimal_marks, tidy
from .json_table import JsonTable

_DELIMITERS = ",;\t| "
_HEAD_LINES = 500
_ROWS_AT_ONCE = 8192
_COMMENT = re.compile(r"#(?![^\W\d][\w/]*[!?]$|N/[AV]$|NV$|#+$)")
"""A spreadsheet's error, such as #VALUE! or ####, is a bad cell and not a comment."""


def open_table(path: PathLike, is_known: Callable[[str], bool], others: bool = False) -> Table:
    """Open a table. Its header is the line with the most names that ``is_known`` accepts.

    Columns of other names can be read only with ``others``.
    """

    @functools.lru_cache(MOST_COLUMNS)
    def knows(name: str) -> bool:
        return len(name) <= MOST_NAME_CHARS and bool(re.search(r"[^\d\s.,+-]", name)) and is_known(name)

    chunks = text_chunks(path)
    first = next(chunks)
    chunks = itertools.chain([first], chunks)
    lines = (line.strip() for line in first.split("\n", _HEAD_LINES)[:_HEAD_LINES])
    opening = "".join(line[:100] for line in lines if not line.startswith(("#", "//")))
    if re.match(r"(\[\s*)?\{", opening):
        return JsonTable(path, chunks, first.lstrip().startswith("["), lambda key: others or knows(key))
    return _DelimitedTable(path, in_lines(path, chunks, quoted=True), knows)


class _DelimitedTable(Table):
    def __init__(
        self, path: PathLike, pieces: Iterator[tuple[int, str]], is_known: Callable[[str], bool]
    ) -> None:
        self.path = path
        _, text = next(pieces)
        head = text.split("\n", _HEAD_LINES)[:_HEAD_LINES]
        candidates = []
        for delimiter in _DELIMITERS:
            rows: list[list[str]] = [
                next(self._rows([line.lstrip("#")[:130_000]], delimiter), []) for line in head
            ]
            width = Counter(len(row) for row in rows[-20:] if row).most_common(1)
            for at, row in enumerate(rows[:100]):
                if any(row):
                    known = sum(map(is_known, set(row[:MOST_COLUMNS])))
                    fits = len(row) > 1 and [len(row)] == [count for count, _ in width]
                    rank = (known if delimiter != " " or fits else 0, fits, delimiter != " ", -at, len(row))
                    candidates.append((rank, at, delimiter, rows))
        if not candidates:
            raise InputError(f"{path} has no header row")
        _, at, self._delimiter, rows = max(candidates, key=lambda candidate: candidate[0])
        self._header = self.names = rows[at]
        check_width(path, len(self.names), MOST_COLUMNS)
        below = rows[at + 1] if at + 1 < len(rows) and not _COMMENT.match(head[at + 1]) else []
        if sum(map(bool, below)) and all(re.fullmatch(r"\D{0,14}", cell) for cell in below):
            units = [*below, *[""] * len(self.names)]
            self.names = [
                f"{name} ({unit})" if unit else name for name, unit in zip(self.names, units, strict=False)
            ]
            at += 1
        body = text[sum(len(line) + 1 for line in head[: at + 1]) :]
        self._body = itertools.chain([(at + 2, body)], pieces)
        self._sample = [row for row in rows[at + 1 :] if any(row)]
        own = [
            decimal_marks({row[i] for row in self._sample if i < len(row)}) for i in range(len(self.names))
        ]
        # Spreadsheets write semicolons where the comma is the decimal mark.
        usual = "".join(sorted(set("".join(own)) | set("," if self._delimiter == ";" else "")))
        self._column_marks = [marks or usual for marks in own]

    def _marks(self, index: int) -> str:
        return self._column_marks[index]

    @staticmethod
    def _rows(lines: Sequence[str], delimiter: str) -> Any:
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)

    def _pieces(self, columns: Mapping[int, Column]) -> Iterator[Piece]:
        types = {index: self._type(index, column) for index, column in columns.items()}
        for first_line, text in self._body:
            try:
                cells = self._regular_rows(text, types)
            except ValueError:
                rows = self._any_rows(text, first_line)
                while batch := dict(itertools.islice(rows, _ROWS_AT_ONCE)):
                    cells = [[row[k] if k < len(row) else "" for row in batch.values()] for k in columns]
                    yield np.array(list(batch)), cells
            else:
                yield first_line + np.arange(len(cells[0])), cells

    def _type(self, index: int, column: Column) -> str:
        """Return how Arrow can read a column, going by its first cell."""
        first = next((row[index].strip()[:50] for row in self._sample if len(row) > index and row[index]), "")
        if column.kind == "time" and (iso := ISO_TIME.fullmatch(first)) and not re.search(r"\.\d{7}", first):
            return "zoned" if iso[1] else "local"
        if column.kind == "text" or ROUNDED_TIME.fullmatch(first):
            return "text"
        return "number" if re.fullmatch(r"-?\d*[.,]?\d*(e[-+]\d+)?|nan|n/a", first, re.I) else "text"

    def _regular_rows(self, text: str, types: Mapping[int, str]) -> list[Cells]:
        """Read a long piece quickly; ValueError if it has anything that only ``_any_rows`` understands."""
        marks = {self._marks(index) for index, kind in types.items() if kind == "number"}
        commas = self._delimiter != "," and all("," in each for each in marks) and "," in text
        padded = self._delimiter == " " and ("  " in text or "\n " in text or text.startswith(" "))
        if (
            len(text) < table_arrow.LEAST_CHARS
            or padded
            or ("," in marks and not commas and "." in text)
            or "#" in text
            or ('"' in text and ' "' in text)
        ):
            raise ValueError
        return table_arrow.read_delimited(
            text, len(self.names), types, self._delimiter, "," if commas else "."
        )

    def _any_rows(self, text: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
        width, header = len(self.names), [tidy(name) for name in self._header]
        reader = self._rows([f"{line}\n" for line in text.split("\n")], self._delimiter)
        last_line = first_line + text.count("\n")
        try:
            for row in reader:
                line = first_line + reader.line_num - 1
                if not "".join(row).strip(" \t-=_") or _COMMENT.match(row[0]):
                    continue
                if row[0] == self._header[0] and [tidy(cell) for cell in row] == header:
                    continue  # a logger that was restarted writes its header again
                if len(row) > width and "".join(row[width:]).strip():
                    raise InputError(
                        f"{self.path}, line {line}: {len(row)} cells under {width} names. If numbers have "
                        "decimal commas, save the file with semicolons or tabs"
                    )
                if len(row) < width and line == last_line and any(self.names[len(row) :]):
                    log.warning("%s ends in the middle of line %d: ignoring that line", self.path, line)
                    continue
                yield line, row
        except csv.Error as error:
            raise InputError(f"{self.path}, line {first_line + reader.line_num - 1}: {error}") from None
