"""What training learns of the legitimate transmitter, and its file."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import DAMAGE, InputError, ModelError
from ..core.files import PathLike, read_at_most
from ..models.spec import model_id
from .archive import MOST_BYTES, Archive, flatten, require_shapes, section, write_arrays
from .calibration import Calibration
from .features import AOA, COLUMNS, RSS, Extractor, Features, band_count
from .geometry import Array
from .mixture import Mixture

LAGS = np.array([1.0, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96])
"""The elapsed times at which limits are stored, in usual intervals between snapshots."""
MOST_COMPONENTS = 100
_LONGEST_HISTORY = 10_000


@dataclass(frozen=True, eq=False)
class Limits:
    """What clean data stays within, when judged with phase or without."""

    likelihood: float
    """The alarm threshold on the mixture's log-likelihood."""
    familiar: float
    """The same without its margin: what a transmitter must reach after one has been refused."""
    change: NDArray
    """Of the channel, at each of ``LAGS``."""
    pace: float = 0.0
    """The usual change of a moving transmitter's channel in one interval."""
    move_m: NDArray | None = None
    """Of the position, at each of ``LAGS``."""
    tracked: NDArray | None = None
    """The feature columns that are extrapolated."""
    gate: NDArray | None = None
    """``LAGS`` × tracked: how far the transmitter may be from its extrapolated track."""
    history: int = 0
    """How many snapshots the extrapolation looks back."""


@dataclass(frozen=True, eq=False)
class SpoofModel:
    method: str
    """``default`` or ``paper``."""
    calibration: Calibration
    mixture: Mixture
    without_phase: Limits
    with_phase: Limits | None = None
    moving: bool = False
    step_s: float = 0.0
    """The usual interval between snapshots; 0 if the training files had no time."""
    coherence: float = 0.0
    """The least that the direct wave explained in training; 0 where the array cannot tell."""
    gain: float = 0.0
    """The receiver's gain in training, as in ``Tuning``."""
    frequency_hz: float = 0.0
    """What it was tuned to, likewise."""
    library: Features | None = None
    """Typical channels of a fixed transmitter."""
    subspace: NDArray | None = None
    """Antennas × a few: the wavefronts of a moving transmitter, for a wide array that gives no angle."""
    subspace_share: float = 0.0
    """How much of a new track's power must lie in them."""
    false_alarms: float = 0.0
    """The share of the held-out snapshots that raised an alarm."""
    held_out: int = 0
    id: str | None = None
    """What verdicts call the file that it was loaded from."""

    @property
    def array(self) -> Array:
        return self.calibration.array

    def limits(self, with_phase: bool) -> Limits:
        return self.with_phase if with_phase and self.with_phase else self.without_phase

    def extractor(self) -> Extractor:
        return Extractor(self.calibration, AOA in self.mixture.columns, always_music=self.method == "paper")

    def ellipses(self) -> Mixture:
        """Return the mixture over ``aoa_deg`` and ``rss_db``, or over ``rss_db`` alone, for display."""
        return self.mixture.marginal([AOA, RSS])

    def save(self, path: PathLike) -> None:
        write_arrays(path, "spoof model", flatten(replace(self, id=None)))

    @classmethod
    def load(cls, path: PathLike) -> "SpoofModel":
        try:
            arrays = Archive(path, "spoof model").read()
            fields = section(arrays, "") | {"calibration": Calibration.from_arrays(arrays, path)}
            fields["id"] = model_id(read_at_most(path, MOST_BYTES, "a spoof model", "train it again"))
        except InputError as error:
            raise ModelError(str(error)) from error
        parts = {"mixture": Mixture, "without_phase": Limits, "with_phase": Limits, "library": Features}
        try:
            found = {name: section(arrays, f"{name}.") for name in parts}
            model = cls(**fields, **{name: parts[name](**part) for name, part in found.items() if part})
            model._check(fields, found)
        except DAMAGE as error:
            raise ModelError(f"{path} is a damaged spoof model ({error}): train it again") from error
        return model

    def _check(self, fields: dict[str, Any], parts: dict[str, dict[str, Any]]) -> None:
        """Raise unless what a file gave can judge snapshots."""
        antennas, mixture = len(self.array.positions), self.mixture
        numbers = {key: value for key, value in fields.items() if key not in ("method", "calibration", "id")}
        require_shapes(
            numbers, {"subspace": (antennas, *np.shape(fields.get("subspace", 0))[-1:])}, ["subspace"]
        )
        count, width = np.shape(mixture.means)
        require_shapes(
            parts["mixture"],
            {"columns": (width,), "scale": (width,), "weights": (count,), "means": (count, width)}
            | {"covariances": (count, width, width)},
        )
        np.linalg.cholesky(mixture.covariances)
        positive = [mixture.weights, mixture.scale, self.subspace is None or self.subspace_share]
        columns = [mixture.columns]
        if self.library is not None:
            rows, bands = len(self.library), band_count(self.array)
            require_shapes(
                {key: np.nan_to_num(value) for key, value in parts["library"].items()},
                {"values": (rows, len(COLUMNS)), "coherence": (rows,), "phase": (rows, bands, antennas)}
                | {"amplitude": (rows, bands * antennas)},
                ["phase"],
            )
            if self.library.phase.dtype.kind != "c" or self.library.amplitude.dtype.kind != "f":
                raise ValueError("its channels are of the wrong type")
            positive += [rows, 1.001 - np.abs(self.library.phase), 1.001 - np.abs(self.library.amplitude)]
        for name in ("without_phase", "with_phase"):
            if limits := getattr(self, name):
                shapes = {"change": LAGS.shape, "move_m": LAGS.shape, "tracked": (np.size(limits.tracked),)}
                require_shapes(parts[name], shapes | {"gate": LAGS.shape + shapes["tracked"]})
                positive += [limits.change, limits.move_m is None or limits.move_m]
                if self.library is None and self.method != "paper":
                    positive += [limits.gate, limits.pace, limits.history in range(1, _LONGEST_HISTORY)]
                    positive += [name == "with_phase" or limits.tracked.tolist() == [RSS]]
                    columns.append(limits.tracked)
                positive.append(isinstance(limits.history, int) and 0 <= limits.history < _LONGEST_HISTORY)
        positive += [
            0 < count <= MOST_COMPONENTS,
            self.method in ("default", "paper"),
            RSS in mixture.columns,
        ]
        positive += [
            self.step_s >= 0,
            self.gain >= 0,
            *(len(np.arange(len(COLUMNS))[some]) for some in columns),
        ]
        if not all(np.all(np.asarray(value) > 0) for value in positive):
            raise ValueError("a value is out of range")
