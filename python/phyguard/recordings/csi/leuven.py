"""The KU Leuven ultra-dense data set: one file a snapshot, read only when it is needed."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...csi.archive import MOST_BYTES
from ...csi.geometry import Array
from ...csi.snapshots import Snapshots
from ...csi.stored import Rows, read_header, read_values

TRACK_LENGTH = 251
FREQUENCIES_HZ = 2.61e9 + (np.arange(100) - 49.5) * 180e3
"""One subcarrier from each resource block of a 20 MHz LTE carrier. The data set does not list them."""


def _load(path: Path, kinds: str = "fiu") -> NDArray:
    if not path.is_file():
        raise InputError(f"{path} does not exist: a KU Leuven folder has antenna_positions.npy and samples/")
    if (size := path.stat().st_size) > MOST_BYTES:
        raise InputError(f"{path} is larger than {MOST_BYTES >> 20} MiB, the limit in a KU Leuven folder")
    try:
        with path.open("rb") as file:
            values = read_values(file, read_header(file, size))
    except ValueError as error:
        raise InputError(f"{path} is damaged, or is not a plain NumPy array") from error
    if values.dtype.kind not in kinds or not values.ndim:
        raise InputError(
            f"{path} holds {values.dtype} values of shape {values.shape}, not those of the data set"
        )
    return values


def _samples(folder: Path, numbers: range, shape: tuple[int, int]) -> Rows:
    def one(number: int) -> NDArray:
        if (sample := _load(path := _sample_path(folder, number), "cfiu")).shape != shape:
            raise InputError(f"{path} has shape {sample.shape}, not {shape}")
        return sample

    return Rows((len(numbers), *shape), np.complex64, lambda a, b: np.array([one(n) for n in numbers[a:b]]))


def _sample_path(folder: Path, number: int) -> Path:
    return folder / "samples" / f"channel_measurement_{number:06d}.npy"


def _track_numbers(folder: Path, track: int) -> range:
    """Return the samples of a track that are there: a partial copy may end early."""
    numbers = range((track - 1) * TRACK_LENGTH, track * TRACK_LENGTH)
    while numbers and not _sample_path(folder, numbers[-1]).is_file():
        numbers = numbers[:-1]
    return numbers


def is_leuven(path: Path) -> bool:
    """No other format is a folder, and the reader says what one lacks."""
    return path.is_dir()


def read_leuven(folder: Path, tracks: Sequence[int] | None) -> list[Snapshots]:
    array = Array.checked(_load(folder / "antenna_positions.npy") / 1e3, FREQUENCIES_HZ, str(folder))
    places = folder / "user_positions.npy"
    positions = _load(places) / 1e3 if places.is_file() else None
    if tracks is None:
        with os.scandir(folder / "samples") as files:
            found = (re.fullmatch(r"channel_measurement_([0-9]{6})\.npy", file.name) for file in files)
            tracks = sorted({int(name[1]) // TRACK_LENGTH + 1 for name in found if name}) or [1]
    opened = []
    for track in tracks:
        if not (numbers := _track_numbers(folder, track)):
            raise InputError(
                f"{folder} has no track {track}: {_sample_path(folder, numbers.start)} is missing"
            )
        if positions is not None and (positions.shape[1:] != (3,) or len(positions) < numbers.stop):
            raise InputError(f"{places} has shape {positions.shape}: it needs x, y and z for every sample")
        known = None if positions is None else positions[numbers.start : numbers.stop]
        samples = _samples(folder, numbers, array.shape)
        opened.append(Snapshots(f"{folder} track {track}", array, samples, positions=known, number=track))
    return opened
