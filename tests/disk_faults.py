"""Strikes an action at each of its steps on the disk, in turn."""

import errno
import os
import shutil
import signal
import sys
from contextlib import suppress

from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.core.signals import interruptible

FAULTS = ("kill", "sigterm", "full disk")
_NEED_ROOM = {"write", "flush", "fsync"}
_STEPS = _NEED_ROOM | {"open", "mkdir", "rename", "replace", "unlink", "rmdir", "flock", "truncate"}


def _run(action, folder, on_step):
    def watch(_, event, function):
        if event == "c_call" and function.__name__ in _STEPS:
            owner = function.__module__ or type(function.__self__).__module__
            if owner in ("posix", "fcntl", "io", "_io") and "Bytes" not in function.__qualname__:
                on_step(function.__name__)

    sys.setprofile(watch)
    try:
        with interruptible():
            action(folder)
    finally:
        sys.setprofile(None)


def aftermaths(fault, before, action):
    """Yield a copy of the folder ``before`` for each step, as ``action(folder)`` leaves it if struck there.

    What kill -9 leaves is what the disk holds at that moment, less the locks, so a copy stands in for it.
    """
    steps, copies = [], []

    def fresh(name, source=before):
        return shutil.copytree(source, before.with_name(f"{before.name}-{name}"))

    def note(name):
        steps.append(name)
        if fault == "kill":
            copies.append(fresh(len(steps), whole))

    _run(action, whole := fresh("whole"), note)
    assert len(steps) > 5
    yield from copies
    for number, name in enumerate(steps):
        if fault == "sigterm" or (fault == "full disk" and name in _NEED_ROOM):
            left = iter(range(number, -len(steps) * 9, -1))

            def strike(_, left=left):
                if next(left) == 0:
                    if fault == "full disk":
                        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                    signal.raise_signal(signal.SIGTERM)

            with suppress(KeyboardInterrupt, OSError, InputError):
                _run(action, folder := fresh(number), strike)
            yield folder


def leftovers(folder):
    return [path.name for pattern in ("*.part", ".arriving-*") for path in folder.rglob(pattern)]
