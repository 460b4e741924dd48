"""Writes events as SigMF annotations, in a new metadata file beside a recording."""

import copy
import itertools
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from .... import __version__
from ....core.errors import InputError
from ....core.events import describe_event
from ....core.files import PathLike, atomic_write
from .. import Recording
from .reader import sigmf_stem

_ENDING = ".sigmf-meta"
_GENERATOR = f"gr-phyguard {__version__}"


def annotation_path(recording: Recording, path: PathLike | None = None) -> Path:
    """Return a path for annotations that no file has yet. Call it before a long run, to fail early."""
    folder = recording.data_path.parent
    if path is None:
        stem = Path(sigmf_stem(recording.data_path)).name
        names = (f"{stem}.phyguard{f'-{n}' if n > 1 else ''}{_ENDING}" for n in itertools.count(1))
        return next(folder / name for name in names if not _taken(folder / name))
    path = Path(path)
    if path.suffix != _ENDING:
        raise InputError(f"{path} cannot hold SigMF annotations: its name must end in {_ENDING}")
    if path.parent.resolve() != folder.resolve():
        raise InputError(f"{path} must be in the folder of {recording.data_path}, as SigMF requires")
    if _taken(path):
        raise InputError(
            f"{path} or its data file exists: annotations go to a new file, so choose another name"
        )
    return path


def _taken(path: Path) -> bool:
    return path.exists() or path.is_symlink() or path.with_suffix(".sigmf-data").exists()


def write_annotations(
    recording: Recording, events: Iterable[Mapping[str, Any]], path: PathLike | None = None
) -> Path:
    """Write the recording's metadata, with an annotation for each end event, and return the new file's path.

    The file refers to the recording's own samples. No file that exists is changed.
    """
    path = annotation_path(recording, path)
    metadata = _metadata(recording)
    ours = [_annotation(recording, e) for e in events if e["event"] == "end" and e.get("start") is not None]
    theirs = metadata.get("annotations") or []
    ours = [annotation for annotation in ours if annotation["core:sample_count"] and annotation not in theirs]
    metadata["annotations"] = sorted(theirs + ours, key=lambda entry: entry.get("core:sample_start", 0))
    with atomic_write(path) as file:
        file.write(json.dumps(metadata, indent=2).encode() + b"\n")
    return path


def _metadata(recording: Recording) -> dict[str, Any]:
    """Return the user's metadata, amended to say how the samples were read and in which file they are."""
    metadata = copy.deepcopy(recording.metadata)
    header, dtype = metadata.setdefault("global", {}), recording.dtype
    order = "" if dtype.itemsize == 1 else "_be" if dtype.str[0] == ">" else "_le"
    header.setdefault("core:version", "1.2.0")
    header |= {
        "core:datatype": f"c{dtype.kind}{8 * dtype.itemsize}{order}",
        "core:sample_rate": recording.rate_hz,
        "core:num_channels": recording.channels,
        "core:dataset": recording.data_path.name,
    }
    header.pop("core:collection", None)
    entries = sorted(metadata.get("captures") or [{}], key=lambda entry: entry.get("core:sample_start", 0))
    for entry, capture in zip(entries, recording.captures, strict=False):
        entry.setdefault("core:sample_start", 0)
        if capture.frequency_hz:
            entry["core:frequency"] = capture.frequency_hz
    metadata["captures"] = entries
    # What lies around the samples: an archive's other members, or a last sample that was cut off.
    first, last = recording.captures[0], recording.captures[-1]
    end = last.byte_offset + (recording.length - last.first_sample) * 2 * recording.channels * dtype.itemsize
    if first.byte_offset:
        entries[0]["core:header_bytes"] = first.byte_offset
    if trailing := recording.data_path.stat().st_size - end:
        header["core:trailing_bytes"] = trailing
    if recording.data_path.suffix == ".sigmf":
        header.pop("core:sha512", None)
    return metadata


def _annotation(recording: Recording, event: Mapping[str, Any]) -> dict[str, Any]:
    first = recording.sample_at(event["start"])
    annotation = {
        "core:sample_start": first + recording.metadata.get("global", {}).get("core:offset", 0),
        "core:sample_count": recording.sample_at(event["end"]) - first,
        "core:label": event["kind"],
        "core:comment": describe_event(event),
        "core:generator": _GENERATOR,
    }
    found = event.get("interference") or {}
    if found.get("offset_hz") is not None:
        # Without a centre frequency, SigMF takes the edges as relative to baseband.
        tuned_hz = recording.capture_at(min(first, recording.length - 1))[0].frequency_hz or 0
        half_hz, limit_hz = (found.get("bandwidth_hz") or 0) / 2, recording.rate_hz / 2
        annotation["core:freq_lower_edge"] = tuned_hz + max(found["offset_hz"] - half_hz, -limit_hz)
        annotation["core:freq_upper_edge"] = tuned_hz + min(found["offset_hz"] + half_hz, limit_hz)
    return annotation
