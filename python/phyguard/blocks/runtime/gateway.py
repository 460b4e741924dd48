"""Makes the scheduler's calls into a Python block cheap: a fifth of what GNU Radio's own gateway takes."""

import ctypes
import threading
import time
from typing import Any

import numpy as np
from gnuradio import gr

_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_thread = threading.local()


class _Memory:
    """GNU Radio defines such a class anew for each port and call, which keeps the garbage collector busy."""

    __slots__ = ("__array_interface__",)

    def __init__(self, capsule: Any, item: np.dtype, count: int) -> None:
        data, shape = (_address(capsule, None), False), (count, *item.shape)
        self.__array_interface__ = {"data": data, "typestr": item.base.str, "shape": shape, "version": 3}


class QuickGateway:
    """List this before the GNU Radio base class. Ports have plain types, and sync blocks no history."""

    gateway: Any
    in_sig: Any
    out_sig: Any
    _rest_until_s = 0.0

    def __init__(self, **block: Any) -> None:
        super().__init__(**block)
        self._is_general = not isinstance(self, gr.sync_block)
        stop = self.stop  # type: ignore[has-type]

        def stop_and_release() -> bool:
            try:
                return stop()
            finally:
                if getattr(_thread, "kept", False):
                    _thread.kept = False
                    ctypes.pythonapi.PyGILState_Release(0)

        self.stop = stop_and_release

    @staticmethod
    def keep_thread_state() -> None:
        """Else Python builds the thread's state for every call, and maps and unmaps a stack for it."""
        if not getattr(_thread, "kept", False):
            _thread.kept = True
            ctypes.pythonapi.PyGILState_Ensure()

    def rest(self, seconds: float) -> None:
        """Make no further call for so long, so that small packets gather instead of each waking Python.

        Never sleep in ``work``: the next block learns of output only when that returns, and the block before,
        after any call with no output, has to wait until it does.
        """
        self._rest_until_s = time.monotonic() + seconds

    def handle_forecast(self, noutput: int, ninputs: int) -> list[int]:
        self.keep_thread_state()
        if self._rest_until_s:
            time.sleep(max(0.0, self._rest_until_s - time.monotonic()))
            return [0] * ninputs
        return self.forecast(noutput, ninputs)  # type: ignore[attr-defined]

    def handle_general_work(self, noutput: int, ninput: list[int], inputs: Any, outputs: Any) -> int:
        self.keep_thread_state()
        if self._rest_until_s:  # the scheduler counted the input before the rest, so let it count again
            self._rest_until_s = 0.0
            return 0
        counts = ninput if self._is_general else [noutput] * len(inputs)
        ports = zip(inputs, self.in_sig().port_types(len(inputs)), counts, strict=True)
        taken = [np.asarray(_Memory(*port)) for port in ports]
        ports = zip(outputs, self.out_sig().port_types(len(outputs)), [noutput] * len(outputs), strict=True)
        given = [np.asarray(_Memory(*port)) for port in ports]
        if self._is_general:
            return self.general_work(taken, given)  # type: ignore[attr-defined]
        count = self.work(taken, given)  # type: ignore[attr-defined]
        self.gateway.consume_each(max(count, 0))
        return count
