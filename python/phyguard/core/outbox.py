"""Hands records to something that may block or fail, without ever making the sender wait."""

import atexit
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

from .errors import describe

MOST_WAITING = 4096
_BLOCKED = "it is blocked"

_outboxes: "weakref.WeakSet[Outbox]" = weakref.WeakSet()


class Outbox:
    """Calls ``write`` with each record, in order, on a thread of its own. When it is full, the oldest goes.

    Attributes:
        lost: how many records were not written.
        problem: why the latest of them was not, or None once the output has caught up.
        fault: an error that trying again cannot mend, such as a closed pipe. Nothing is written after it.
    """

    def __init__(self, name: str, write: Callable[[Any], object], most: int = MOST_WAITING) -> None:
        self.name, self._write, self._most = name, write, most
        self.lost = 0
        self.problem: str | None = None
        self.fault: Exception | None = None
        self._troubled = False
        self._empty()
        _outboxes.add(self)

    def _empty(self) -> None:
        self._waiting: deque[Any] = deque()
        self._changed = threading.Condition()
        self._serving = self._busy = self._closed = self._given_up = False

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._busy)

    def put(self, record: Any) -> None:
        with self._changed:
            if len(self._waiting) >= self._most:
                self._waiting.popleft()
                self._lose(1, _BLOCKED)
            self._waiting.append(record)
            self._closed = False
            if not self._serving:
                threading.Thread(target=self._serve, name=self.name, daemon=True).start()
                self._serving = True
            self._changed.notify_all()

    def news(self) -> str | None:
        """Return a line for a person if, since the last call, losses have begun or ceased."""
        problem = self.problem
        if bool(problem) == self._troubled:
            return None
        self._troubled = bool(problem)
        if problem:
            return f"{self.name} is losing records: {problem}"
        return f"{self.name} works again; {self.lost} records were lost"

    def wait(self, patience_s: float | None) -> bool:
        """Wait until nothing is left to write. Return False if the output took nothing for ``patience_s``."""
        with self._changed:
            while not self.idle:
                if not self._changed.wait(patience_s):
                    return False
        return True

    def close(self, patience_s: float = 2.0) -> bool:
        """As ``wait``, but what is left then counts as lost, and the thread ends until the next ``put``."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            if not self._given_up and self.wait(patience_s):
                return True
            self._lose(len(self._waiting) + (self._busy and not self._given_up), _BLOCKED)
            self._waiting.clear()
            self._given_up = self._busy
            return False

    def _lose(self, count: int, problem: str) -> None:
        self.lost += count
        self.problem = problem

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if not self._waiting:
                    self._serving = False
                    return
                self._busy = True
                record = self._waiting.popleft()
            error = self.fault or self._try(record)
            with self._changed:
                self.lost -= self._given_up  # it was counted too soon
                self._busy = self._given_up = False
                if error:
                    self._lose(1, describe(error))
                elif not self._waiting:
                    self.problem = None
                self._changed.notify_all()

    def _try(self, record: Any) -> Exception | None:
        try:
            self._write(record)
        except Exception as error:
            if isinstance(error, BrokenPipeError) or not isinstance(error, OSError):
                self.fault = error
            return error
        return None


@atexit.register
def flush() -> None:
    """Write what waits in every outbox, the log's included. Call it before ``os._exit``."""
    for outbox in list(_outboxes):
        outbox.close()


def _leave_to_parent() -> None:
    for outbox in _outboxes:
        outbox._empty()


os.register_at_fork(after_in_child=_leave_to_parent)
