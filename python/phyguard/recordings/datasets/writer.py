"""Appends windows to a dataset. A writer never touches a file that was there before it."""

import hashlib
import json
import os
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from ...core.errors import DAMAGE, InputError
from ...core.files import NO_ROOM, PathLike, partial_folder, remove_abandoned, write_all
from ...core.signals import uninterrupted
from ...core.units import format_bytes
from ...jamming.site import SiteProfile
from .example import Example
from .layout import INDEX_ENDING, LONGEST_LINE, SHARD_ENDING, Layout, check_line, encode

SHARD_WINDOWS = 256
_SITE_BYTES = 80_000
_ARRIVING = ".arriving-"
"""Starts the name of a folder of finished shards, which are being moved into the dataset around it."""
_MOST_WRITERS = 16


class DatasetFull(InputError):
    """The disk has no room for another window. All earlier ones are intact."""


class QuotaReached(DatasetFull):
    """The folder is as large as it may be."""


class DatasetWriter:
    """Several writers, in any processes, may share a folder: each has shards of its own.

    Attributes:
        windows: how many this writer has added.
        size: the bytes in the folder.
    """

    def __init__(self, path: PathLike, quota_bytes: float = float("inf")) -> None:
        self.path, self.quota_bytes = Path(path), quota_bytes
        _refuse_file(self.path)
        self.path.mkdir(parents=True, exist_ok=True)
        if not os.access(self.path, os.W_OK):
            raise InputError(f"{path} cannot be written to: choose another folder, or change its permissions")
        _move_in_arrivals(self.path)
        self.windows = self._shards = 0
        self.size, self._measure_at = 0, 0.0
        self._measure()
        self.layout = _layout_in(self.path)
        self._name = _next_name(self.path)
        self._files: list[BinaryIO] = []

    def __enter__(self) -> "DatasetWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def check(self, layout: Layout) -> None:
        """Raise unless such windows can join those in the folder."""
        self.layout = self.layout or layout
        self.layout.check(layout, self.path, "the new windows")

    def add(
        self, example: Example, burst: tuple[float, float] | None = None, straddles: bool = False
    ) -> None:
        """Append one window. ``notes["group"]`` names windows that belong on one side of any split.

        Args:
            burst: when the schedule entry that gave the label starts and ends, in UTC if the window has it.
            straddles: the label changed inside the window.
        """
        layout = Layout.of(example.window)
        self.check(layout)
        line, data = encode(example.window)
        line |= {"label": example.label, "notes": example.notes, "size": len(data), "crc": zlib.crc32(data)}
        optional = {"burst": burst, "straddles": straddles, "site": example.site and _site_name(example.site)}
        line |= {key: value for key, value in optional.items() if value}
        try:
            check_line(line | {"at": 0}, layout)
        except DAMAGE as error:
            raise InputError("a window's label, settings or size are out of range for a dataset") from error
        site_path = self.path / "sites" / f"{line.get('site')}.json"
        new_site = None if not example.site or site_path.exists() else example.site
        if self.windows % SHARD_WINDOWS == 0:
            self.close()
            if self.size >= self._measure_at:
                self._measure()
        header = b"" if self._files else _as_line(layout.header())
        text = _as_line(line | {"at": self._files[0].tell() if self._files else 0})
        if len(text) > LONGEST_LINE:
            raise InputError(f"a window's label and notes take over {LONGEST_LINE} bytes: shorten them")
        needed = len(header) + len(text) + len(data) + _SITE_BYTES * bool(new_site)
        if self.size + needed > self.quota_bytes:
            raise QuotaReached(f"{self.path} has reached its quota of {format_bytes(self.quota_bytes)}")
        try:
            if new_site:
                new_site.save(site_path)
            self._append(header, data, text, durable=example.window.live)
        except OSError as error:
            self._abandon()
            if error.errno not in NO_ROOM:
                raise
            raise DatasetFull(
                f"the disk is full: {self.path} keeps the {self.windows} windows that were finished"
            ) from error
        self.windows, self.size = self.windows + 1, self.size + needed

    def close(self) -> None:
        try:
            for file in self._files:
                os.fsync(file.fileno())
        finally:
            self._abandon()

    def _abandon(self) -> None:
        while self._files:
            self._files.pop().close()

    def _measure(self) -> None:
        """Other writers may fill the folder too. The nearer the quota is, the sooner it is measured again."""
        self.size = folder_size(self.path)
        self._measure_at = self.size + (self.quota_bytes - self.size) / _MOST_WRITERS

    def _append(self, header: bytes, data: bytes, text: bytes, durable: bool) -> None:
        ends = [file.tell() for file in self._files] or [0, 0]
        try:
            if not self._files:
                stem = self.path / f"{self._name}-{self._shards:05d}"
                self._shards += 1
                for ending in (SHARD_ENDING, INDEX_ENDING):
                    self._files.append(stem.with_suffix(ending).open("xb", buffering=0))
            for file, piece in zip(self._files, (data, header + text), strict=True):
                write_all(file.fileno(), piece)
                if durable:  # the window reaches the disk before its line does, so a power cut tears nothing
                    os.fsync(file.fileno())
        except OSError:  # else each attempt on a full disk would leave a stump
            for file, end in reversed(list(zip(self._files, ends, strict=False))):
                with suppress(OSError):
                    file.truncate(end) if end else Path(file.name).unlink()
            raise


@contextmanager
def new_dataset(path: PathLike, append: bool = False) -> Iterator[DatasetWriter]:
    """Yield a writer whose windows appear at ``path`` only if the block ends without an error."""
    path = Path(path)
    _refuse_file(path)
    _move_in_arrivals(path)
    if not append and path.exists() and any(path.glob("[!.]*")):
        raise InputError(f"{path} exists already: choose another path, or add to it with --append")
    real = path.resolve()
    partial = None
    try:
        with partial_folder(real / "new" if real.exists() else real) as partial:
            with DatasetWriter(partial) as writer:
                writer.layout, writer._name = _layout_in(path), _next_name(path)
                yield writer
            # One rename decides. If a kill cuts the rest short, the next writer finishes it.
            with uninterrupted():
                partial.rename(real / f"{_ARRIVING}{writer._name}" if real.exists() else real)
                _move_in_arrivals(real)
    except DatasetFull as error:
        raise DatasetFull(f"the disk is full: nothing was added to {path}") from error
    except InputError as error:
        raise InputError(str(error).replace(str(partial or path), str(path))) from error


def folder_size(path: PathLike) -> int:
    size = 0
    with suppress(FileNotFoundError), os.scandir(path) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):  # another writer's partial file
                size += folder_size(entry) if entry.is_dir(follow_symlinks=False) else entry.stat().st_size
    return size


def _refuse_file(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file, but a dataset is a folder: choose another path")


def _next_name(folder: Path) -> str:
    """Names give the order of writing, even after the host's clock was set back."""
    stamps = (path.name[:16] for path in folder.glob(f"{'[0-9]' * 16}-*{SHARD_ENDING}"))
    stamp = max(time.time_ns() // 1000, int(max(stamps, default=0)) + 1)
    return f"{stamp:016d}-{uuid.uuid4().hex[:6]}"


def _move_in_arrivals(folder: Path) -> None:
    """Also clear away what killed writers had not finished."""
    for partial in folder.glob(".new.*.part"):
        remove_abandoned(partial)
    for arriving in sorted(folder.glob(f"{_ARRIVING}*")):
        with suppress(FileNotFoundError):  # another writer is at it too
            for file in sorted(arriving.rglob("*.*"), key=lambda file: file.suffix == INDEX_ENDING):
                target = folder / file.relative_to(arriving)
                target.parent.mkdir(exist_ok=True)
                with suppress(FileNotFoundError):
                    file.rename(target)
            for empty in (*arriving.iterdir(), arriving):
                empty.rmdir()


def _layout_in(folder: Path) -> Layout | None:
    for path in sorted(folder.glob(f"[!.]*{INDEX_ENDING}")):
        with path.open("rb") as file:
            if (header := file.readline(LONGEST_LINE)).endswith(b"\n"):
                return Layout.from_header(header, path)
    return None


def _site_name(site: SiteProfile) -> str:
    settings = (site.rate_hz, site.fft_size, site.frequency_hz, site.gain_db, site.seconds)
    return hashlib.sha256(repr(settings).encode() + site.typical_db.tobytes()).hexdigest()[:16]


def _as_line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, separators=(",", ":"), allow_nan=False).encode() + b"\n"
