"""Notes in a model which windows it was trained on, so that it is never tested on them by accident."""

from collections.abc import Mapping

import numpy as np

from .reader import Dataset
from .split import Indices


def mark_trained(dataset: Dataset, indices: Indices, earlier: Mapping[str, str]) -> dict[str, str]:
    """Return ``earlier`` with these windows added: for each shard, a hexadecimal mask with a bit a window."""
    marks, chosen = dict(earlier), np.isin(np.arange(len(dataset)), indices)
    for name, members in dataset.shards():
        if mask := sum(1 << int(k) for k in np.flatnonzero(chosen[members])):
            marks[name] = f"{mask | int(marks.get(name, '0'), 16):x}"
    return marks


def unseen_windows(dataset: Dataset, marks: Mapping[str, str]) -> Indices:
    """Return the windows that share no burst or block of time with a marked one."""
    seen = np.zeros(len(dataset), bool)
    for name, members in dataset.shards():
        if mask := int(marks.get(name, "0"), 16):
            seen[members] = [mask >> k & 1 for k in range(len(members))]
    return dataset.apart_from(np.flatnonzero(seen))
