"""An open recording of any format, read a piece at a time."""

import bisect
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError

_PIECE = 1 << 18


@dataclass(frozen=True)
class Capture:
    """A stretch of contiguous samples at one tuning."""

    first_sample: int
    byte_offset: int
    time_s: float
    """Seconds from the recording's first sample, gaps included."""
    frequency_hz: float | None


@dataclass
class Recording:
    """An IQ file and what is known of it. Integer samples are scaled so that full scale is 1."""

    path: Path
    data_path: Path
    dtype: np.dtype
    rate_hz: float
    channels: int
    length: int
    """Samples on each channel."""
    captures: list[Capture]
    start_utc_s: float | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    """The whole SigMF document; empty for raw IQ."""
    meta_path: Path | None = None
    settings: dict[str, float | None] = field(default_factory=dict)

    @property
    def duration_s(self) -> float:
        return self.length / self.rate_hz

    @property
    def span_s(self) -> float:
        """From the first sample to the last, with any gaps between captures."""
        last = self.captures[-1]
        return last.time_s + (self.length - last.first_sample) / self.rate_hz

    @property
    def frequency_hz(self) -> float | None:
        return self.captures[0].frequency_hz

    def require_one_channel(self) -> None:
        if self.channels != 1:
            raise InputError(f"{self.path} has {self.channels} channels: the jamming detector takes one")

    def setting(self, name: str) -> float | None:
        """Return a radio setting that our own recordings note: ``gain_db`` or ``dc_offset_hz``."""
        return self.settings.get(name)

    def capture_at(self, sample: int) -> tuple[Capture, int]:
        """Return the capture that holds ``sample``, and the sample at which it ends."""
        after = bisect.bisect_right(self.captures, sample, 1, key=lambda capture: capture.first_sample)
        end = self.captures[after].first_sample if after < len(self.captures) else self.length
        return self.captures[after - 1], end

    def sample_at(self, time_s: float) -> int:
        """Return the sample at a time of the stream, which runs on through the gaps between captures."""
        capture = self.captures[bisect.bisect_right(self.captures, time_s, 1, key=lambda c: c.time_s) - 1]
        _, end = self.capture_at(capture.first_sample)
        return min(end, max(0, capture.first_sample + round((time_s - capture.time_s) * self.rate_hz)))

    def read_into(self, first: int, out: NDArray[np.complex64]) -> None:
        """Fill the contiguous ``out`` (samples × channels) from sample ``first`` on."""
        values = out.reshape(-1).view(np.float32)
        width, is_native = 2 * self.channels, self.dtype == np.float32
        with self.data_path.open("rb", buffering=0) as file:
            while len(values):
                capture, end = self.capture_at(first)
                length = min(end - first, _PIECE)
                piece, values = values[: length * width], values[length * width :]
                raw = piece if is_native else np.empty(len(piece), self.dtype)
                offset = capture.byte_offset + (first - capture.first_sample) * width * self.dtype.itemsize
                if not length or os.preadv(file.fileno(), [raw.data], offset) != raw.nbytes:
                    raise InputError(f"{self.data_path} became shorter while it was being read")
                if not is_native:
                    from .samples import decode  # compiled code, which reading metadata alone need not load

                    decode(raw, piece)
                first += length

    def read(self, first: int = 0, count: int | None = None) -> NDArray[np.complex64]:
        """Return samples: a vector for one channel, else samples × channels."""
        count = self.length - first if count is None else min(count, self.length - first)
        out = np.empty((count, self.channels), np.complex64)
        self.read_into(first, out)
        return out[:, 0] if self.channels == 1 else out
