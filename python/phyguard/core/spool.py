"""A place to put arrays aside, so that a long input need not stay in memory."""

import json
import math
import tempfile
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

_IN_MEMORY_BYTES = 4 << 20


class Slot(NamedTuple):
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]


class Spool:
    """Past a few megabytes it is a temporary file with no name, which goes with the process however that ends."""

    def __init__(self, name: object) -> None:
        self._name, self._size, self._lock = name, 0, threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, array: NDArray[Any]) -> Slot:
        data = array.tobytes()
        with self._lock:
            try:
                self._file.seek(self._size)
                whole = self._file.write(data) == len(data)
            except OSError:
                whole = False
            if not whole:
                raise InputError(
                    f"{tempfile.gettempdir()} has no room to work on {self._name}: free some, or set TMPDIR"
                )
            self._size += len(data)
            return Slot(self._size - len(data), array.dtype, array.shape)

    def put_json(self, value: Any) -> Slot:
        return self.put(np.frombuffer(json.dumps(value).encode(), np.uint8))

    def get_json(self, slot: Slot) -> Any:
        return json.loads(self.get(slot).tobytes())

    def get(self, slot: Slot, first: int = 0, count: int | None = None) -> NDArray[Any]:
        """Return an array, or some of its rows, read-only."""
        row_bytes = slot.dtype.itemsize * math.prod(slot.shape[1:])
        count = slot.shape[0] - first if count is None else min(count, slot.shape[0] - first)
        with self._lock:
            self._file.seek(slot.offset + first * row_bytes)
            data = self._file.read(count * row_bytes)
        return np.frombuffer(data, slot.dtype).reshape(count, *slot.shape[1:])
