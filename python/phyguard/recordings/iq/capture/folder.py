"""A folder of captures under a quota. A ledger says which files are its own, and no other is ever deleted."""

import fcntl
import glob
import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sigmf

from ....core.errors import DAMAGE, InputError
from ....core.files import NO_ROOM, PathLike, atomic_write

LEDGER = ".phyguard-captures.json"
_VERSION = 1
_ENDINGS = (sigmf.SIGMF_METADATA_EXT, sigmf.SIGMF_DATASET_EXT)
_SPARE_BYTES = 100_000_000
"""Left free on the disk, for the logs."""
METADATA_BYTES = 4096

FileStamps = list[list[int]]
"""The size and modification time of a capture's two files. One that the user has changed is theirs."""


class CaptureFolder:
    def __init__(self, path: PathLike, quota_bytes: float) -> None:
        self.path, self._quota_bytes = Path(path), quota_bytes
        self.path.mkdir(parents=True, exist_ok=True)
        self._lock = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{path} takes another program's captures: give each its own folder") from None
        self._own = self._read_ledger()
        for name in [name for name, stamps in self._own.items() if not stamps]:
            self._keep_if_whole(name)
        try:
            self._save()  # an unwritable folder is an error now, not at the first event
        except OSError as error:
            if error.errno not in NO_ROOM:  # that must not keep a sensor from starting
                raise

    def __del__(self) -> None:
        self.close()

    def close(self) -> None:
        if (lock := vars(self).pop("_lock", None)) is not None:
            os.close(lock)

    @property
    def used_bytes(self) -> int:
        return sum(size for stamps in list(self._own.values()) for size, _ in stamps)

    @contextmanager
    def adding(self, name: str, most_bytes: int) -> Iterator[Path]:
        """Delete the oldest captures until there is room, and yield a stem that no file has."""
        self._own = {
            name: known for name, known in self._own.items() if known and known == self._stamps(name)
        }
        spare_bytes = shutil.disk_usage(self.path).free - _SPARE_BYTES
        room_bytes = min(self._quota_bytes, self.used_bytes + spare_bytes) - most_bytes - METADATA_BYTES
        if room_bytes < 0:
            raise InputError(f"the disk of {self.path} is nearly full")
        excess_bytes = self.used_bytes - room_bytes
        while excess_bytes > 0:
            oldest = next(iter(self._own))
            for path in self._files(oldest):
                path.unlink(missing_ok=True)
            excess_bytes -= sum(size for size, _ in self._own.pop(oldest))
        name = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII)[:100].lstrip(".-")
        names = (f"{name}-{n}" if n > 1 else name for n in itertools.count(1))
        name = next(name for name in names if not any(map(os.path.lexists, self._files(name))))
        self._own[name] = []
        self._save()
        try:
            yield self.path / name
        finally:
            self._keep_if_whole(name)
            with suppress(OSError):  # the next start settles it again
                self._save()

    def _keep_if_whole(self, name: str) -> None:
        """Keep a capture that was begun if it is whole, and else remove what a kill or a power cut left of it."""
        for partial in self.path.glob(f".{glob.escape(name)}.sigmf-*.part"):
            partial.unlink()
        self._own[name] = self._stamps(name)
        if not self._own[name]:
            (self.path / (name + sigmf.SIGMF_DATASET_EXT)).unlink(missing_ok=True)
            del self._own[name]

    def _files(self, name: str) -> list[Path]:
        return [self.path / (name + ending) for ending in _ENDINGS]

    def _stamps(self, name: str) -> FileStamps:
        try:
            return [[stat.st_size, stat.st_mtime_ns] for stat in map(Path.lstat, self._files(name))]
        except FileNotFoundError:
            return []

    def _read_ledger(self) -> dict[str, FileStamps]:
        path = self.path / LEDGER
        if not path.exists():
            return {}
        try:
            ledger = json.loads(path.read_bytes())
            newer = ledger["version"] > _VERSION
            own = (
                {} if newer else {n: [[int(a), int(b)] for a, b in i] for n, i in ledger["captures"].items()}
            )
        except DAMAGE as error:
            raise InputError(f"{path} is damaged: delete it, and the captures there will be kept") from error
        if newer:
            raise InputError(f"{path} was written by a newer gr-phyguard: upgrade, or use another folder")
        return {
            name: stamps for name, stamps in own.items() if re.fullmatch(r"[\w.-]{1,200}", name, re.ASCII)
        }

    def _save(self) -> None:
        with atomic_write(self.path / LEDGER) as file:
            file.write(json.dumps({"version": _VERSION, "captures": self._own}).encode())
