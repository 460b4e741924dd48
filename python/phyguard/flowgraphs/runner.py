"""Runs a top block to its end, a signal or a fault."""

import signal
import threading
import time
from collections.abc import Callable
from typing import Any

from ..blocks.runtime.callback_sink import IN, callback_sink
from ..blocks.runtime.guard import catching_faults
from ..core.signals import handling

_WAITER = "phyguard flowgraph"


class Listening:
    """List this before ``gr.top_block`` for a flowgraph whose messages go to plain functions."""

    msg_connect: Any
    _listeners: tuple[callback_sink, ...] = ()

    def listen(self, block: Any, port: Any, receive: Callable[[Any], None]) -> None:
        """Call ``receive`` with each message that ``block`` publishes on ``port``."""
        self._listeners += (callback_sink(receive),)
        self.msg_connect(block, port, self._listeners[-1], IN)

    def run_to_end(self, tick: Callable[[], bool | None] | None = None) -> bool:
        """Run as ``run`` does, and deliver every message before returning."""
        try:
            return run(self, tick)
        finally:
            for listener in self._listeners:
                listener.drain()


def is_stuck() -> bool:
    """Whether ``run`` gave up on a block that would not stop. The interpreter would then hang at its exit."""
    return any(thread.name == _WAITER for thread in threading.enumerate())


def run(top: Any, tick: Callable[[], bool | None] | None = None) -> bool:
    """Run ``top``, and return whether it ended by itself rather than by SIGINT, SIGTERM or ``tick``.

    ``tick`` is called about ten times a second; it returns true to stop, or raises. A fault inside a block
    is raised here, after the flowgraph has stopped.
    """
    faults: list[Exception] = []
    finished = threading.Event()

    def wait() -> None:
        top.wait()
        finished.set()

    signals: list[int] = []
    with catching_faults(faults.append):
        waiter = threading.Thread(target=wait, name=_WAITER, daemon=True)
        try:
            with handling((signal.SIGINT, signal.SIGTERM), signals.append):
                top.start()
                waiter.start()
                while not (_pause(finished) or faults or signals or (tick and tick())):
                    pass
                completed = finished.is_set()
        finally:
            if waiter.ident:
                if not finished.is_set():
                    top.stop()
                waiter.join(timeout=10)
    if faults:
        raise faults[0]
    return completed


def _pause(finished: threading.Event) -> bool:
    """On Python 3.10, ``finished.wait`` goes by the wall clock, and would oversleep if that were set back."""
    for _ in range(2):
        if not finished.is_set():
            time.sleep(0.05)
    return finished.is_set()
