"""Writes SigMF recordings."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .... import __version__
from ....core.clock import format_utc
from ....core.files import PathLike, atomic_writes
from .. import RAW_FORMATS
from ..samples import encode
from .reader import sigmf_stem

RECORDER = f"gr-phyguard {__version__}"
EXTENSION = {"name": "phyguard", "version": "1.0.0", "optional": True}
Annotations = Sequence[dict[str, Any]]


def write_sigmf(
    path: PathLike,
    pieces: Iterable[NDArray[np.complex64]],
    rate_hz: float,
    frequency_hz: float | None = None,
    start_utc_s: float | None = None,
    sample_format: str = "cs16",
    annotations: Annotations | Callable[[int], Annotations] = (),
    description: str = "",
    **settings: float | None,
) -> Path:
    """Write samples with full scale 1, piece by piece, and return the path of the metadata.

    ``settings`` are those that ``Recording.setting`` reads back. Neither file appears unless both are whole.
    Pieces of several channels are samples × channels. ``annotations`` may be a function of the length.
    """
    header = {
        "core:datatype": RAW_FORMATS[sample_format],
        "core:sample_rate": rate_hz,
        "core:version": "1.2.0",
        "core:recorder": RECORDER,
        "core:description": description,
        "core:extensions": [EXTENSION],
    } | {f"phyguard:{name}": value for name, value in settings.items() if value is not None}
    capture = {
        "core:sample_start": 0,
        "core:frequency": frequency_hz,
        "core:datetime": None if start_utc_s is None else format_utc(start_utc_s),
    }
    captures = [{key: value for key, value in capture.items() if value is not None}]
    meta_path = Path(sigmf_stem(path) + ".sigmf-meta")
    with atomic_writes(meta_path.with_suffix(".sigmf-data"), meta_path) as (data, meta):
        length = 0
        for piece in pieces:
            data.write(_encode(piece, sample_format).data)
            length += len(piece)
            if piece.ndim > 1:
                header["core:num_channels"] = piece.shape[1]
        notes = annotations(length) if callable(annotations) else annotations
        meta.write(
            json.dumps({"global": header, "captures": captures, "annotations": notes}, indent=2).encode()
        )
    return meta_path


def _encode(samples: NDArray[np.complex64], sample_format: str) -> NDArray:
    values = np.ascontiguousarray(samples, np.complex64).view(np.float32)
    if sample_format == "cf32":
        return values
    stored = np.empty(values.size, {"cs16": "i2", "cs8": "i1", "cu8": "u1"}[sample_format])
    encode(values.ravel(), stored)
    return stored
