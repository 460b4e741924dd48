"""The estimator's loops over samples, compiled. Only the estimator loads this file."""

import numba
import numpy as np

from ...core.compiled import compiled_for

_REAL, _COMPLEX = numba.float32, numba.complex64
LOUDEST = np.float32(1e15)


@compiled_for(_REAL[::1].copy(readonly=True), _REAL[::1])
def copy_finite(parts: np.ndarray, out: np.ndarray) -> None:
    """Copy interleaved samples. A part that is not finite, or whose square would not be, becomes 0."""
    for i in range(len(parts)):
        out[i] = parts[i] if abs(parts[i]) < LOUDEST else np.float32(0)


@compiled_for(_COMPLEX[:, ::1], _COMPLEX[:, ::1], numba.intp, _COMPLEX[:, ::1])
def add_products(early: np.ndarray, late: np.ndarray, lag: int, sums: np.ndarray) -> None:
    for row in range(sums.shape[0]):
        one, two, out = early[row], late[row, lag:], sums[row]
        for i in range(len(out)):
            out[i] += two[i] * one[i].conjugate()


@compiled_for(_COMPLEX[::1], _REAL[::1])
def add_power(samples: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(sums)):
        sums[i] += samples[i].real * samples[i].real + samples[i].imag * samples[i].imag


@compiled_for(_COMPLEX[::1], _REAL[::1], numba.intp, _REAL[::1])
def over_energy(turns: np.ndarray, power: np.ndarray, width: int, quality: np.ndarray) -> None:
    """Divide each |turn| by half the energy of the ``width`` samples from there.

    In silence the FFT's rounding is all that is left, so the energy has a floor below the loudest sample's.
    """
    energy = loudest = 0.0
    for i in range(width - 1):
        energy += power[i]
    for i in range(len(power)):
        loudest = max(loudest, power[i])
    floor = 1e-7 * width * loudest + 1e-60
    for i in range(len(quality)):
        energy += power[i + width - 1]
        real, imag = np.float64(turns[i].real), np.float64(turns[i].imag)
        quality[i] = 2 * np.sqrt(real * real + imag * imag) / (max(energy, 0.0) + floor)
        energy -= power[i]
