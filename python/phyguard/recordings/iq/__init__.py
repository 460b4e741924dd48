"""Reads SigMF and raw IQ recordings, a piece at a time."""

import bisect
import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.files import PathLike
from ...core.log import log
from .sigmf.reader import Capture, locate, number, read_captures, sigmf_stem, whole

RAW_FORMATS = {"cf32": "cf32_le", "cs16": "ci16_le", "cs8": "ci8", "cu8": "cu8"}
_ENDINGS = {name: name for name in RAW_FORMATS} | {
    "fc32": "cf32", "cfile": "cf32", "sc16": "cs16", "ci16": "cs16", "sc8": "cs8", "ci8": "cs8",
}  # fmt: skip
MOST_CHANNELS = 1024
_PIECE = 1 << 18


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

    @property
    def duration_s(self) -> float:
        return self.length / self.rate_hz

    @property
    def span_s(self) -> float:
        """From the first sample to the last, with any gaps between captures."""
        last = self.captures[-1]
        return last.time_s + (self.length - last.first_sample) / self.rate_hz

    @property
    def meta_path(self) -> Path | None:
        return Path(sigmf_stem(self.path) + ".sigmf-meta") if self.metadata else None

    @property
    def frequency_hz(self) -> float | None:
        return self.captures[0].frequency_hz

    def require_one_channel(self) -> None:
        if self.channels != 1:
            raise InputError(f"{self.path} has {self.channels} channels: the jamming detector takes one")

    def setting(self, name: str) -> float | None:
        """Return a radio setting that our own recordings note: ``gain_db`` or ``dc_offset_hz``."""
        return number(self.metadata.get("global", {}), f"phyguard:{name}", -math.inf, math.inf)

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


def open_recording(
    path: PathLike,
    rate_hz: float | None = None,
    sample_format: str | None = None,
    frequency_hz: float | None = None,
    channels: int | None = None,
) -> Recording:
    """Open a SigMF recording (either file, their common stem, or an archive) or raw interleaved IQ.

    The other arguments supply what the file does not say, and override what it does.
    """
    path = Path(path)
    data_path, metadata, offset, size = locate(path)
    try:
        header = metadata.get("global", {})
        dtype = _sample_type(path, sample_format, header.get("core:datatype"))
        stated_rate = number(header, "core:sample_rate", 0, 1e12)
        if rate_hz and stated_rate and not math.isclose(rate_hz, stated_rate):
            log.warning("%s says %g samples a second; using %g as asked", path, stated_rate, rate_hz)
        if rate_hz is None and not stated_rate:
            raise InputError(
                f"{path} has no sample rate: pass --rate, or use a SigMF recording that gives one"
            )
        rate_hz = float(stated_rate if rate_hz is None else rate_hz)
        if not 1e-3 <= rate_hz < math.inf:
            raise InputError(f"{path}: the sample rate must be above zero, not {rate_hz:g}")
        channels = channels or int(number(header, "core:num_channels", 1, MOST_CHANNELS, 1))
        if not 1 <= channels <= MOST_CHANNELS:
            raise InputError(f"{path} cannot have {channels} channels: the limit is {MOST_CHANNELS}")
        for name in ("gain_db", "dc_offset_hz"):
            number(header, f"phyguard:{name}", -1e12, 1e12)
        sample_bytes = 2 * channels * dtype.itemsize
        entries = metadata.get("captures") or [{}]
        size -= whole(header, "core:trailing_bytes") + sum(
            whole(entry, "core:header_bytes") for entry in entries
        )
        captures, start_utc_s = read_captures(entries, header, offset, sample_bytes, rate_hz, frequency_hz)
    except InputError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path} has malformed SigMF metadata: {error}") from error
    length, cut = divmod(size, sample_bytes)
    if length <= 0:
        raise InputError(f"{data_path} is empty: it holds no whole sample")
    if cut:
        log.warning("%s ends in the middle of a sample: ignoring its last %d bytes", data_path, cut)
    captures = [capture for capture in captures if capture.first_sample < length]
    return Recording(path, data_path, dtype, rate_hz, channels, length, captures, start_utc_s, metadata)


def _sample_type(path: Path, sample_format: str | None, datatype: str | None) -> np.dtype:
    """Return the type of one real value."""
    if sample_format or not datatype:
        datatype = RAW_FORMATS.get(_ENDINGS.get((sample_format or path.suffix[1:]).lower(), ""))
    if not datatype:
        raise InputError(f"the sample format of {path} is not known: pass --format {'|'.join(RAW_FORMATS)}")
    match = re.fullmatch(r"c(f32|f64|[iu](?:8|16|32))(?:_([lb])e)?", datatype)
    if not match:
        raise InputError(f"{path} holds {datatype!r} samples: only complex (IQ) samples can be used")
    return np.dtype(f"{'>' if match[2] == 'b' else '<'}{match[1][0]}{int(match[1][1:]) // 8}")
