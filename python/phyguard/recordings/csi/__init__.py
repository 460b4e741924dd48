"""Reads and writes channel snapshots: our .npz, the KU Leuven folder and Intel 5300 logs."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.files import PathLike
from ...core.log import log
from ...csi.archive import CSI_FILE, Archive, write_arrays
from ...csi.geometry import Array
from ...csi.snapshots import Snapshots, Tuning
from ...csi.stored import converted, rows_a_piece
from .intel import read_intel
from .journal import is_journal, read_journal, unfinished
from .leuven import read_leuven

MOST_TRACKS = 10_000


def parse_tracks(text: str) -> list[int]:
    """Return the numbers in ``1-50,60``. Tracks count from 1."""
    tracks: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,5})\s*(?:[-–]\s*(\d{1,5})\s*)?", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
            raise InputError(f"{text!r} is not a list of tracks such as 1-50 or 1-10,65; they count from 1")
        tracks += range(int(match[1]), int(match[2] or match[1]) + 1)
        if len(tracks) > MOST_TRACKS:
            raise InputError(f"more than {MOST_TRACKS:,} tracks are listed: the KU Leuven set has 1,004")
    return tracks


def open_tracks(path: PathLike, tracks: str = "") -> list[Snapshots]:
    """Return the one track of a file, or the chosen tracks of a KU Leuven folder (all by default)."""
    path = Path(path)
    if path.is_dir():
        return read_leuven(path, parse_tracks(tracks) if tracks else None)
    if tracks:
        raise InputError(
            f"{path} is not a KU Leuven folder, so it has no tracks to choose: leave out --tracks"
        )
    if journal := unfinished(path):
        if path.exists():
            log.warning("an unfinished recording lies beside %s: give %s to read that", path, journal)
        else:
            log.warning("%s was not finished: reading what was recorded, from %s", path, journal)
            path = journal
    if is_journal(path):
        return [read_journal(path)]
    return [read_intel(path) if path.suffix.lower() == ".dat" else read_npz(path)]


def write_csi(path: PathLike, snapshots: Snapshots) -> None:
    def if_known(values: Any) -> Any:
        if values is None:
            return None
        step = rows_a_piece(values)
        return (
            None
            if all(np.isnan(values[at : at + step]).all() for at in range(0, len(values), step))
            else values
        )

    arrays = {
        "csi": snapshots.csi,
        "antenna_positions": snapshots.array.positions,
        "frequencies": snapshots.array.frequencies,
        "time": if_known(snapshots.time_s),
        "positions": if_known(snapshots.positions),
        "tuning": snapshots.tunings,
        "coherent": snapshots.coherent,
    }
    write_arrays(path, CSI_FILE, arrays)


def read_npz(path: Path) -> Snapshots:
    archive = Archive(path, CSI_FILE)
    if missing := [key for key in ("csi", "antenna_positions", "frequencies") if key not in archive.members]:
        raise InputError(f"{path} is not a CSI file: it has no {' and no '.join(missing)}")
    arrays = archive.read(["antenna_positions", "frequencies", "coherent"])
    frequencies = np.atleast_1d(arrays["frequencies"].squeeze())
    array, csi = Array.checked(arrays["antenna_positions"], frequencies, str(path)), archive.rows("csi")
    if csi.shape[1:] != array.shape:
        raise InputError(
            f"{path}: csi has shape {csi.shape}, not snapshots × {array.shape[0]} antennas × "
            f"{array.shape[1]} subcarriers as antenna_positions and frequencies say"
        )
    if csi.dtype.kind not in "cfiu":
        raise InputError(f"{path}: csi holds {csi.dtype} values, not complex numbers")
    if not len(csi):
        raise InputError(f"{path} is empty: it holds no snapshots")

    def column(key: str, *width: int) -> Any:
        if key not in archive.members:
            return None
        values, shape = archive.rows(key), (len(csi), *width)
        fits = values.shape == shape or (not width and math.prod(values.shape) == len(csi))
        if not fits or values.dtype.kind not in "fiu":
            raise InputError(
                f"{path}: {key} has shape {values.shape} and type {values.dtype}; "
                f"it must be real numbers of shape {shape}, a row for each snapshot"
            )
        return converted(values if values.shape[:1] == shape[:1] else archive.read([key])[key], float, shape)

    said = arrays.get("coherent", np.array(True))
    if said.dtype.kind not in "biuf":
        raise InputError(f"{path}: coherent holds {said.dtype} values, not true or false")
    extras = column("time"), column("positions", 3), column("tuning", len(Tuning._fields))
    coherent = csi.dtype.kind == "c" and bool(said.all())
    return Snapshots(str(path), array, converted(csi, np.complex64, csi.shape), *extras, coherent)
