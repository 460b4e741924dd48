"""The base of blocks that take windows: on replay it handles every one, and live it never stalls the radio."""

from collections.abc import Callable
from functools import partial

import numpy as np
from gnuradio import gr

from ...core.log import log
from ...core.outbox import Outbox
from ...jamming.window import Window
from .guard import Guarded
from .items import as_bytes, as_records
from .window_item import WINDOW, unpack

_MOST_WAITING = 8
_WAIT_S, _STOP_S = 0.02, 5.0


class WindowSink(Guarded, gr.basic_block):
    """Subclasses give ``take``. It runs on a thread of its own, one window at a time and in order."""

    takes_early = False
    """Whether it also takes the early windows that follow a sudden change."""

    def __init__(self, name: str, on_error: str = "exit") -> None:
        super().__init__(name=name, in_sig=[as_bytes(WINDOW)], out_sig=None, on_error=on_error)
        self._windows = Outbox(name, self._take_next, _MOST_WAITING)
        self._queued = self._early_put = self._early_taken = self._early_lost = 0

    @property
    def shed(self) -> int:
        """How many live windows were dropped, oldest first, because ``take`` could not keep up."""
        return self._windows.lost - self._early_lost

    def take(self, window: Window) -> None:
        raise NotImplementedError

    def _take_next(self, waiting: tuple[Window, int]) -> None:
        window, early_before = waiting
        self._early_lost = early_before - self._early_taken
        self._early_taken += window.early
        self.guarded(self.take, window)

    def prepare(self) -> None:
        """Runs on that thread before the first window."""

    def start(self) -> bool:
        self._windows.open(partial(self.guarded, self.prepare))
        return True

    def stop(self) -> bool:
        self._windows.close(_STOP_S, most_s=_STOP_S)
        if self.shed:
            log.warning("%s could not keep up and shed %d windows", self.name(), self.shed)
        return True

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        if self._queued > self.nitems_read(0):  # waiting in ``general_work`` would hold up the block before
            self._windows.wait(_WAIT_S, most_s=_WAIT_S)
        return [1]

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        items, first = as_records(input_items[0], WINDOW), self.nitems_read(0)
        for item in items[self._queued - first :]:
            window = unpack(item)
            if self._windows.full and not window.live:
                break
            if self.takes_early or not window.early:
                self._windows.put((window, self._early_put))
                self._early_put += window.early
            self._queued += 1
        # The newest item stays unconsumed until all is done, so that the flowgraph cannot end before that.
        self.consume(0, max(0, self._queued - first - (not self._windows.idle)))
        return 0


class window_callback(WindowSink):
    """Calls a function with each window."""

    def __init__(self, name: str, take: Callable[[Window], None]) -> None:
        super().__init__(name)
        self._take = take

    def take(self, window: Window) -> None:
        self._take(window)
