"""Finds the band that some excess power occupies."""

import numpy as np
from numpy.typing import NDArray

from ..core.compiled import compiled
from .window import CELLS

_WIDTHS = np.unique(np.geomspace(1, CELLS, 32).round().astype(np.int64))
_LIMITS = {"single_tone": (1, 16), "wideband": (8, CELLS), "sweep": (8, CELLS)}
_WIDEST_GAP = 32


def fit_band(excess: NDArray, doubt: NDArray, label: str) -> slice:
    """Return the run of cells that a flat block of power explains best.

    ``doubt`` is the background in each cell: the higher it is, the less that cell's excess is trusted.
    """
    if label not in ("single_tone", "wideband", "pulse"):
        excess = np.maximum(excess, _close_gaps(excess * (excess > 0.7 * doubt)))  # a fast sweep is a comb
    narrowest, widest = _LIMITS.get(label, (1, CELLS))
    first, last = _best_block(excess, doubt, narrowest, widest)
    height = max(median(excess[first:last]), 1e-12)
    return slice(
        *_widen(excess, doubt, height, (first + last) // 2, widest if widest == CELLS else widest // 2)
    )


def median(values: NDArray) -> float:
    """``np.median``, less its checks, which take ten times as long as sorting so few values."""
    ordered = np.sort(values)
    return (float(ordered[(len(values) - 1) // 2]) + float(ordered[len(values) // 2])) / 2


@compiled
def _best_block(excess: NDArray, doubt: NDArray, narrowest: int, widest: int) -> tuple[int, int]:
    gain, weight, scores = np.zeros(2 * CELLS), np.zeros(2 * CELLS), np.empty(CELLS)
    usual = 1e-12
    for value in excess:
        usual += max(value, 0.0) / CELLS
    for c in range(2 * CELLS - 1):  # running sums, which go on beyond the band's end
        trust = 1 / (doubt[c] + usual) ** 2 if c < CELLS else 0.0
        gain[c + 1], weight[c + 1] = gain[c] + trust * excess[c % CELLS], weight[c] + trust
    best, found = -np.inf, (0, 1)
    for width in _WIDTHS:
        if narrowest <= width <= widest:
            gain_after, weight_after = gain[width:], weight[width:]
            for c in range(len(scores)):
                scores[c] = (gain_after[c] - gain[c]) / np.sqrt(max(weight_after[c] - weight[c], 1e-30))
            for c in range(len(scores)):
                if scores[c] > best:
                    best, found = scores[c], (c, min(c + width, CELLS))
    return found


@compiled
def _widen(excess: NDArray, doubt: NDArray, height: float, middle: int, reach: int) -> tuple[int, int]:
    """Fading makes the best block too narrow, so take in every cell that has a fair share of its height."""
    votes = np.zeros(CELLS + 1)
    for c in range(CELLS):
        votes[c + 1] = votes[c] + (min(max(excess[c] / height, 0.0), 0.8) - 0.4) / (
            1 + (0.15 * doubt[c] / height) ** 2
        )
    start, stop = max(0, middle - reach), middle + 1
    for c in range(start, middle + 1):
        start = c if votes[c] < votes[start] else start
    for c in range(stop, min(middle + reach, CELLS) + 1):
        stop = c if votes[c] > votes[stop] else stop
    return start, stop


@compiled
def _close_gaps(values: NDArray) -> NDArray:
    widened, closed = np.zeros(CELLS + _WIDEST_GAP), np.full(CELLS, np.inf)
    for shift in range(_WIDEST_GAP + 1):
        shifted = widened[shift:]
        for c in range(len(values)):
            shifted[c] = values[c] if values[c] > shifted[c] else shifted[c]
    for shift in range(_WIDEST_GAP + 1):
        shifted = widened[shift:]
        for c in range(len(values)):
            closed[c] = shifted[c] if shifted[c] < closed[c] else closed[c]
    return closed
