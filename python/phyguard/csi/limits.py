"""Learns from clean tracks how much a channel can change in a given time."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .features import AOA, RSS, Features, X, Y, change
from .geometry import Array
from .model import LAGS
from .tracking import extrapolate, is_glitch

_MARGIN, _NOISE_MARGIN = 1.75, 1.25
"""How much more than ever in training a transmitter may move, and its snapshots scatter."""
_SPEED_MARGIN = 2.3
"""It may in any case go this much faster than it usually did."""
_FIXED_MARGIN = 1.3
_LEAST_CHANGE = 0.1
"""What a receiver's own drift or a gain step can do to a channel."""
_LIBRARY_SIZE = 64
_HISTORIES = (8, 30, 120)
_LEAST_GATE = {AOA: 0.5, RSS: 0.3, X: 0.005, Y: 0.005}


class TrainingTrack(NamedTuple):
    """Valid snapshots only."""

    features: Features
    clock: NDArray
    """In usual intervals between snapshots."""

    def part(self, rows: Any) -> "TrainingTrack":
        return TrainingTrack(self.features[rows], self.clock[rows])


def _pairs(
    tracks: Sequence[TrainingTrack], lags: Sequence[float] | NDArray
) -> Iterator[tuple[Features, Features, NDArray]]:
    """Yield earlier and later snapshots, and the time between them."""
    for features, clock in tracks:
        for lag in map(int, lags):
            if lag < len(clock):
                stride = min(lag, 7)
                early, late = slice(0, -lag, stride), slice(lag, None, stride)
                yield features[early], features[late], clock[late] - clock[early]


def _moved_m(early: Features, late: Features) -> NDArray:
    return np.linalg.norm(late.values[:, X:] - early.values[:, X:], axis=1)


def _table(elapsed: NDArray, sizes: NDArray, share: float) -> NDArray:
    """Return, for each of ``LAGS``, the size that all but ``share`` of the steps of about that long stay under."""
    elapsed, sizes = elapsed[np.isfinite(sizes)], sizes[np.isfinite(sizes)]
    bins = np.digitize(elapsed, np.sqrt(LAGS[1:] * LAGS[:-1]))
    seen = np.unique(bins)
    table = np.interp(LAGS, LAGS[seen], [np.quantile(sizes[bins == index], 1 - share) for index in seen])
    return np.maximum.accumulate(table) * np.maximum(1, LAGS / LAGS[seen[-1]])


def _with_margin(elapsed: NDArray, sizes: NDArray, share: float) -> NDArray:
    """Return limits for each of ``LAGS``. Movement doubles from one interval to two, and noise does not."""
    usual, rare = _table(elapsed, sizes, 0.5) ** 2, _table(elapsed, sizes, share) ** 2
    noise = np.clip((4 * usual[0] - usual[1]) / 3, 0, usual[0]) if usual[0] < 0.25 else 0.0
    return np.sqrt(_MARGIN**2 * (rare - noise) + _NOISE_MARGIN**2 * noise)


def has_positions(tracks: Sequence[TrainingTrack]) -> bool:
    return bool(np.isfinite(np.concatenate([track.features.values[:, X] for track in tracks])).mean() > 0.9)


def is_moving(tracks: Sequence[TrainingTrack], array: Array, with_phase: bool) -> bool:
    """Whether the transmitter travels, as against standing in a room where other things move."""
    far = min(64, max(len(track.clock) for track in tracks) // 3)

    def usual(lag: int) -> float:
        return float(
            np.median(np.concatenate([change(a, b, with_phase) for a, b, _ in _pairs(tracks, [lag])]))
        )

    if far < 3:
        return usual(1) > 0.05
    reach = [lag for lag in (4, 16, far) if lag <= far] or [far]
    changed = max(map(usual, reach))
    if with_phase and has_positions(tracks):
        moved = (np.concatenate([_moved_m(a, b) for a, b, _ in _pairs(tracks, [lag])]) for lag in reach)
        return bool(changed > 0.03 and max(map(np.nanmedian, moved)) > array.wavelength_m / 8)
    # Travel changes the channel in proportion to time, until nothing is left of it. A room changes in fits.
    growth = [usual(lag) for lag in (1, 2, 4, 8, 16, 32)[: 6 if with_phase else 3] if lag <= far]
    doubles = np.diff(np.log(np.maximum(growth, 1e-4))) > np.log(1.6)
    fast = growth[0] > 0.5 or (growth[0] > 0.12 and changed > 1.5 * growth[0])
    to_and_fro = with_phase and growth[0] > 0.08 and doubles[0]  # too short a way to double twice
    # With few antennas, noise hides the first doubling, and the change levels off before a third.
    brief = with_phase and len(growth) > 2 and doubles[1] and growth[2] > max(0.1, 2.2 * growth[0])
    return bool(fast or to_and_fro or brief or (changed > 0.03 and (doubles[1:] & doubles[:-1]).any()))


def moving_limits(
    tracks: Sequence[TrainingTrack], array: Array, with_phase: bool, share: float
) -> dict[str, Any]:
    """Return the fields of ``Limits`` that describe movement."""
    pairs = [(change(a, b, with_phase), _moved_m(a, b), elapsed) for a, b, elapsed in _pairs(tracks, LAGS)]
    changed, moved_m, elapsed = map(np.concatenate, zip(*pairs, strict=True))
    least = 0.02 if with_phase else _LEAST_CHANGE
    limits: dict[str, Any] = {
        "change": np.maximum(_with_margin(elapsed, changed, share), least),
        "pace": max(float(_table(elapsed, changed, 0.5)[0]), least / 2),
    }
    tracked = [RSS]
    if with_phase and has_positions(tracks):
        tracked = [X, Y]
        glitch = is_glitch(moved_m, changed, array.wavelength_m) & (elapsed < 8)
        speed = float((_table(elapsed, moved_m, 0.5) / LAGS)[LAGS <= 48].min())
        move_m = _with_margin(elapsed, np.where(glitch, 0, moved_m), share)
        limits["move_m"] = np.maximum(move_m, max(_SPEED_MARGIN * speed, 2e-3) * LAGS)
        # Moving across the array changes the channel more than moving away does. Allow for either.
        pace = speed * _turn_per_metre(tracks, array)
        limits["change"] = np.maximum(limits["change"], _SPEED_MARGIN * pace * LAGS)
        limits["pace"] = max(limits["pace"], pace)
    elif with_phase and np.isfinite(tracks[0].features.values[:, AOA]).all():
        tracked = [AOA, RSS]
    gates = {history: _gate(tracks, tracked, history, share) for history in _HISTORIES}
    history = min(gates, key=lambda history: np.log(gates[history][LAGS >= 16]).sum())
    return limits | {"tracked": np.array(tracked), "gate": gates[history], "history": history}


def _turn_per_metre(tracks: Sequence[TrainingTrack], array: Array) -> float:
    """Return the change of a direct wave for a small step in the direction that changes it most."""
    place = np.nanmedian(np.concatenate([track.features.values[:, X:] for track in tracks]), axis=0)
    rays = np.append(place, array.centre[2]) - array.positions
    distances = np.linalg.norm(rays, axis=1)
    spread = np.cov((rays / distances[:, None]).T, aweights=distances**-2)
    return float(2 * np.pi / array.wavelength_m * np.sqrt(np.linalg.eigvalsh(spread)[-1]))


def _gate(tracks: Sequence[TrainingTrack], columns: list[int], history: int, share: float) -> NDArray:
    """Return how far tracks end up from their own extrapolation, as ``LAGS`` × columns."""
    elapsed, misses = [], []
    stride = max(2, sum(len(track.clock) for track in tracks) // 600)
    for features, clock in tracks:
        known = np.isfinite(features.values[:, columns]).all(1)
        values, clock = features.values[known][:, columns], clock[known]
        for end in range(max(1, min(history, len(clock) // 3)), len(clock), stride):
            past, ahead = slice(max(0, end - history), end), end - 1 + LAGS.astype(int)
            ahead = ahead[ahead < len(clock)]
            elapsed.append(clock[ahead] - clock[end - 1])
            misses.append(np.abs(values[ahead] - extrapolate(clock[past], values[past], clock[ahead])))
    tables = [_table(np.concatenate(elapsed), column, share) for column in np.concatenate(misses).T]
    return 1.5 * np.maximum(np.transpose(tables), [_LEAST_GATE[column] for column in columns])


def choose_library(features: Features, with_phase: bool) -> Features:
    """Return the snapshots that leave no other far from one of them."""
    features = features[:: max(1, len(features) // 4000)]
    chosen, nearest = [0], np.full(len(features), np.inf)
    while len(chosen) < min(_LIBRARY_SIZE, len(features)):
        nearest = np.minimum(nearest, change(features, features[chosen[-1]], with_phase))
        chosen.append(int(nearest.argmax()))
    return features[np.array(chosen)]


def choose_subspace(features: Features) -> NDArray:
    """Return the strongest wavefronts, as antennas × a quarter as many."""
    waves = features.phase.reshape(-1, features.phase.shape[2])
    return np.linalg.eigh(waves.T @ waves.conj())[1][:, -(waves.shape[1] // 4) :]


def fixed_limits(library: Features, held_out: Features, with_phase: bool, share: float) -> dict[str, Any]:
    """Return the limit on the change from the nearest channel of the library."""
    nearest = np.min([change(held_out, library[row], with_phase) for row in range(len(library))], axis=0)
    lag = min(10, len(held_out) // 2)  # stands in for the detector's running mean
    nearest[lag:] = np.minimum(nearest[lag:], change(held_out[lag:], held_out[:-lag], with_phase))
    # A short recording does not show all that a room does in an hour, so the limit has a floor.
    floor = np.clip(6 * np.median(nearest), _LEAST_CHANGE, 0.15)
    usual, rare = np.quantile(nearest, [0.9, 1 - share])
    # An odd packet or two, such as from another transmit antenna, must not open the door to all.
    return {"change": np.full(len(LAGS), max(floor, _FIXED_MARGIN * min(rare, 1.5 * usual)))}
