"""The site profile: what clean air looks like to one receiver at one tuning."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import DAMAGE, InputError
from ..core.files import PathLike, atomic_write, read_at_most
from ..core.units import format_hz, to_db
from .levels import MEAN, measure_levels
from .rows import FFT_SIZES
from .window import CELLS, Window

FORMAT, VERSION = "phyguard-site", 1
MIN_CLEAN_S = 2.0
MOST_BYTES = 64_000_000
TRAFFIC, LINK, ACCEPTED, RHYTHM = 1, 2, 4, 8
"""What a cell is known to hold: Wi-Fi, LTE or NR; the user's link; something like a jammer; regular bursts."""
_REQUIRED = 10


@dataclass(frozen=True)
class SiteProfile:
    """Levels are in dB of full scale, with the rows of ``Levels.power``. NaN is an unknown setting."""

    rate_hz: float
    fft_size: int
    frequency_hz: float
    gain_db: float
    dc_offset_hz: float
    seconds: float
    typical_db: NDArray[np.float32]
    """8 × cells: the average over the clean windows."""
    highest_db: NDArray[np.float32]
    lowest_db: NDArray[np.float32]
    kurtosis: NDArray[np.float32]
    """2 × cells, as in ``Levels``."""
    occupants: NDArray[np.uint8] | None = None
    """For each cell, the sum of what it is known to hold; None where no one looked."""
    allowed_db: NDArray[np.float32] | None = None
    """How far ``highest_db`` may follow a drift, if it is learned while running."""
    link_offset_hz: float | None = None
    """Where the user's link lies in it, if they have said so."""

    def holds(self, occupant: int) -> NDArray[np.bool_]:
        return np.zeros(CELLS, bool) if self.occupants is None else self.occupants & occupant > 0

    def shifted(self, by_db: float) -> "SiteProfile":
        """Return the profile at a gain that is this much higher."""
        levels = {
            name: getattr(self, name) for name in ("typical_db", "highest_db", "lowest_db", "allowed_db")
        }
        return replace(
            self, **{name: db + np.float32(by_db) for name, db in levels.items() if db is not None}
        )

    def mismatch(
        self,
        rate_hz: float,
        fft_size: int,
        frequency_hz: float,
        gain_db: float,
        dc_offset_hz: float = math.nan,
    ) -> str | None:
        """Say how the settings differ from those of the profile, where both sides know them."""
        differences = [
            f"{name} {show(ours)}, not {show(theirs)}"
            for name, ours, theirs, tolerance, show in (
                ("sample rate", self.rate_hz, rate_hz, 1e-5 * rate_hz, lambda hz: format_hz(hz, "S/s")),
                ("frequency", self.frequency_hz, frequency_hz, 1e-4 * rate_hz, format_hz),
                ("gain", self.gain_db, gain_db, 0.25, "{:g} dB".format),
                ("FFT size", self.fft_size, fft_size, 0, "{:g}".format),
                ("DC offset", self.dc_offset_hz, dc_offset_hz, rate_hz / CELLS, format_hz),
            )
            if abs(ours - theirs) > tolerance
        ]
        return "; ".join(differences) or None

    def mismatch_with(self, window: Window, gain: bool = True) -> str | None:
        gain_db = window.gain_db if gain else math.nan
        return self.mismatch(
            window.rate_hz, window.fft_size, window.frequency_hz, gain_db, window.dc_offset_hz
        )

    @cached_property
    def typical(self) -> NDArray[np.float32]:
        return 10 ** (self.typical_db / 10)

    @cached_property
    def highest(self) -> NDArray[np.float32]:
        return 10 ** (self.highest_db / 10)

    @property
    def mean_power(self) -> NDArray[np.float32]:
        return self.typical[MEAN]

    def save(self, path: PathLike) -> None:
        write_profiles(path, [self])

    def document(self) -> dict[str, object]:
        document: dict[str, object] = {}
        for item in fields(self):
            value = getattr(self, item.name)
            if isinstance(value, np.ndarray):
                document[item.name] = value.astype(float).round(3).tolist()
            elif value is not None:
                document[item.name] = None if math.isnan(value) else value
        return document

    @classmethod
    def load(cls, path: PathLike) -> "SiteProfile":
        """``sites.Site`` also opens a file of several tunings."""
        first, *others = read_documents(path)
        if others:
            raise InputError(f"{path} holds {len(others) + 1} tunings, and only one can be used here")
        return cls.of_document(first, path)

    @classmethod
    def of_document(cls, document: Any, path: PathLike) -> "SiteProfile":
        damaged = _damaged(path)
        try:
            values = [np.array(document[item.name], float) for item in fields(cls)[:_REQUIRED]]
            occupants, allowed_db, link_hz = (
                np.array(document[name], float).reshape(shape) if name in document else None
                for name, shape in (("occupants", CELLS), ("allowed_db", (8, CELLS)), ("link_offset_hz", ()))
            )
        except DAMAGE as error:
            raise damaged from error
        shapes = [()] * 6 + [(8, CELLS)] * 3 + [(2, CELLS)]
        if [v.shape for v in values] != shapes or values[1] not in FFT_SIZES:
            raise damaged
        in_range = (
            values[0] > 0,
            np.abs(values[4:6]) < 1e12,
            np.abs(values[6:9]) <= 380,
            (values[9] >= 0) & (values[9] < 1e9),
            occupants is None or np.isin(occupants, range(256)),
            allowed_db is None or np.abs(allowed_db) <= 400,
            link_hz is None or np.abs(link_hz) < 1e12,
        )
        if not all(map(np.all, in_range)) or np.isinf(values[:4]).any():
            raise damaged
        rate_hz, fft_size, *rest = (v.astype(np.float32) if v.ndim else float(v) for v in values)
        return replace(
            cls(rate_hz, int(fft_size), *rest),  # type: ignore[arg-type]
            occupants=None if occupants is None else occupants.astype(np.uint8),
            allowed_db=None if allowed_db is None else allowed_db.astype(np.float32),
            link_offset_hz=None if link_hz is None else float(link_hz),
        )


def _damaged(path: PathLike) -> InputError:
    return InputError(f"{path} is not a site profile, or is damaged: make one with phyguard site")


def write_profiles(path: PathLike, profiles: Iterable[SiteProfile]) -> None:
    """A version that knows nothing of ``other_tunings`` reads the first."""
    first, *others = (profile.document() for profile in profiles)
    document = {"format": FORMAT, "version": VERSION, **first} | ({"other_tunings": others} if others else {})
    with atomic_write(path) as file:
        file.write(json.dumps(document).encode())


def read_documents(path: PathLike) -> list[Any]:
    """Return what a file holds for each of its tunings, unchecked."""
    text = read_at_most(path, MOST_BYTES, "a site profile", "make one with phyguard site")
    try:
        document = json.loads(text)
        if not (document["format"] == FORMAT and document["version"] > VERSION):
            return [document, *document.get("other_tunings", ())]
    except DAMAGE as error:
        raise _damaged(path) from error
    raise InputError(f"{path} is a version {document['version']} site profile: upgrade gr-phyguard")


class SiteLearner:
    """Builds a profile from clean windows in constant memory."""

    def __init__(self) -> None:
        self._profile: SiteProfile | None = None

    @property
    def seconds(self) -> float:
        return self._profile.seconds if self._profile else 0.0

    def add(self, window: Window, occupants: NDArray[np.uint8] | None = None) -> None:
        """Take a window that does not overlap the others. One that is mostly gaps is left out."""
        if not window.is_learnable:
            return
        levels = measure_levels(window)
        level_db, seconds = to_db(levels.power), window.coverage * window.window_s
        old = self._profile or SiteProfile(
            *(window.rate_hz, window.fft_size, math.nan, math.nan, window.dc_offset_hz, 0.0),
            *(level_db, level_db, level_db, levels.kurtosis),
        )
        if difference := old.mismatch_with(window):
            raise InputError(f"one site profile needs one tuning, but the clean air began with {difference}")
        weight = seconds / (old.seconds + seconds)
        self._profile = SiteProfile(
            old.rate_hz,
            old.fft_size,
            float(np.fmax(old.frequency_hz, window.frequency_hz)),
            float(np.fmax(old.gain_db, window.gain_db)),
            old.dc_offset_hz,
            old.seconds + seconds,
            old.typical_db + weight * (level_db - old.typical_db),
            np.maximum(old.highest_db, level_db),
            np.minimum(old.lowest_db, level_db),
            old.kurtosis + weight * (levels.kurtosis - old.kurtosis),
            occupants if old.occupants is None or occupants is None else old.occupants | occupants,
        )

    def profile(self, least_s: float = MIN_CLEAN_S) -> SiteProfile:
        check_clean_time(self.seconds, least_s)
        assert self._profile
        return self._profile


def check_clean_time(seconds: float, least_s: float) -> None:
    if not seconds or seconds < least_s - 0.02:
        raise InputError(
            f"a site profile needs {least_s:g} s of clean air or more, and there are {seconds:.2g} s "
            "in whole, usable windows: record for longer"
        )


def learn_site(windows: Iterable[Window], least_s: float = MIN_CLEAN_S) -> SiteProfile:
    learner = SiteLearner()
    for window in windows:
        learner.add(window)
    return learner.profile(least_s)
