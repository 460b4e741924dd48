"""Snapshots while they are being recorded: a header, then one record each, so that any beginning is whole."""

import itertools
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.files import write_all
from ...csi.archive import VERSION, refuse_newer
from ...csi.geometry import Array, require_size
from ...csi.snapshots import Snapshots, Tuning
from ...csi.stored import PIECE_BYTES, Rows
from ..formats import starts_with

_MAGIC = b"phyguard csi"
_HEADER = struct.Struct(f"<{len(_MAGIC)}s4I")
"""Then the version, antennas, subcarriers and ``coherent``. Positions and frequencies follow as float64."""


def _record_dtype(shape: tuple[int, int]) -> np.dtype:
    about = [("time_s", "<f8"), ("positions", "<f8", (3,)), ("tunings", "<f8", (len(Tuning._fields),))]
    return np.dtype([*about, ("csi", "<c8", shape)])


def _journal_path(path: Path, number: int) -> Path:
    return path.with_name(f"{path.name}.partial" if number == 1 else f"{path.name}.{number}.partial")


def latest_journal(path: Path) -> Path | None:
    """Return the latest journal that was meant to become ``path``."""
    names = (_journal_path(path, number) for number in itertools.count(1))
    return [None, *itertools.takewhile(is_journal, names)][-1]


def is_journal(path: Path) -> bool:
    return starts_with(path, _MAGIC)


class Journal:
    """A new file beside ``path``, for snapshots like ``first``. One that a killed program left is kept."""

    def __init__(self, path: Path, first: Snapshots) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = next(
            name for number in itertools.count(1) if not (name := _journal_path(path, number)).exists()
        )
        self._file, array = self.path.open("xb", buffering=0), first.array
        self._record = _record_dtype(array.shape)
        geometry = np.concatenate([array.positions.ravel(), array.frequencies]).astype("<f8")
        self._header = _HEADER.pack(_MAGIC, VERSION, *array.shape, first.coherent) + geometry.tobytes()

    def append(self, batch: Snapshots) -> None:
        records = np.empty(len(batch), self._record)
        for name in self._record.names or ():
            records[name] = np.nan if (values := getattr(batch, name)) is None else values
        write_all(self._file.fileno(), self._header + records.tobytes())
        self._header = b""

    def close(self) -> None:
        self._file.close()


def read_journal(path: Path) -> Snapshots:
    """Return its whole records."""
    with path.open("rb") as file:
        try:
            _, version, antennas, subcarriers, coherent = _HEADER.unpack(file.read(_HEADER.size))
            refuse_newer(path, np.array(version))
            require_size(antennas, subcarriers, str(path))
            values = 3 * antennas + subcarriers
            geometry = np.array(struct.unpack(f"<{values}d", file.read(8 * values)))
        except struct.error:
            raise InputError(f"{path} is empty: it holds no snapshots") from None
        offset = file.tell()
    array = Array.checked(geometry[: 3 * antennas].reshape(-1, 3), geometry[3 * antennas :], str(path))
    record = _record_dtype(array.shape)
    if not (count := (path.stat().st_size - offset) // record.itemsize):
        raise InputError(f"{path} is empty: it holds no snapshots")

    def column(name: str) -> Rows:
        def read(start: int, stop: int) -> NDArray:
            step, parts = max(1, PIECE_BYTES // record.itemsize), []
            for at in range(start, stop, step):
                records = np.fromfile(
                    path, record, min(step, stop - at), offset=offset + at * record.itemsize
                )
                parts.append(records[name].copy())
            return np.concatenate(parts)

        return Rows((count, *record[name].shape), record[name].base, read)

    csi, time_s, positions, tunings = map(column, ("csi", "time_s", "positions", "tunings"))
    return Snapshots(str(path), array, csi, time_s, positions, tunings, bool(coherent))
