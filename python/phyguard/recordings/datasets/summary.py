"""What a dataset holds."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from ...core.clock import format_utc
from .layout import VERSION
from .reader import Dataset
from .writer import folder_size

_MOST_VALUES = 16
_NOTES_NOT_COUNTED = ("start_s", "utc_s", "coverage", "clipped_share", "group")


def summarise(dataset: Dataset) -> dict[str, Any]:
    """Return counts by label and by note. A note with many values gives only their range."""
    counts: dict[str, Counter] = defaultdict(Counter)
    ranges: dict[str, tuple[float, float]] = {}
    for window in dataset.all_notes():
        for name, value in window.items():
            if isinstance(value, (int, float)):
                low, high = ranges.setdefault(name, (value, value))
                if not low <= value <= high:
                    ranges[name] = min(low, value), max(high, value)
            elif isinstance(value, (list, dict)):
                value = str(value)
            if value is not None and name not in _NOTES_NOT_COUNTED and len(counts[name]) <= _MOST_VALUES:
                counts[name][value] += 1
    notes: dict[str, Any] = {}
    for name, values in counts.items():
        if len(values) <= _MOST_VALUES:
            ordered = sorted(values, key=lambda value: (isinstance(value, str), value))
            notes[name] = {"windows": {str(value).removesuffix(".0"): values[value] for value in ordered}}
        else:
            notes[name] = {"range": ranges.get(name)}
    groups = {label: dataset.groups[dataset.label_ids == k] for k, label in enumerate(dataset.labels)}
    return {
        "path": dataset.name,
        "version": VERSION,
        "windows": len(dataset),
        "bytes": sum(map(folder_size, dataset.paths)),
        "spectrum": dataset.layout.spectrum,
        "window_s": dataset.layout.window_s,
        "labels": {label: len(members) for label, members in groups.items()},
        "groups": {label: len(np.unique(members)) for label, members in groups.items()},
        "straddling": int(dataset.straddles.sum()),
        "kpis": list(dataset.kpis),
        "site_profiles": dataset.has_sites,
        "utc": [format_utc(time_s) for time_s in ranges.get("utc_s", ())] or None,
        "notes": notes,
    }
