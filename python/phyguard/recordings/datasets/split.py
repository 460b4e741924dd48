"""Splits a dataset so that one burst, seen by any number of sensors, never lands on both sides."""

import hashlib

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.integer]

BLOCK_S = 5.0
"""Windows that no schedule entry groups go together in blocks of time this long."""

_NAMED, _BURST, _BLOCK = (kind << 56 for kind in range(3))
_TOUCHING_S = 1e-3


def assign_groups(entries: NDArray, label_ids: Indices, window_s: float) -> tuple[Indices, Indices]:
    """Return the group in which each window starts, and the one in which it ends.

    Times are UTC or else count from a recording's start. Recordings of the second kind may have been made
    beside each other and beside the earliest of the first kind, so they are taken to be. Bursts of one label that
    overlap are one group.
    """
    entries, has_utc = entries.copy(), ~np.isnan(entries["origin_s"])
    for name in ("start_s", "burst_start_s", "burst_end_s") if has_utc.any() else ():
        entries[name][~has_utc] += entries["origin_s"][has_utc].min()
    groups, ends = (
        _BLOCK + np.floor((entries["start_s"] + offset_s) / BLOCK_S).astype(np.int64)
        for offset_s in (_TOUCHING_S, window_s - _TOUCHING_S)
    )
    in_burst = ~np.isnan(entries["burst_start_s"])
    for label in np.unique(label_ids[in_burst]):
        members = np.flatnonzero(in_burst & (label_ids == label))
        members = members[np.argsort(entries["burst_start_s"][members], kind="stable")]
        starts_s, reach_s = entries["burst_start_s"][members], entries["burst_end_s"][members]
        fresh = np.r_[True, starts_s[1:] > np.maximum.accumulate(reach_s)[:-1] - min(0.1, window_s / 2)]
        first_ms = np.maximum.accumulate(np.where(fresh, starts_s, -np.inf)) * 1e3
        groups[members] = ends[members] = _BURST + (int(label) << 44) + first_ms.astype(np.int64)
    named = (entries["named_group"] > 0) & ~in_burst
    groups[named] = ends[named] = _NAMED + entries["named_group"][named].astype(np.int64)
    return groups, ends


def hold_out(groups: Indices, label_ids: Indices, share: float, seed: int) -> Indices:
    """Return the groups to hold out. Their order comes from a hash, so it stays as a dataset grows."""
    names, member_of = np.unique(groups, return_inverse=True)
    counts = np.zeros((len(names), label_ids.max(initial=0) + 1), int)
    np.add.at(counts, (member_of, label_ids), 1)
    totals, held, chosen = counts.sum(axis=0), np.zeros(counts.shape[1], int), []
    order = sorted(range(len(names)), key=lambda k: hashlib.sha256(f"{seed} {names[k]}".encode()).digest())
    for k in order:
        wanted = ((counts[k] > 0) & (held < share * totals)).any()
        if wanted and (held + counts[k] <= max(0.5, share) * totals).all():
            held += counts[k]
            chosen.append(k)
    return names[chosen]
