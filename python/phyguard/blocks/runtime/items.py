"""Records as stream items."""

import numpy as np


def as_bytes(record: np.dtype) -> tuple[type, int]:
    """Return a port's signature for such records. GNU Radio would parse a record type anew on every call."""
    return np.uint8, record.itemsize


def as_records(items: np.ndarray, record: np.dtype) -> np.ndarray:
    return items.reshape(-1).view(record)
