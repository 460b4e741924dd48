"""A transmitter in a room, heard by an array with a receiver's errors.

The defaults are the KU Leuven laboratory: 64 antennas 70 mm apart, and 100 subcarriers at 2.61 GHz.
Walls, floor and ceiling mirror the transmitter, and furniture scatters it.
"""

from dataclasses import replace

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike, NDArray

from ...csi.calibration import Calibration
from ...csi.geometry import LIGHT_M_S, Array, phasor
from ...csi.snapshots import BATCH, Snapshots
from ...recordings.csi.leuven import FREQUENCIES_HZ

STEP_M = 0.005
HEIGHT_M = 0.4
_CORNERS_M = np.array([[-3.5, -0.6, 0.0], [3.5, 6.0, 3.0]])


def leuven_array() -> Array:
    return Array(np.outer(31.5 - np.arange(64), [0.07, 0, 0]) + np.array([0, 0, 1.0]), FREQUENCIES_HZ)


def survey_grid(side: int = 5) -> NDArray:
    """Return ``side`` × ``side`` places over the users' area."""
    x_m, y_m = np.meshgrid(np.linspace(-1.5, 1.5, side), np.linspace(1.2, 3.8, side))
    return np.stack([x_m.ravel(), y_m.ravel(), np.full(side**2, HEIGHT_M)], axis=1)


class Room:
    """``seed`` draws the furniture, the receiver's errors and the noise.

    ``reflection`` scales all but the direct wave. At 1, channels 5 mm and 50 mm apart correlate about as
    the laboratory's do.
    """

    def __init__(
        self, array: Array | None = None, seed: int = 0, reflection: float = 1.0, snr_db: float = 25.0
    ) -> None:
        self.array = array = array or leuven_array()
        self._rng = rng = np.random.default_rng(seed)
        self._noise = 10 ** (-snr_db / 20) / np.sqrt(2)
        self._walls = reflection * rng.uniform(0.15, 0.35, 6) * np.exp(2j * np.pi * rng.random(6))
        furniture = rng.uniform(_CORNERS_M[0], _CORNERS_M[1], (400, 3))
        furniture = furniture[(np.abs(furniture[:, 0]) > 2.4) | (furniture[:, 1] > 4.6)][:40]

        # The channel is smooth over the band, so a few frequencies give all the subcarriers.
        half_hz = max(np.ptp(array.frequencies) / 2, 1.0)
        nodes = chebyshev.chebpts1(8 + round(2 * np.pi * half_hz * 18 / LIGHT_M_S))
        self._nodes_hz = array.carrier_hz + half_hz * nodes
        basis = [chebyshev.chebvander(x, len(nodes) - 1) for x in (nodes, array.offsets_hz / half_hz)]
        self._interpolate = np.linalg.solve(basis[0].T, basis[1].T).astype(np.complex64)
        self._furniture = furniture
        strength = 0.3 * reflection * np.exp(2j * np.pi * rng.random((len(furniture), 1, 1)))
        self._scattered = (
            (strength * self._wave(furniture, array.positions)).transpose(2, 0, 1).astype(np.complex64)
        )

        antennas = len(array.positions)
        self.errors = replace(
            Calibration.none(array),
            gain=10 ** (rng.normal(0, 1.5, antennas) / 20),
            delay_s=rng.normal(40e-9, 1e-9, antennas),
            image=0.03 * (rng.normal(size=antennas) + 1j * rng.normal(size=antennas)),
            ripple=np.exp(0.1j * np.sin(2.5 * array.offsets_hz / half_hz + 1)),
        )
        self.shift_phases()

    def shift_phases(self) -> None:
        """Give each antenna a new phase, as a restart of the receiver can."""
        turn = np.exp(2j * np.pi * self._rng.random(len(self.errors.gain)))
        self.errors = replace(self.errors, gain=self.errors.gain * turn)

    def _wave(self, sources: NDArray, sinks: NDArray) -> NDArray:
        distance = np.linalg.norm(sources[:, None] - sinks, axis=2).astype(np.float32)[..., None]
        return phasor(distance * (-2 * np.pi * self._nodes_hz / LIGHT_M_S).astype(np.float32)) * (
            1 / distance
        )

    def channel(self, positions: NDArray) -> NDArray:
        """Return what a perfect receiver would measure, as snapshots × antennas × subcarriers."""
        total = self._wave(positions, self.array.positions)
        for wall, strength in enumerate(self._walls):
            mirrored = positions.copy()
            mirrored[:, wall % 3] = 2 * _CORNERS_M.flat[wall] - positions[:, wall % 3]
            total += np.complex64(strength) * self._wave(mirrored, self.array.positions)
        lit = np.ascontiguousarray(self._wave(positions, self._furniture).transpose(2, 0, 1))
        total += (lit @ self._scattered).transpose(1, 2, 0)
        return (total.reshape(-1, total.shape[2]) @ self._interpolate).reshape(
            len(positions), *self.array.shape
        )

    def measure(self, positions: ArrayLike, name: str = "the simulated room") -> Snapshots:
        """Return a snapshot from each position, each with its own carrier phase, timing and noise."""
        positions = np.asarray(positions, float)
        csi = np.empty((len(positions), *self.array.shape), np.complex64)
        for start in range(0, len(csi), BATCH):
            channel = self.channel(positions[start : start + BATCH])
            count = len(channel)
            own = self.array.delayed(self._rng.normal(0, 10e-9, count)) * phasor(
                self._rng.uniform(0, 2 * np.pi, (count, 1))
            )
            noise = self._rng.standard_normal(
                (count, self.array.shape[0], 2 * self.array.shape[1]), np.float32
            )
            noise *= self._noise * np.sqrt((np.abs(channel[..., ::10]) ** 2).mean((1, 2), keepdims=True))
            csi[start : start + count] = self.errors.distort(
                channel * own[:, None] + noise.view(np.complex64)
            )
        return Snapshots(name, self.array, csi, positions=positions)
