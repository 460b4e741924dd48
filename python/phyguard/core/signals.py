"""Makes the signals that ask a program to stop unwind its stack, as Ctrl-C does."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_REPEAT_S = 2.0


class _StopSignal(KeyboardInterrupt):
    """Python would die of SIGINT at its exit if a plain one had passed through ``exec``, as in an import."""


@contextmanager
def handling(numbers: Iterable[int], handler: Callable[[int], object]) -> Iterator[None]:
    """Call ``handler`` on these signals meanwhile. Off the main thread, which none reaches, this does nothing."""
    if threading.current_thread() is not threading.main_thread():
        numbers = ()
    previous = {number: signal.signal(number, lambda got, _: handler(got)) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, signal.SIG_DFL if earlier is None else earlier)


def _heeded() -> list[int]:
    """Under nohup, or in a script's background job, some are ignored."""
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    return [number for number in stops if signal.getsignal(number) not in (signal.SIG_IGN, None)]


@contextmanager
def interruptible(*even_if_ignored: int) -> Iterator[list[int]]:
    """Let SIGINT, SIGTERM and SIGHUP raise ``KeyboardInterrupt``. Yield the list of those that came."""
    received: list[int] = []
    calm_until_s = 0.0

    def interrupt(number: int) -> None:
        nonlocal calm_until_s
        # A supervisor often signals both a process and its group, and the echo must not cut the clean-up short.
        if number == signal.SIGINT or time.monotonic() > calm_until_s:
            calm_until_s = time.monotonic() + _REPEAT_S
            received.append(number)
            raise _StopSignal

    def again(unraisable: Any) -> None:
        """An exception cannot leave a finaliser or a C library's callback, so the signal would be lost."""
        nonlocal calm_until_s
        if not (unraisable.exc_type is _StopSignal and received):
            other(unraisable)
            return
        timers.append(threading.Timer(0.02, signal.pthread_kill, [threading.get_ident(), received[-1]]))
        timers[-1].start()
        calm_until_s = 0.0

    timers: list[threading.Timer] = []
    other, sys.unraisablehook = sys.unraisablehook, again
    with handling({*_heeded(), *even_if_ignored}, interrupt):
        try:
            yield received
        finally:
            sys.unraisablehook = other
            for timer in timers:
                timer.cancel()


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put those signals off until the block has ended."""
    received: list[int] = []
    try:
        with handling(_heeded(), received.append):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
