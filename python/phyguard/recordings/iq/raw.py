"""Raw IQ: interleaved samples, and nothing else."""

from pathlib import Path

from .stored import StoredSamples, require_file


def read_raw(path: Path) -> StoredSamples:
    require_file(path)
    return StoredSamples(path, 0, path.stat().st_size)
