"""A JSON Lines log of bounded size."""

from collections.abc import Mapping
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

from .errors import InputError
from .files import PathLike
from .jsonlines import append_line, to_line

MOST_KEPT = 10_000


class RotatingLog:
    """Appends to ``path``. When that is full it becomes ``path.1``, and so on up to ``path.<keep>``."""

    def __init__(self, path: PathLike, most_bytes: int, keep: int) -> None:
        self._path, self._most_bytes = Path(path), most_bytes
        if not 1 <= keep <= MOST_KEPT:
            raise InputError(f"a log cannot keep {keep} older files: keep 1 to {MOST_KEPT}")
        if self._path.exists() and not self._path.is_file():
            raise InputError(f"{path} is not a plain file, so it cannot be rotated: give the log's own path")
        self._rotate = RotatingFileHandler(path, backupCount=keep, delay=True).doRollover
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.open("a+b").close()  # an unwritable path is an error now, not at the first record

    def write(self, record: Mapping[str, Any]) -> None:
        """Append a whole line, or raise ``OSError`` and leave the file as it was."""
        line = to_line(record)
        if self._path.exists() and self._path.stat().st_size > max(0, self._most_bytes - len(line) - 1):
            self._rotate()
        append_line(self._path, line)
