"""Child processes that cannot outlive their parent.

Each child runs this module, which calls one function. It holds a pipe from its parent, and ends when that
pipe closes, as it does even when the parent is killed.
"""

import importlib
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

_ORPHAN_S = 30


class Child:
    """Runs ``module:function`` with ``arguments`` as its command line. ``on_line`` gets what it prints.

    ``own_session`` is for a child that will call ``lower_priority``. ``grace_s`` is how long it may take to stop.
    """

    def __init__(
        self,
        target: str,
        *arguments: Any,
        on_line: Callable[[str], None] | None = None,
        own_session: bool = False,
        grace_s: float = 6,
        **environment: str,
    ) -> None:
        self._grace_s = grace_s
        self.tail: deque[str] = deque(maxlen=40)
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-m", __name__, target, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **environment},
            start_new_session=own_session,
        )
        self._reader = threading.Thread(target=self._read, args=[on_line], daemon=True)
        self._reader.start()

    @property
    def status(self) -> int | None:
        """The exit status, or None while it runs."""
        return self._process.poll()

    def last_words(self) -> str:
        self._reader.join(timeout=1)
        return next((line for line in reversed(self.tail) if line), f"exit status {self.status}")

    def ask_to_stop(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()

    def stop(self) -> None:
        self.ask_to_stop()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(self._grace_s)
        finally:
            self._process.kill()
            self._process.wait()
        self._reader.join(timeout=1)

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _read(self, on_line: Callable[[str], None] | None) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self.tail.append(line.strip())
                if on_line:
                    on_line(line.strip())


def free_addresses(count: int) -> list[str]:
    """Return loopback addresses whose ports are free now."""
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]


def lower_priority(nice: int) -> None:
    """Make the calling thread, and those that it starts, give way. At 19 they get idle time only."""
    if nice <= os.getpriority(os.PRIO_PROCESS, 0):
        return
    os.setpriority(os.PRIO_PROCESS, 0, nice)
    with suppress(OSError):
        if nice == 19:
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    # Where Linux shares the CPU out by session, a nice value counts only inside its own session.
    if os.getsid(0) == os.getpid():
        with suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(nice))


def _end_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_ORPHAN_S)
    os._exit(1)


if __name__ == "__main__":
    with suppress(PermissionError):
        os.setpgid(0, 0)  # so that Ctrl-C reaches the parent alone, which stops things in order
    threading.Thread(target=_end_with_parent, daemon=True).start()
    del sys.argv[0]
    module, _, function = sys.argv[0].partition(":")
    sys.exit(getattr(importlib.import_module(module), function)())
