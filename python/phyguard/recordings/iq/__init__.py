"""IQ recordings, in any of the formats of ``recordings.formats``."""

from pathlib import Path

from ...core.files import PathLike
from ..formats import IQ_FORMATS, RAW_FORMATS, format_by_ending, format_of
from .raw import read_raw
from .recording import Capture, Recording

__all__ = ["Capture", "Recording", "open_recording"]


def open_recording(
    path: PathLike,
    rate_hz: float | None = None,
    sample_format: str | None = None,
    frequency_hz: float | None = None,
    channels: int | None = None,
) -> Recording:
    """Open a recording. SigMF goes by either file, their common stem, or an archive.

    The other arguments supply what the file does not say, and override what it does. A file of no known
    format is raw IQ, and needs ``sample_format``.
    """
    from .metadata import interpret, unknown_format  # these load sigmf, which a live radio does without

    path = Path(path)
    found = format_of(path, IQ_FORMATS)
    stored = found.read(path) if found else read_raw(path)
    if sample_format and not (found := format_by_ending(f".{sample_format}", RAW_FORMATS.values())):
        raise unknown_format(path)
    return interpret(path, stored, found.datatype if found else None, rate_hz, frequency_hz, channels)
