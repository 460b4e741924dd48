"""The recent end of a stream, in one array that is seldom moved."""

import numpy as np
from numpy.typing import DTypeLike, NDArray


class RecentItems:
    """Items join at the back and leave at the front. ``items`` is a view, valid until the next ``extend``."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._buffer = np.empty(0, dtype)
        self._first = self._end = 0

    @property
    def items(self) -> NDArray:
        return self._buffer[self._first : self._end]

    def extend(self, count: int) -> NDArray:
        """Add this many items, and return them to be filled in."""
        if self._end + count > len(self._buffer):
            kept = self.items
            if not 2 * (len(kept) + count) <= len(self._buffer) <= 16 * (len(kept) + count):
                self._buffer = np.empty((3 * (len(kept) + count), *kept.shape[1:]), kept.dtype)
            self._first, self._end = 0, len(kept)
            self.items.view(np.uint8)[:] = kept.view(np.uint8)  # much faster than a copy of records
        self._end += count
        return self._buffer[self._end - count : self._end]

    def drop(self, count: int) -> None:
        self._first += count
