"""The thinned waterfall: a few rows of a window, in whole decibels."""

import base64
import math
import zlib
from collections.abc import Sequence

import numpy as np

from ..core.records import JammingVerdict
from ..core.units import to_db
from ..jamming.window import CELLS, Window
from .topics import Message

ZERO_DB = -200
"""The level of code 0, in dBFS per cell. That code itself marks a gap."""
MOST_ROWS = 8
_ROW_S = 1 / 16
_MOST_OUTLINES = 8


def frame_of(
    window: Window, verdict: JammingVerdict, powers: Sequence[float], end_time: float
) -> Message | None:
    """Return None for a window with no spectrum. ``powers`` are its interferers', and ``end_time`` is epoch time."""
    (present,) = (window.frames > 0).nonzero()
    if not len(present):
        return None
    first, end = int(present[0]), int(present[-1]) + 1
    seconds = (end - first) * window.row_s
    rows = 1 if window.visits else min(max(round(seconds / _ROW_S), 1), MOST_ROWS)
    starts, has = np.arange(rows) * (end - first) // rows, window.frames[first:end] > 0
    counts = np.add.reduceat(has, starts, dtype=int)[:, None]
    sums = np.add.reduceat(np.where(has[:, None], window.power[first:end], 0), starts)
    levels_db = np.nan_to_num(to_db(sums / np.maximum(counts, 1) / CELLS), nan=ZERO_DB)
    codes = (np.rint(levels_db - ZERO_DB).clip(1, 255) * (counts > 0)).astype(np.uint8)
    return {
        "time": round(end_time - (len(window.frames) - end) * window.row_s, 3),
        "seconds": round(seconds, 3),
        "frequency_hz": None if math.isnan(window.frequency_hz) else window.frequency_hz,
        "rate_hz": window.rate_hz,
        "gain_db": verdict["gain_db"],
        "levels": base64.b64encode(zlib.compress(codes.tobytes())).decode(),
        "outlines": [
            {key: found[key] for key in ("label", "offset_hz", "bandwidth_hz")}  # type: ignore[literal-required]
            | {"level_dbfs": round(float(to_db(power)), 1)}
            for found, power in zip(verdict["interferers"][:_MOST_OUTLINES], powers, strict=False)
        ],
    }


def codes_of(levels: bytes) -> bytes:
    """Return a frame's rows of ``CELLS`` codes, oldest first, or raise ``ValueError``."""
    unpacker = zlib.decompressobj()
    try:
        codes = unpacker.decompress(levels, MOST_ROWS * CELLS + 1)
    except zlib.error as error:
        raise ValueError("its levels are not in zlib's format") from error
    if not codes or len(codes) % CELLS or not unpacker.eof:
        raise ValueError(f"its levels are not 1 to {MOST_ROWS} rows of {CELLS}")
    return codes
