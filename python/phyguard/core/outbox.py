"""Hands records to something that may block or fail, without ever making the sender wait."""

import atexit
import math
import os
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

from .backlog import Backlog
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
        self._waiting: Backlog[list[Any]] = Backlog()
        self._changed = threading.Condition()
        self._serving = self._busy = self._closed = self._given_up = False

    @property
    def idle(self) -> bool:
        return not (self._waiting or self._busy)

    @property
    def full(self) -> bool:
        """Whether another ``put`` would cost the oldest record."""
        return len(self._waiting) >= self._most

    def open(self, prepare: Callable[[], object] | None = None) -> None:
        """Start the thread, as the first ``put`` would. A new thread calls ``prepare``, which must not raise."""
        with self._changed:
            self._closed = False
            if not self._serving:
                threading.Thread(target=self._serve, args=(prepare,), name=self.name, daemon=True).start()
                self._serving, self._busy = True, prepare is not None

    def put(self, record: Any) -> None:
        with self._changed:
            self._waiting.put([record])
            if count := self._waiting.shed(self._most):
                self._lose(count, _BLOCKED)
            self.open()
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

    def wait(self, patience_s: float | None, most_s: float = math.inf) -> bool:
        """Wait until nothing is left to write, for about ``most_s`` at most, and return whether that is so.

        An output that takes nothing for ``patience_s`` is not waited for.
        """
        end_s = time.monotonic() + most_s
        with self._changed:
            while not self.idle:
                if time.monotonic() > end_s or not self._changed.wait(patience_s):
                    return False
        return True

    def close(self, patience_s: float = 2.0, most_s: float = math.inf) -> bool:
        """As ``wait``, but what is left then counts as lost, and the thread ends until the next ``put``."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            if not self._given_up and self.wait(patience_s, most_s):
                return True
            self._lose(self._waiting.shed(0) + (self._busy and not self._given_up), _BLOCKED)
            self._given_up = self._busy
            return False

    def _lose(self, count: int, problem: str) -> None:
        self.lost += count
        self.problem = problem

    def _serve(self, prepare: Callable[[], object] | None) -> None:
        if prepare:
            prepare()
            with self._changed:
                self._finish_one()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if not self._waiting:
                    self._serving = False
                    return
                self._busy = True
                (record,) = self._waiting.take(1)
            error = self.fault or self._try(record)
            with self._changed:
                self._finish_one()
                if error:
                    self._lose(1, describe(error))
                elif not self._waiting:
                    self.problem = None

    def _finish_one(self) -> None:
        self.lost -= self._given_up  # it was counted too soon
        self._busy = self._given_up = False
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
