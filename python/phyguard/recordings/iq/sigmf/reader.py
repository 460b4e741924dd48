"""Finds a recording's samples, and reads what its SigMF metadata says of them."""

import json
import os
import re
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....core.clock import parse_utc
from ....core.errors import InputError
from ....core.files import PathLike, read_at_most

MOST_METADATA_BYTES = 100_000_000
_MOST_COUNT = 1 << 62
_LONGEST_S = 3e8


@dataclass(frozen=True)
class Capture:
    """A stretch of contiguous samples at one tuning."""

    first_sample: int
    byte_offset: int
    time_s: float
    """Seconds from the recording's first sample, gaps included."""
    frequency_hz: float | None


def sigmf_stem(path: PathLike) -> str:
    """Return a recording's path without any SigMF ending."""
    return re.sub(r"\.sigmf(-meta|-data)?$", "", str(path))


def locate(path: Path) -> tuple[Path, dict[str, Any], int, int]:
    """Return the file of samples, the metadata, and the samples' offset and size in bytes."""
    if path.suffix == ".sigmf" and path.is_file():
        return path, *_open_archive(path)
    meta_path = Path(sigmf_stem(path) + ".sigmf-meta")
    metadata: dict[str, Any] = {}
    if meta_path.is_file() and (path.suffix.startswith(".sigmf") or not path.is_file()):
        metadata = _parse_metadata(
            meta_path, read_at_most(meta_path, MOST_METADATA_BYTES, "SigMF metadata", "split the recording")
        )
        named = metadata["global"].get("core:dataset")
        path = (
            meta_path.parent / Path(str(named)).name[:255] if named else meta_path.with_suffix(".sigmf-data")
        )
    if not os.path.isfile(path):  # noqa: PTH113  (pathlib raises for a name that no file can have)
        raise InputError(
            f"{path} is a folder, not a recording" if os.path.isdir(path) else f"{path} does not exist"  # noqa: PTH112
        )
    return path, metadata, 0, path.stat().st_size


def _open_archive(path: Path) -> tuple[dict[str, Any], int, int]:
    try:
        with tarfile.open(path, "r:") as archive:
            (meta,) = (m for m in archive if m.name.endswith(".sigmf-meta") and "/._" not in f"/{m.name}")
            data = archive.getmember(sigmf_stem(meta.name) + ".sigmf-data")
            text = archive.extractfile(meta).read(MOST_METADATA_BYTES)  # type: ignore[union-attr]
    except (tarfile.TarError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is not an uncompressed SigMF archive of one recording: unpack it"
        ) from error
    return _parse_metadata(path, text), data.offset_data, data.size


def _parse_metadata(path: Path, text: bytes) -> dict[str, Any]:
    try:
        metadata = json.loads(text)
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise InputError(f"{path} is not SigMF metadata: it has no 'global' object")
    return metadata


def read_captures(
    entries: list[dict[str, Any]],
    header: dict[str, Any],
    offset: int,
    sample_bytes: int,
    rate_hz: float,
    frequency_hz: float | None,
) -> tuple[list[Capture], float | None]:
    captures: list[Capture] = []
    start_utc_s = first_index = None
    for entry in sorted(entries, key=lambda entry: whole(entry, "core:sample_start")):
        first = max(0, whole(entry, "core:sample_start") - whole(header, "core:offset")) if captures else 0
        offset += whole(entry, "core:header_bytes")
        last = captures[-1] if captures else Capture(0, 0, 0.0, None)
        time_s = last.time_s + (first - last.first_sample) / rate_hz
        if "core:datetime" in entry:
            utc_s = parse_utc(entry["core:datetime"])
            start_utc_s = utc_s - time_s if start_utc_s is None else start_utc_s
            time_s = max(time_s, utc_s - start_utc_s)
        if "core:global_index" in entry:
            index = whole(entry, "core:global_index")
            first_index = index - first if first_index is None else first_index
            time_s = max(time_s, (index - first_index) / rate_hz)
        if time_s - first / rate_hz > _LONGEST_S:
            raise ValueError("its captures lie more than nine years apart")
        tuned = frequency_hz or number(entry, "core:frequency", -1e12, 1e12, last.frequency_hz)
        captures.append(
            Capture(first, offset + first * sample_bytes, time_s, float(tuned) if tuned else None)
        )
    return captures, start_utc_s


def number(fields: dict[str, Any], key: str, low: float, high: float, default: Any = None) -> Any:
    """Return a field if it is a number in this range, or ``default`` if it is absent. Else raise ``ValueError``."""
    if (value := fields.get(key)) is None:
        return default
    try:
        if low <= float(value) <= high:
            return value if isinstance(value, int) else float(value)
    except (OverflowError, TypeError, ValueError):
        pass
    raise ValueError(f"{key} is {value!r:.40}, not a number from {low:g} to {high:g}")


def whole(fields: dict[str, Any], key: str) -> int:
    return int(number(fields, key, 0, _MOST_COUNT, 0))
