"""The small files of a server or node: versioned JSON, secrets and locks."""

import fcntl
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...core.errors import DAMAGE, InputError
from ...core.files import atomic_write, read_at_most

VERSION = 1
OWNER_ONLY = 0o600
SECRET_FILE = "exec.secret"
_MOST_BUNDLE_BYTES = 100_000
_MOST_BYTES = 200_000_000
_EACH = "*"
_SHAPES: dict[str, dict[str, Any]] = {
    "fleet": {
        "address": str,
        "nodes": {_EACH: {"key": str, "pinned": bool, "revoked": bool}},
    },
    "ports": {"control": str, "apps": str},
    "run": {
        "run": int,
        "plan": {"rounds": int},
        "rounds": list,
        "outcome": dict | None,
        "spec": dict,
        "start": str | None,
    },
    "status": {
        "nodes": {
            _EACH: {
                "release": int | None,
                "refused": int | None,
                "model": str | None,
                "refusal": str | None,
                "trains": bool,
                "reported": str,
            }
        }
    },
}


def write_text(path: Path, text: str, mode: int = OWNER_ONLY) -> None:
    with atomic_write(path, mode) as file:
        file.write(text.encode())


def write_document(path: Path, kind: str, content: Mapping[str, Any]) -> None:
    write_text(
        path, json.dumps({"format": f"phyguard-{kind}", "version": VERSION, **content}, indent=1) + "\n"
    )


def read_document(path: Path, kind: str) -> dict[str, Any]:
    most_bytes = _MOST_BUNDLE_BYTES if kind == "bundle" else _MOST_BYTES
    data = read_at_most(path, most_bytes, f"a {kind} file", "check the path")
    try:
        content = json.loads(data)
        known, version = content.pop("format") == f"phyguard-{kind}", int(content.pop("version"))
        known &= version > VERSION or _fits(content, _SHAPES.get(kind, {}))
        known &= isinstance(content.get("released", 0), int)
    except DAMAGE:
        known = False
    if not known:
        raise InputError(f"{path} is not a PhyGuard {kind} file, or it is damaged")
    if version > VERSION:
        raise InputError(f"{path} is a version {version} {kind} file: upgrade gr-phyguard")
    return content


def _fits(value: Any, shape: Any) -> bool:
    if not isinstance(shape, dict):
        return isinstance(value, shape)
    if not isinstance(value, dict):
        return False
    if _EACH in shape:
        return all(_fits(item, shape[_EACH]) for item in value.values())
    return all(key in value and _fits(value[key], part) for key, part in shape.items())


@contextmanager
def locked(path: Path, busy: str = "") -> Iterator[None]:
    """Hold a lock that dies with its process. If it is taken, wait, or fail with ``busy`` if that is given."""
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if busy else 0))
        except BlockingIOError:
            raise InputError(busy) from None
        yield
