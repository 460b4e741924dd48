"""Finds the point whose spherical wave best matches the antennas' phases: a grid, then Gauss-Newton steps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError
from .geometry import Array, phasor

_NEAREST_M, _FARTHEST_M, _FAR_FIELD_M = 0.5, 40.0, 1e4
MOST_GRID = 1 << 26
"""Of the grid's points × antennas; fewer than 16 antennas count as 16."""
_AT_ONCE = 1 << 20


class WaveFit(NamedTuple):
    angle: NDArray
    """Radians."""
    range_m: NDArray
    coherence: NDArray
    """The share of the power that the wave explains."""


def gives_range(array: Array) -> bool:
    """Whether the array is wide enough to tell 2 m from 4 m by the curve of the wave."""
    points = array.centre + np.outer([2, 4], array.broadside)
    distances = np.linalg.norm(points[:, None] - array.positions, axis=2)
    return len(array.positions) >= 4 and np.std(distances[0] - distances[1]) > array.wavelength_m / 20


class Locator:
    """Searches by angle and by nearness, the inverse of range, in which the far field is a finite place."""

    def __init__(self, array: Array, height_m: float, side: float, sector_deg: float) -> None:
        self.array, self.ranging = array, gives_range(array)
        self._height_m, self._front = height_m, side * array.broadside
        self._wavenumber = 2 * np.pi / array.wavelength_m
        self._origin = array.centre if array.is_line else np.array([*array.centre[:2], height_m])
        offsets = array.positions - self._origin
        self._along, self._ahead, self._squared = (
            offsets @ array.axis,
            offsets @ self._front,
            (offsets**2).sum(1),
        )
        self._widest = np.pi / 2 if array.is_flat else np.pi
        self._curved = self.ranging or not array.is_line  # off a line, range also stands for elevation
        self._dense = len(offsets) >= 48  # with fewer antennas, side lobes can rival the main one
        self._grid = self._make_grid()
        self._steering = np.empty((len(offsets), self._grid.shape[1]), np.complex64)
        for at in range(0, self._grid.shape[1], step := _AT_ONCE // 16 // len(offsets)):
            paths = self._paths(*self._grid[:, at : at + step])[0]
            self._steering[:, at : at + step] = phasor(self._wavenumber * paths).T
        self._sector = np.radians(sector_deg)
        self._preference = self._prefer(self._grid[0]).astype(np.float32)

    @property
    def chance(self) -> float:
        """The coherence that random phases reach."""
        return (np.log(len(self._preference)) + 1) / len(self._along)

    def _prefer(self, angle: NDArray) -> NDArray:
        """Slightly favours the surveyed sector, to choose among grating lobes."""
        return 1 + 0.03 * np.cos(angle - self._sector)

    def _paths(self, angle: NDArray, nearness: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """Return each antenna's distance less the range, and its derivatives by angle and by nearness."""
        sine, cosine, nearness = np.sin(angle)[:, None], np.cos(angle)[:, None], nearness[:, None]
        towards = sine * self._along + cosine * self._ahead
        ratio = np.sqrt(np.maximum(1 + nearness * (nearness * self._squared - 2 * towards), 1e-6))
        path = (nearness * self._squared - 2 * towards) / (ratio + 1)
        by_angle = (sine * self._ahead - cosine * self._along) / ratio
        return path, by_angle, (self._squared - path**2) / (2 * ratio)

    def _make_grid(self) -> NDArray:
        angles = np.linspace(-self._widest, self._widest, 181)
        step = 1.05 if self._dense else 0.8  # the RMS change of phase between neighbours, in radians
        rings: list[NDArray] = []
        left = MOST_GRID // max(16, len(self._along))
        nearness = 1 / (_FARTHEST_M if self._curved else _FAR_FIELD_M)
        while nearness < 1 / _NEAREST_M and (self._curved or not rings):
            _, by_angle, by_nearness = self._paths(angles, np.full(len(angles), nearness))
            turn = np.cumsum(self._wavenumber * by_angle.std(1) + 1e-9) * (angles[1] - angles[0])
            count = max(24, round(turn[-1] / step))
            if (left := left - count) < 0:
                raise InputError(
                    f"{len(self._along)} antennas over {self.array.aperture_m:.3g} m are too wide an array to "
                    f"locate with: its grid would pass {MOST_GRID:,} points × antennas. Use a part of it"
                )
            ring = np.interp((np.arange(count) + 0.5) / count * turn[-1], turn, angles)
            rings.append(np.stack([ring, np.full(count, nearness)]))
            nearness += min(0.4, step / (1.3 * self._wavenumber * np.median(by_nearness.std(1)) + 1e-9))
        return np.concatenate(rings, axis=1)

    def locate(self, signals: NDArray) -> WaveFit:
        """Locate the source of each row of snapshots × antennas."""
        count, antennas = signals.shape
        tries, step = 1 if self._dense else 8, max(8, _AT_ONCE // len(self._preference))
        best = np.concatenate([self._best(signals[at : at + step], tries) for at in range(0, count, step)])
        angle, nearness = self._grid[:, best]
        tried = np.repeat(signals, tries, axis=0)
        for _ in range(4):
            angle, nearness = self._step(tried, angle, nearness)
        power = np.abs((tried * phasor(self._wavenumber * self._paths(angle, nearness)[0])).sum(1)) ** 2
        chosen = (power * self._prefer(angle) ** 2).reshape(count, tries).argmax(1) + tries * np.arange(count)
        coherence = power[chosen] / (antennas * (np.abs(signals) ** 2).sum(1) + 1e-30)
        return WaveFit(angle[chosen], 1 / nearness[chosen], coherence)

    def _best(self, signals: NDArray, tries: int) -> NDArray:
        match = np.abs(signals @ self._steering)
        match *= -self._preference
        return match.argmin(1) if tries == 1 else np.argpartition(match, tries, axis=1)[:, :tries].ravel()

    def _step(self, signals: NDArray, angle: NDArray, nearness: NDArray) -> tuple[NDArray, NDArray]:
        path, by_angle, by_nearness = self._paths(angle, nearness)
        error = signals * phasor(self._wavenumber * path)
        error *= phasor(-np.angle(error.sum(1, keepdims=True)))
        weight = np.maximum(error.real, 0) + np.float32(1e-12)
        slopes = np.stack([by_angle, by_nearness * self._curved], axis=1).astype(np.float32)
        slopes -= slopes @ weight[..., None] / weight.sum(1)[:, None, None]
        normal = ((slopes * weight[:, None]) @ slopes.transpose(0, 2, 1)).astype(float)
        normal = normal * [[1.001, 1], [1, 1.001]] + 1e-12 * np.eye(2)
        step = np.linalg.solve(normal, -(slopes @ error.imag[..., None]))[..., 0] / self._wavenumber
        angle = angle + np.clip(step[:, 0], -0.2, 0.2)
        angle = (
            np.clip(angle, -np.pi / 2, np.pi / 2)
            if self.array.is_flat
            else (angle + np.pi) % (2 * np.pi) - np.pi
        )
        if self._curved:
            nearness = np.clip(nearness + np.clip(step[:, 1], -0.2, 0.2), 1 / _FARTHEST_M, 2 / _NEAREST_M)
        return angle, nearness

    def flatten(self, fix: WaveFit) -> NDArray:
        """Return what turns each fix's spherical wave into a plane one, as snapshots × antennas."""
        path = self._paths(fix.angle, 1 / fix.range_m)[0]
        return phasor(self._wavenumber * (path + np.outer(np.sin(fix.angle), self._along)))

    def position(self, fix: WaveFit) -> NDArray:
        """Return snapshots × 3 at the survey's height; NaN where the transmitter is too far to range."""
        along, ahead = fix.range_m * np.sin(fix.angle), fix.range_m * np.cos(fix.angle)
        points = self._origin + np.outer(along, self.array.axis)
        known = self.ranging & (fix.range_m < 0.99 * _FARTHEST_M)
        if self.array.is_line:  # a line gives a circle around itself, which meets the survey's plane
            up = np.cross(self.array.axis, self._front)
            if abs(up[2]) < 0.1:
                return points * np.nan
            rise = (self._height_m - points[:, 2]) / up[2]
            points, ahead = points + np.outer(rise, up), np.sqrt(np.maximum(ahead**2 - rise**2, 0))
        return np.where(known[:, None], points + np.outer(ahead, self._front), np.nan)
