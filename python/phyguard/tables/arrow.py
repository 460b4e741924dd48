"""Regular pieces of a long table, at the speed of Arrow's parsers. Anything else is a ValueError.

The types of columns are ``number``, ``text``, ``flag``, and ``local`` or ``zoned`` for ISO 8601 times.
"""

from collections.abc import Mapping
from typing import Any

from ..core.text import count_lines
from .base import Cells

LEAST_CHARS = 100_000
"""A shorter piece is read by Python in less time than Arrow takes to load."""
_NO_VALUE = ["", "-", "n/a", "N/A", "NA", "null", "NULL", "None"]


def read_delimited(text: str, width: int, types: Mapping[int, str], delimiter: str, mark: str) -> list[Cells]:
    """Return the columns that have a type. ``mark`` is the decimal mark."""
    import pyarrow as pa
    from pyarrow import csv

    data, names = _buffer(text), [str(index) for index in range(width)]
    wanted = {names[index]: _type(kind) for index, kind in types.items()}
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        csv.ParseOptions(delimiter=delimiter),
        csv.ConvertOptions(
            column_types=wanted, include_columns=list(wanted), null_values=_NO_VALUE, decimal_point=mark
        ),
        pa.system_memory_pool(),
    )
    return _columns(table, text)


def read_json(text: str, types: Mapping[str, str], wanted: list[str]) -> list[Cells]:
    """Return some columns of JSON Lines, whose every key must have a type."""
    import pyarrow as pa
    from pyarrow import json

    if not text.startswith("{") or "\nnull" in text:  # Arrow takes null for a row, and crashes on a first one
        raise ValueError
    data, schema = _buffer(text), pa.schema({name: _type(kind) for name, kind in types.items()})
    table = json.read_json(
        pa.BufferReader(data),
        json.ReadOptions(use_threads=False, block_size=len(data) + 1),
        json.ParseOptions(schema, unexpected_field_behavior="error"),
        pa.system_memory_pool(),
    )
    return _columns(table.select(wanted), text)


def _buffer(text: str) -> Any:
    """Return the text in Arrow's own memory: its threads could otherwise need the interpreter as that exits."""
    import pyarrow as pa

    pa.enable_signal_handlers(False)  # a piece takes milliseconds, and the command has handlers of its own
    stream = pa.BufferOutputStream(pa.system_memory_pool())
    stream.write(text.encode())
    return stream.getvalue()


def _type(kind: str) -> Any:
    import pyarrow as pa

    times = {"local": pa.timestamp("us"), "zoned": pa.timestamp("us", "UTC")}
    return {"number": pa.float64(), "text": pa.string(), "flag": pa.bool_(), **times}[kind]


def _columns(table: Any, text: str) -> list[Cells]:
    if table.num_rows != count_lines(text) + (not text.endswith("\n")):
        raise ValueError  # the rows would have the wrong line numbers
    return [_cells(column.chunk(0)) for column in table.columns]


def _cells(array: Any) -> Cells:
    values = array.to_numpy(zero_copy_only=False)
    if array.type == "bool":
        return [None if value is None else str(value) for value in values.tolist()]
    return values.tolist() if values.dtype == object else values
