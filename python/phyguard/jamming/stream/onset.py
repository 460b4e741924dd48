"""Notices that some part of the band has suddenly become louder and stays so. It decides only when to look early."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.compiled import compiled
from ..window import CELLS

_STEP_ROWS = 5
_LOOKS = (12, 17)
"""Steps after a change at which it is judged: just past the Event Tracker's usual 0.1 s, and once more."""
LONGEST_EARLY_ROWS = (max(_LOOKS) + 1) * _STEP_ROWS
_MEMORY_STEPS = 50
_STATE = np.dtype(
    [
        ("sum", "f8", CELLS),  # of the rows of the step that is open
        ("usual", "f8", CELLS),
        ("rows", "i8"),
        ("step", "i8"),
        ("learned", "i8"),  # steps
        ("loud", "i8"),  # steps in a row
    ]
)


class Onsets:
    def __init__(self) -> None:
        self._state = np.zeros(1, _STATE)

    def push(self, pooled: NDArray) -> list[list[int]]:
        """Take pooled rows, and return the first row and the end of each stretch that should be judged now."""
        return _follow(pooled, self._state).tolist()


@compiled
def _follow(pooled: NDArray, states: NDArray) -> NDArray:
    state, found, count = states[0], np.empty((len(pooled), 2), np.int64), 0
    for k in range(len(pooled)):
        row = pooled[k]
        step = row.index // _STEP_ROWS
        if step != state.step:
            if state.rows and _close_step(state) and step == state.step + 1:
                found[count, 0], found[count, 1] = (step - state.loud) * _STEP_ROWS, step * _STEP_ROWS
                count += 1
            state.loud *= state.rows > 0 and step == state.step + 1
            state.sum[:], state.rows, state.step = 0, 0, step
        state.rows += row.sums[0] > 0
        for c in range(CELLS):
            state.sum[c] += row.power[c]
    return found[:count]


@compiled
def _close_step(state: Any) -> bool:
    """Return whether the stretch that ends with this step is to be judged."""
    new = old = 0.0
    for c in range(CELLS):
        power = state.sum[c] / state.rows
        new += power - state.usual[c] if power > 2 * state.usual[c] else 0.0
        old += state.usual[c]
    # The strongest cells may be a DC line, beside which any jammer would seem weak.
    for c in range(np.argmax(state.usual) - 2, np.argmax(state.usual) + 3):
        old -= state.usual[c % CELLS]
    state.loud = state.loud + 1 if new > 0.5 * old and state.learned >= _LOOKS[0] else 0
    if not 0 < state.loud <= _LOOKS[-1]:
        state.learned += 1
        weight = 1 / min(state.learned, _MEMORY_STEPS)
        for c in range(CELLS):
            state.usual[c] += weight * (state.sum[c] / state.rows - state.usual[c])
    return state.loud in _LOOKS
