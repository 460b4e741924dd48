"""The scene of the demo and of the examples: a transmitter that circles in the simulated room, and a spoofer."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...csi.snapshots import Snapshots, checked_rate
from . import HEIGHT_M, STEP_M, Room

SPOOFERS = ("off", "replace", "interleave")
MODEL = Path(__file__).with_name("model.npz")
"""Trained on this scene by ``cli/csi/demo.py``, so that the examples run with nothing to prepare."""
TURN = 100
"""The snapshots that each turn of the ``cycle`` spoofer lasts."""


def circle(indices: NDArray, radius_m: float = 0.6) -> NDArray:
    angle = indices * STEP_M / radius_m
    x_m, y_m = radius_m * np.cos(angle) - 0.4, radius_m * np.sin(angle) + 2.2
    return np.stack([x_m, y_m, np.full(len(angle), HEIGHT_M)], axis=1)


class RoomScene:
    """The spoofer keeps ``offset_m`` beside the transmitter and sends instead of it, or every other packet.

    ``cycle`` does each in turn, with clean air between.
    """

    def __init__(self, spoofer: str = "off", offset_m: float = 0.1, rate_hz: float = 50.0) -> None:
        self.room, self.offset_m, self._rate_hz, self._next = Room(), offset_m, checked_rate(rate_hz), 0
        self.set_spoofer(spoofer)

    def set_spoofer(self, spoofer: str) -> None:
        if spoofer not in (*SPOOFERS, "cycle"):
            raise InputError(f"the spoofer is {spoofer!r}: it must be one of {', '.join(SPOOFERS)} or cycle")
        self._spoofer = spoofer

    def take(self, count: int) -> tuple[Snapshots, NDArray]:
        """Return the next snapshots, and which of them are spoofed."""
        indices, spoofer = np.arange(self._next, self._next + count), self._spoofer
        self._next += count
        mode = np.array([0, 1, 0, 2])[indices // TURN % 4] if spoofer == "cycle" else SPOOFERS.index(spoofer)
        spoofed = (mode == 1) | ((mode == 2) & (indices % 2 == 0))
        snapshots = self.room.measure(circle(indices) + np.outer(spoofed, [self.offset_m, 0, 0]))
        return replace(snapshots, time_s=indices / self._rate_hz, positions=None), spoofed
