"""What connections share whose equipment is asked, or whose file is read."""

import time
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import InputError
from ...core.files import read_at_most
from .dumps import IDLE_S, as_text

REPLY_S = 1.0
MOST_FILE_BYTES = 4 << 20


def poll_times(interval_s: float) -> Iterator[float]:
    """Yield zero at once and then every ``interval_s``, and between those the length of each sleep."""
    due_s = time.monotonic()
    while True:
        if (now_s := time.monotonic()) >= due_s:
            due_s = max(due_s + interval_s, now_s)
            yield 0
        else:
            yield (wait_s := min(IDLE_S, due_s - now_s))
            time.sleep(wait_s)


def read_statistics(path: Path) -> str:
    return as_text(
        read_at_most(path, MOST_FILE_BYTES, "a live source", "give the file of current statistics")
    )


def the_only(what: str, found: list[str], example: str) -> str:
    if len(found) != 1:
        raise InputError(f"there is {'more than one' if found else 'no'} {what}: name one, such as {example}")
    return found[0]


def file_at(address: str) -> Path:
    try:
        return Path(address).expanduser()
    except (RuntimeError, ValueError):
        raise InputError(f"{address!r} is in the home of an unknown user: give the whole path") from None
