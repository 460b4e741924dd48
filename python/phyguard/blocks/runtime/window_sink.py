"""The base of blocks that take windows: on replay it handles every one, and live it never stalls the radio."""

import threading
from collections import deque
from collections.abc import Callable

import numpy as np
from gnuradio import gr

from ...core.log import log
from ...jamming.window import Window
from .guard import Guarded
from .items import as_bytes, as_records
from .window_item import WINDOW, unpack

_MOST_WAITING = 8


class WindowSink(Guarded, gr.basic_block):
    """Subclasses give ``take``. It runs on a thread of its own, one window at a time and in order.

    Attributes:
        shed: how many live windows were dropped, oldest first, because ``take`` could not keep up.
    """

    def __init__(self, name: str, on_error: str = "exit") -> None:
        super().__init__(name=name, in_sig=[as_bytes(WINDOW)], out_sig=None, on_error=on_error)
        self.shed = 0
        self._waiting: deque[Window] = deque()
        self._changed = threading.Condition()
        self._busy = self._stopping = False
        self._queued = 0
        self._worker: threading.Thread | None = None

    def take(self, window: Window) -> None:
        raise NotImplementedError

    def prepare(self) -> None:
        """Runs on that thread before the first window."""

    def start(self) -> bool:
        self._stopping = False
        self._worker = threading.Thread(target=self._serve, name=self.name(), daemon=True)
        self._worker.start()
        return True

    def stop(self) -> bool:
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        if self._worker:
            self._worker.join(timeout=5)
        with self._changed:  # what a stalled worker has left
            self.shed += 0 if self.failed else len(self._waiting) + self._busy
            self._waiting.clear()
        if self.shed:
            log.warning("%s could not keep up and shed %d windows", self.name(), self.shed)
        return True

    def _is_idle(self) -> bool:
        return not (self._waiting or self._busy)

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        with self._changed:  # here, since waiting in ``general_work`` would hold up the block before
            if self._queued > self.nitems_read(0):
                self._changed.wait_for(self._is_idle, timeout=0.02)
        return [1]

    def general_work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        items, first = as_records(input_items[0], WINDOW), self.nitems_read(0)
        with self._changed:
            for item in items[self._queued - first :]:
                window = unpack(item)
                if len(self._waiting) >= _MOST_WAITING:
                    if not window.live:
                        break
                    self._waiting.popleft()
                    self.shed += 1
                self._waiting.append(window)
                self._queued += 1
            self._changed.notify_all()
            idle = self._is_idle()
        # The newest item stays unconsumed until all is done, so that the flowgraph cannot end before that.
        self.consume(0, max(0, self._queued - first - (not idle)))
        return 0

    def _serve(self) -> None:
        try:
            self.prepare()
            self._take_all()
        except Exception as error:
            self.fail(error)

    def _take_all(self) -> None:
        while True:
            with self._changed:
                self._busy = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._waiting or self._stopping)
                if not self._waiting:
                    return
                window, self._busy = self._waiting.popleft(), True
            self.take(window)


class window_callback(WindowSink):
    """Calls a function with each window."""

    def __init__(self, name: str, take: Callable[[Window], None]) -> None:
        super().__init__(name)
        self._take = take

    def take(self, window: Window) -> None:
        self._take(window)
