"""What the reader of an IQ format returns."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.errors import InputError


@dataclass(frozen=True)
class StoredSamples:
    """Where interleaved samples lie, and what the file says of them."""

    data_path: Path
    offset_bytes: int
    size_bytes: int
    metadata: dict[str, Any] = field(default_factory=dict)
    """A SigMF document, into which any other format translates its header. It may leave anything out."""
    meta_path: Path | None = None
    """The file that holds the metadata, if that is not the file of samples."""


def require_file(path: Path) -> None:
    if not os.path.isfile(path):  # noqa: PTH113  (pathlib raises for a name that no file can have)
        raise InputError(
            f"{path} is a folder, not a recording" if os.path.isdir(path) else f"{path} does not exist"  # noqa: PTH112
        )
