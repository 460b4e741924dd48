"""What the paper's network sees of a window's spectrum: a picture of its waterfall."""

import functools
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...core.units import to_db
from ..levels import Levels, measure_levels
from ..window import Window

IMAGE_SIZE = 224

_LOW_DB, _HIGH_DB = -32.0, 24.0
# Black, blue, cyan, green, yellow, red, white: the order of a waterfall display's colours.
_STOPS = np.array([(0, 0, 0), (0, 0, 1), (0, 1, 1), (0, 1, 0), (1, 1, 0), (1, 0, 0), (1, 1, 1)]) * 255
_COLOURS = np.array(
    [np.interp(np.arange(256), np.linspace(0, 255, len(_STOPS)), stops).round() for stops in _STOPS.T],
    np.float32,
)


@dataclass
class Screenshot(Window):
    """A window of the FedJam authors' set: a picture of a display in place of rows, and KPIs of their own."""

    image: NDArray[np.uint8] = field(default_factory=lambda: np.zeros((3, 0, 0), np.uint8))
    """Colour × time × frequency."""
    kpi_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, image: NDArray[np.uint8], kpi: NDArray, kpi_names: tuple[str, ...]) -> "Screenshot":
        nothing = np.zeros(0, np.float32)
        return cls(nothing, nothing, nothing, nothing, 0.0, 0, kpi, image=image, kpi_names=kpi_names)

    @property
    def has_spectrum(self) -> bool:
        return bool(self.image.size)


def picture(window: Window, size: int, levels: Levels | None = None) -> NDArray[np.float32]:
    """Return colour × time × frequency, 0 to 255. Colours are relative to the mean power, so gain changes nothing."""
    if isinstance(window, Screenshot):
        return resize(window.image, size).round()
    levels = levels or measure_levels(window)
    db = to_db(resize(levels.rows / np.float32(levels.total), size))
    return _COLOURS.take(
        ((db - _LOW_DB) * (255 / (_HIGH_DB - _LOW_DB))).clip(0, 255).astype(np.uint8), axis=1
    )


def resize(values: NDArray, size: int) -> NDArray[np.float32]:
    """Bring the last two axes to ``size`` by averaging over areas, so that no narrow line is skipped."""
    rows, columns = values.shape[-2:]
    values = values.astype(np.float32, copy=False)
    return values if rows == columns == size else _areas(rows, size) @ values @ _areas(columns, size).T


@functools.lru_cache(16)
def _areas(old: int, new: int) -> NDArray[np.float32]:
    covered = (np.linspace(0, old, new + 1)[:, None] - np.arange(old)).clip(0, 1)
    return (np.diff(covered, axis=0) * new / old).astype(np.float32)
