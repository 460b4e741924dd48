"""A bounded queue that drops its oldest items, so that a slow reader never holds up a radio."""

from collections import deque
from typing import Any, Generic, Protocol, TypeVar


class _Batch(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Any: ...


Batch = TypeVar("Batch", bound=_Batch)


class Backlog(Generic[Batch]):
    """Items come and go in batches: anything with a length and slices. Its own length counts items.

    It takes no lock.
    """

    def __init__(self) -> None:
        self._batches: deque[Batch] = deque()
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def put(self, batch: Batch) -> None:
        if len(batch):
            self._batches.append(batch)
            self._count += len(batch)

    def take(self, most: int) -> Batch:
        """Remove and return the oldest batch, or its first ``most`` items."""
        batch = self._batches.popleft()
        if len(batch) > most:
            self._batches.appendleft(batch[most:])
            batch = batch[:most]
        self._count -= len(batch)
        return batch

    def shed(self, keep: int) -> int:
        """Drop all but the newest ``keep`` items, and return how many went."""
        before = self._count
        while self._count > keep:
            self.take(self._count - keep)
        return before - self._count
