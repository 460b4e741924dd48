"""Writes that leave either the old file or the whole new one, whatever stops them.

Work in progress is a hidden ``.NAME.N.part``, which its writer keeps locked. One that nobody has locked was
left by a killed program, and the next writer of that name removes it.
"""

import errno
import fcntl
import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import InputError
from .signals import uninterrupted

PathLike = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic_write(path: PathLike, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces ``path`` when the block ends without an error."""
    with atomic_writes(path, mode=mode) as (file,):
        yield file


@contextmanager
def atomic_writes(*paths: PathLike, mode: int = 0o666) -> Iterator[list[BinaryIO]]:
    """As ``atomic_write``, for a file and those that describe it. An old one never lies beside a new one."""
    targets = [Path(path) for path in paths]
    for path in targets:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a plain file: give the path of the file to write")
    try:
        with ExitStack() as stack:
            parts = [stack.enter_context(_partial(path, mode, folder=False)) for path in targets]
            files = [stack.enter_context(os.fdopen(fd, "wb", closefd=False)) for _, fd in parts]
            yield list(files)
            for file in files:
                file.flush()
                os.fsync(file.fileno())
            with uninterrupted():
                for path in targets[1:]:
                    path.unlink(missing_ok=True)
                for (partial, _), path in zip(parts, targets, strict=True):
                    partial.replace(path)
    except OSError as error:
        if str(error.filename).endswith(".part") or (error.errno in NO_ROOM and not error.filename):
            error.filename = str(targets[0])
        raise


@contextmanager
def partial_folder(path: Path, mode: int = 0o777) -> Iterator[Path]:
    """Yield a hidden folder beside ``path``. It is removed at the end, unless it has been renamed."""
    with _partial(path, mode, folder=True) as (partial, _):
        yield partial


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a private temporary folder. Those of killed programs do not pile up."""
    with partial_folder(Path(tempfile.gettempdir(), "phyguard"), 0o700) as folder:
        yield folder


def remove_abandoned(partial: Path) -> None:
    """Remove a partial file or folder, if it is this user's and its writer is gone."""
    with suppress(OSError), ExitStack() as stack:
        descriptor = os.open(partial, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(descriptor).st_uid == os.geteuid():
            _remove(partial, descriptor)


def read_at_most(path: PathLike, most_bytes: int, what: str, advice: str) -> bytes:
    """Return a file's content, unless it is longer than any such file can be."""
    with Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # 0 for a pipe or a device
        data = b"" if size > most_bytes else file.read(size or most_bytes + 1)
    if max(size, len(data)) > most_bytes:
        raise InputError(f"{path} is larger than {most_bytes / 1e6:.3g} MB, the limit for {what}: {advice}")
    return data


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def refuse_overwrite(output: PathLike, *inputs: PathLike | None) -> None:
    """Stop before a command writes its result over one of its own inputs."""
    for source in inputs:
        if source and Path(source).resolve() == Path(output).resolve():
            raise InputError(f"{output} is also an input: choose another output path")


@contextmanager
def _partial(path: Path, mode: int, folder: bool) -> Iterator[tuple[Path, int]]:
    """Yield a new partial file or folder, and the descriptor that locks it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for number in itertools.count():
            partial = path.with_name(f".{path.name}.{number}.part")
            remove_abandoned(partial)
            with uninterrupted():
                if (descriptor := _claim(partial, mode, folder)) is not None:
                    stack.callback(os.close, descriptor)
                    stack.callback(_remove, partial, descriptor)
                    claimed = partial, descriptor
                    break
        yield claimed


def _claim(partial: Path, mode: int, folder: bool) -> int | None:
    """Create and lock it. Return None if another writer has it, or took it for abandoned before the lock."""
    try:
        if folder:
            partial.mkdir(mode)
        else:
            descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except FileExistsError:
        return None
    if folder:
        try:
            descriptor = os.open(partial, os.O_RDONLY | os.O_NOFOLLOW)
        except FileNotFoundError:
            return None
    taken = False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:  # on a disk without locks, nothing is taken for abandoned either
        taken = isinstance(error, BlockingIOError)
    if taken or not _is_at(partial, descriptor):
        os.close(descriptor)
        return None
    return descriptor


def _is_at(partial: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(partial.lstat(), os.fstat(descriptor))
    except FileNotFoundError:
        return False


def _remove(partial: Path, descriptor: int) -> None:
    """Once it has been renamed, its name may be another writer's."""
    if not _is_at(partial, descriptor):
        return
    if stat.S_ISDIR(os.fstat(descriptor).st_mode):
        shutil.rmtree(partial, ignore_errors=True)
    else:
        partial.unlink()
