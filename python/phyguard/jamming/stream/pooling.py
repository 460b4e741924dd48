"""Pools rows down to a window's frequencies, and lays them out on its time axis."""

import numpy as np
from numpy.typing import NDArray

from ...core.compiled import compiled
from ..rows import HEADER, ROW, SLOTS
from ..window import CELLS

POOLED = np.dtype(
    [
        ("power", "f4", CELLS),
        ("kurtosis", "f4", CELLS),
        ("envelope", "f4", 2),
        ("trace", "f4", SLOTS),
        *HEADER,
    ]
)
"""A row whose statistics are those of a ``Window``."""

_FROM, _TO = (record.fields[HEADER[0][0]][1] for record in (ROW, POOLED))  # type: ignore[index]
_TINY = np.finfo(np.float32).tiny


def pool_rows(rows: NDArray, out: NDArray | None = None) -> NDArray:
    """Return rows as ``POOLED``.

    With M frames, kurtosis is (M + 1) / (M - 1) · (M ΣP² / (ΣP)² - 1), and taken as 1 where M < 2.
    """
    rows, out = np.ascontiguousarray(rows), np.empty(len(rows), POOLED) if out is None else out
    headers = out.view(np.uint8).reshape(len(rows), -1)[:, _TO:]
    headers[:] = rows.view(np.uint8).reshape(len(rows), -1)[:, _FROM : _FROM + headers.shape[1]]
    _pool(rows, out)
    return out


@compiled
def _pool(rows: NDArray, out: NDArray) -> None:
    sums = np.empty((3, len(rows[0].power)), np.float32)  # of P, (P / M)² and P², over a cell's bins
    for k in range(len(rows)):
        row, pooled = rows[k], out[k]
        size, frames, energy = int(row.settings[1]), row.sums[0], row.sums[2]
        each, bins = np.float32(1 / max(frames, 1.0)), np.float32(CELLS / size)
        p, q, mean, square, second = row.power, row.power2, sums[0], sums[1], sums[2]
        if size == CELLS:
            for c in range(CELLS):
                mean[c], square[c], second[c] = p[c], (p[c] * each) ** 2, q[c]
        elif size == 2 * CELLS:
            for c in range(CELLS):
                u, v = p[2 * c], p[2 * c + 1]
                mean[c], square[c], second[c] = (
                    u + v,
                    (u * each) ** 2 + (v * each) ** 2,
                    q[2 * c] + q[2 * c + 1],
                )
        else:
            for c in range(CELLS):
                u, v, w, x = p[4 * c], p[4 * c + 1], p[4 * c + 2], p[4 * c + 3]
                mean[c], square[c] = (
                    u + v + w + x,
                    (u * each) ** 2 + (v * each) ** 2 + (w * each) ** 2 + (x * each) ** 2,
                )
                second[c] = q[4 * c] + q[4 * c + 1] + q[4 * c + 2] + q[4 * c + 3]
        unbiased = np.float32((frames + 1) / max(frames - 1, 1.0))
        for c in range(len(pooled.power)):
            spread = second[c] * each / (square[c] + _TINY) - np.float32(1)
            pooled.power[c] = mean[c] * each * bins
            pooled.kurtosis[c] = max(spread, np.float32(0)) * unbiased if frames > 1 else np.float32(1)
        for slot in range(SLOTS):
            pooled.trace[slot] = row.slot_energy[slot] / max(row.slot_frames[slot], 1)
        scale = frames / (energy * energy + 1e-300)
        pooled.envelope[0], pooled.envelope[1] = row.sums[4] * scale, max(row.sums[3] * scale - 1, 0.0)


@compiled
def lay_out(pooled: NDArray, first: int, group: int, count: int) -> tuple[NDArray, ...]:
    """Return a window's power, kurtosis, envelope, frames and trace. Each of its rows averages ``group`` indices."""
    power, kurtosis = np.zeros((count, CELLS), np.float32), np.zeros((count, CELLS), np.float32)
    envelope, frames = np.zeros((count, 2), np.float32), np.zeros(count, np.float32)
    trace, slots = np.zeros(count * SLOTS, np.float32), np.zeros(count * SLOTS, np.float32)
    for k in range(len(pooled)):
        frames[(pooled[k].index - first) // group] += pooled[k].sums[0]
    for k in range(len(pooled)):
        row, t = pooled[k], (pooled[k].index - first) // group
        weight = np.float32(row.sums[0] / max(frames[t], 1.0))
        _add(power[t], row.power, weight)
        _add(kurtosis[t], row.kurtosis, weight)
        _add(envelope[t], row.envelope, weight)
        for slot in range(SLOTS):
            at = ((row.index - first) * SLOTS + slot) // group
            slots[at] += row.trace[slot] > 0
            trace[at] += row.trace[slot]
    following = np.float32(0)
    for at in range(len(trace) - 1, -1, -1):  # a frame also covers the slots before the one that it ends in
        trace[at] = following = trace[at] / slots[at] if slots[at] else following
    return power, kurtosis, envelope, frames, trace.reshape(count, SLOTS)


@compiled
def _add(total: NDArray, values: NDArray, weight: np.float32) -> None:
    for c in range(len(total)):
        total[c] += weight * values[c]
