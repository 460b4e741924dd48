"""Arrays that stay on disk until their rows are asked for, and NumPy's own file layout."""

import io
import math
import warnings
from collections.abc import Callable
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

PIECE_BYTES = 1 << 20
"""What is read or written at once."""
_LONGEST_HEADER = 10_000


class Rows:
    """Has a length and is indexed like an array. ``read(start, stop)`` gives consecutive rows."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, read: Callable[[int, int], NDArray]) -> None:
        self.shape, self.dtype, self._read = shape, np.dtype(dtype), read

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> NDArray:
        chosen = range(len(self))[rows] if isinstance(rows, (int, slice)) else np.arange(len(self))[rows]
        if isinstance(chosen, int):
            return self[chosen : chosen + 1][0]
        out = np.empty((len(chosen), *self.shape[1:]), self.dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            if isinstance(chosen, range) and chosen.step == 1 and chosen:
                out[:] = self._read(chosen.start, chosen.stop).reshape(out.shape)
            else:
                for at in np.argsort(chosen).tolist():  # a compressed file is read forwards only
                    out[at] = self._read(int(chosen[at]), int(chosen[at]) + 1).reshape(self.shape[1:])
        return out


def rows_a_piece(rows: "Rows | NDArray") -> int:
    return max(1, PIECE_BYTES // max(1, rows.dtype.itemsize * math.prod(rows.shape[1:])))


class NpyHeader(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype
    offset: int

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def read_header(file: IO[bytes], size: int) -> NpyHeader:
    """Return the header of an ``.npy`` of ``size`` bytes. Raise ``ValueError`` unless plain values fill it."""
    start = io.BytesIO(file.read(_LONGEST_HEADER))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            short = np.lib.format.read_magic(start) == (1, 0)
            parse = np.lib.format.read_array_header_1_0 if short else np.lib.format.read_array_header_2_0
            shape, fortran_order, dtype = parse(start)
            header = NpyHeader(shape, fortran_order, dtype, start.tell())
    except Exception as error:  # it is Python text, whose parser raises many kinds
        raise ValueError("it has no NumPy header") from error
    if header.dtype.kind not in "biufcUS" or not header.dtype.itemsize:
        raise ValueError("it holds pickled objects or records, which are never loaded")
    if not all(0 <= length <= size for length in header.shape) or header.offset + header.nbytes > size:
        raise ValueError(f"it is too short for its shape of {header.shape}")
    return header


def read_values(file: IO[bytes], header: NpyHeader) -> NDArray:
    """Return the whole array."""
    values = np.empty(math.prod(header.shape), header.dtype)
    file.seek(header.offset)
    for at in range(0, header.nbytes, PIECE_BYTES):
        piece = values.view(np.uint8)[at : at + PIECE_BYTES]
        piece[:] = np.frombuffer(file.read(len(piece)), np.uint8, len(piece))
    return values.reshape(header.shape, order="F" if header.fortran_order else "C")


def write_values(file: IO[bytes], values: Any) -> None:
    """Write an ``.npy``, in pieces if ``values`` are ``Rows``."""
    if not isinstance(values, Rows):
        np.lib.format.write_array(file, np.asarray(values), allow_pickle=False)
        return
    header = {"descr": values.dtype.str, "fortran_order": False, "shape": values.shape}
    np.lib.format.write_array_header_1_0(file, header)
    for at in range(0, len(values), step := rows_a_piece(values)):
        file.write(values[at : at + step].tobytes())


def converted(values: Rows | NDArray, dtype: DTypeLike, shape: tuple[int, ...]) -> Rows | NDArray:
    """Return the same rows with another type and shape."""
    if isinstance(values, Rows):
        return Rows(shape, dtype, lambda start, stop: values[start:stop])
    with np.errstate(over="ignore", invalid="ignore"):
        return values.astype(dtype, copy=False).reshape(shape)
