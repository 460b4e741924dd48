"""Makes a recording of what a file says, in SigMF's terms, and of what the user says."""

import math
from pathlib import Path
from typing import Any

import sigmf

from ...core.clock import parse_utc
from ...core.errors import InputError
from ...core.log import log
from ..formats import RAW_FORMATS
from .recording import Capture, Recording
from .sigmf.datatypes import component_dtype, is_complex
from .stored import StoredSamples

MOST_CHANNELS = 1024
_SETTINGS = ("gain_db", "dc_offset_hz")
_MOST_COUNT = 1 << 62
_LONGEST_S = 3e8


def interpret(
    path: Path,
    stored: StoredSamples,
    datatype: str | None,
    rate_hz: float | None,
    frequency_hz: float | None,
    channels: int | None,
) -> Recording:
    """A value that is given takes the place of the file's."""
    header = stored.metadata.get("global", {})
    try:
        if not (datatype := datatype or header.get(sigmf.DATATYPE_KEY)):
            raise unknown_format(path)
        if not is_complex(datatype):
            raise InputError(f"{path} holds {datatype!r} samples: only complex (IQ) samples can be used")
        dtype, rate_hz = component_dtype(datatype), _rate_hz(path, header, rate_hz)
        channels = channels or int(_number(header, sigmf.NUM_CHANNELS_KEY, 1, MOST_CHANNELS, 1))
        if not 1 <= channels <= MOST_CHANNELS:
            raise InputError(f"{path} cannot have {channels} channels: the limit is {MOST_CHANNELS}")
        settings = {name: _number(header, f"phyguard:{name}", -1e12, 1e12) for name in _SETTINGS}
        sample_bytes = 2 * channels * dtype.itemsize
        entries = stored.metadata.get("captures") or [{}]
        other_bytes = _count(header, sigmf.TRAILING_BYTES_KEY)
        other_bytes += sum(_count(entry, sigmf.HEADER_BYTES_KEY) for entry in entries)
        captures, start_utc_s = _captures(
            entries, header, stored.offset_bytes, sample_bytes, rate_hz, frequency_hz
        )
    except InputError:
        raise
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"{path} has malformed SigMF metadata: {error}") from error
    length, cut = divmod(stored.size_bytes - other_bytes, sample_bytes)
    if length <= 0:
        raise InputError(f"{stored.data_path} is empty: it holds no whole sample")
    if cut:
        log.warning("%s ends in the middle of a sample: ignoring its last %d bytes", stored.data_path, cut)
    captures = [capture for capture in captures if capture.first_sample < length]
    return Recording(
        path,
        stored.data_path,
        dtype,
        rate_hz,
        channels,
        length,
        captures,
        start_utc_s,
        stored.metadata,
        stored.meta_path,
        settings,
    )


def unknown_format(path: Path) -> InputError:
    return InputError(f"the sample format of {path} is not known: pass --format {'|'.join(RAW_FORMATS)}")


def _rate_hz(path: Path, header: dict[str, Any], given_hz: float | None) -> float:
    stated_hz = _number(header, sigmf.SAMPLE_RATE_KEY, 0, 1e12)
    if given_hz and stated_hz and not math.isclose(given_hz, stated_hz):
        log.warning("%s says %g samples a second; using %g as asked", path, stated_hz, given_hz)
    if given_hz is None and not stated_hz:
        raise InputError(f"{path} has no sample rate: pass --rate, or use a SigMF recording that gives one")
    rate_hz = float(stated_hz if given_hz is None else given_hz)
    if not 1e-3 <= rate_hz < math.inf:
        raise InputError(f"{path}: the sample rate must be above zero, not {rate_hz:g}")
    return rate_hz


def _captures(
    entries: list[dict[str, Any]],
    header: dict[str, Any],
    offset: int,
    sample_bytes: int,
    rate_hz: float,
    frequency_hz: float | None,
) -> tuple[list[Capture], float | None]:
    captures: list[Capture] = []
    start_utc_s = first_index = None
    for entry in sorted(entries, key=lambda entry: _count(entry, sigmf.SAMPLE_START_KEY)):
        first = (
            max(0, _count(entry, sigmf.SAMPLE_START_KEY) - _count(header, sigmf.OFFSET_KEY))
            if captures
            else 0
        )
        offset += _count(entry, sigmf.HEADER_BYTES_KEY)
        last = captures[-1] if captures else Capture(0, 0, 0.0, None)
        time_s = last.time_s + (first - last.first_sample) / rate_hz
        if sigmf.DATETIME_KEY in entry:
            utc_s = parse_utc(entry[sigmf.DATETIME_KEY])
            start_utc_s = utc_s - time_s if start_utc_s is None else start_utc_s
            time_s = max(time_s, utc_s - start_utc_s)
        if sigmf.GLOBAL_INDEX_KEY in entry:
            index = _count(entry, sigmf.GLOBAL_INDEX_KEY)
            first_index = index - first if first_index is None else first_index
            time_s = max(time_s, (index - first_index) / rate_hz)
        if time_s - first / rate_hz > _LONGEST_S:
            raise ValueError("its captures lie more than nine years apart")
        tuned = frequency_hz or _number(entry, sigmf.FREQUENCY_KEY, -1e12, 1e12, last.frequency_hz)
        captures.append(
            Capture(first, offset + first * sample_bytes, time_s, float(tuned) if tuned else None)
        )
    return captures, start_utc_s


def _number(fields: dict[str, Any], key: str, low: float, high: float, default: Any = None) -> Any:
    """Return a field if it is a number in this range, or ``default`` if it is absent. Else raise ``ValueError``."""
    if (value := fields.get(key)) is None:
        return default
    try:
        if low <= float(value) <= high:
            return value if isinstance(value, int) else float(value)
    except (OverflowError, TypeError, ValueError):
        pass
    raise ValueError(f"{key} is {value!r:.40}, not a number from {low:g} to {high:g}")


def _count(fields: dict[str, Any], key: str) -> int:
    return int(_number(fields, key, 0, _MOST_COUNT, 0))
