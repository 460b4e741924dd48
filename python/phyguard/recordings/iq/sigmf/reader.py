"""Finds the samples and the metadata of a SigMF pair or archive."""

import json
import tarfile
from pathlib import Path
from typing import Any

import sigmf

from ....core.errors import InputError
from ....core.files import read_at_most
from ..stored import StoredSamples, require_file
from .names import sigmf_files

MOST_METADATA_BYTES = 100_000_000


def read_pair(path: Path) -> StoredSamples:
    """``core:dataset`` may name another file of samples, but none outside the metadata's folder."""
    files = sigmf_files(path)
    require_file(files.meta)
    text = read_at_most(files.meta, MOST_METADATA_BYTES, "SigMF metadata", "split the recording")
    metadata = _parse_metadata(files.meta, text)
    named = metadata["global"].get(sigmf.DATASET_KEY)
    data_path = files.meta.parent / Path(str(named)).name[:255] if named else files.data
    require_file(data_path)
    return StoredSamples(data_path, 0, data_path.stat().st_size, metadata, files.meta)


def read_archive(path: Path) -> StoredSamples:
    """The samples are read where they lie in the tar file. The ``._`` files that macOS adds are ignored."""
    require_file(path)
    try:
        with tarfile.open(path, "r:") as archive:
            members = {Path(member.name): member for member in archive if "/._" not in f"/{member.name}"}
            (name,) = (name for name in members if name.suffix == sigmf.SIGMF_METADATA_EXT)
            data = members[sigmf_files(name).data]
            text = archive.extractfile(members[name]).read(MOST_METADATA_BYTES)  # type: ignore[union-attr]
    except (tarfile.TarError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is not an uncompressed SigMF archive of one recording: unpack it"
        ) from error
    return StoredSamples(path, data.offset_data, data.size, _parse_metadata(path, text))


def _parse_metadata(path: Path, text: bytes) -> dict[str, Any]:
    try:
        metadata = json.loads(text)
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(metadata, dict) or not isinstance(metadata.get("global"), dict):
        raise InputError(f"{path} is not SigMF metadata: it has no 'global' object")
    return metadata
