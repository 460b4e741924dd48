"""Finds the band that some excess power occupies."""

import numpy as np
from numpy.typing import NDArray

from ...core.compiled import compiled
from ..window import CELLS

_WIDTHS = np.unique(np.geomspace(1, CELLS, 32).round().astype(np.int64))
_WIDEST_GAP = 32


def fit_band(excess: NDArray, doubt: NDArray) -> slice:
    """Return the run of cells that a flat block of power explains best.

    ``doubt`` is the background in each cell: the higher it is, the less that cell's excess is trusted.
    """
    excess, doubt = (np.asarray(values, float) / (excess.mean() + 1e-300) for values in (excess, doubt))
    first, last = _best_block(excess, doubt)
    return slice(*_widen(excess, doubt, max(median(excess[first:last]), 1e-12), (first + last) // 2))


def hull(power: NDArray, outside: float) -> slice:
    """Return the run of cells that leaves this share of the power on each side."""
    sums = np.cumsum(power, dtype=float)
    first, last = sums.searchsorted([outside * sums[-1], (1 - outside) * sums[-1]]).tolist()
    return slice(first, last + 1)


def without_gaps(comb: NDArray) -> NDArray:
    """Return a spectrum with the gaps between its lines filled, up to an eighth of the band."""
    view = np.lib.stride_tricks.sliding_window_view
    return view(view(np.pad(comb, _WIDEST_GAP), _WIDEST_GAP + 1).max(axis=1), _WIDEST_GAP + 1).min(axis=1)


def runs(mask: NDArray[np.bool_]) -> list[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [slice(first, end) for first, end in zip(edges[::2], edges[1::2], strict=True)]


def smoothed(values: NDArray, length: int) -> NDArray:
    """Return the running mean. Beyond the ends, the end values stand in."""
    padded = np.concatenate(
        [values[:1].repeat(length // 2 + 1), values, values[-1:].repeat((length - 1) // 2)]
    )
    sums = np.cumsum(padded, dtype=float)
    return (sums[length:] - sums[:-length]) / length


def median(values: NDArray) -> float:
    """``np.median``, less its checks, which take ten times as long as sorting so few values."""
    ordered = np.sort(values)
    return (float(ordered[(len(values) - 1) // 2]) + float(ordered[len(values) // 2])) / 2


@compiled
def _best_block(excess: NDArray, doubt: NDArray) -> tuple[int, int]:
    gain, weight, scores = np.zeros(2 * CELLS), np.zeros(2 * CELLS), np.empty(CELLS)
    usual = 1e-12
    for value in excess:
        usual += max(value, 0.0) / CELLS
    for c in range(2 * CELLS - 1):  # running sums, which go on beyond the band's end
        trust = 1 / (doubt[c] + usual) ** 2 if c < CELLS else 0.0
        gain[c + 1], weight[c + 1] = gain[c] + trust * excess[c % CELLS], weight[c] + trust
    best, found = -np.inf, (0, 1)
    for width in _WIDTHS:
        gain_after, weight_after = gain[width:], weight[width:]
        for c in range(len(scores)):
            scores[c] = (gain_after[c] - gain[c]) / np.sqrt(max(weight_after[c] - weight[c], 1e-30))
        for c in range(len(scores)):
            if scores[c] > best:
                best, found = scores[c], (c, min(c + width, CELLS))
    return found


@compiled
def _widen(excess: NDArray, doubt: NDArray, height: float, middle: int) -> tuple[int, int]:
    """Fading makes the best block too narrow, so take in every cell that has a fair share of its height."""
    votes = np.zeros(CELLS + 1)
    for c in range(CELLS):
        votes[c + 1] = votes[c] + (min(max(excess[c] / height, 0.0), 0.8) - 0.4) / (
            1 + (0.15 * doubt[c] / height) ** 2
        )
    start, stop = 0, middle + 1
    for c in range(start, middle + 1):
        start = c if votes[c] < votes[start] else start
    for c in range(stop, CELLS + 1):
        stop = c if votes[c] > votes[stop] else stop
    return start, stop
