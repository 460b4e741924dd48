"""The loops that find 802.11's training fields and decode its header, compiled."""

import numba
import numpy as np

from ....core.compiled import compiled_for

_REAL, _DOUBLE, _COMPLEX = numba.float32, numba.float64, numba.complex64


@compiled_for(_REAL[:, ::1], _REAL[:, ::1])
def repetition(parts: np.ndarray, sums: np.ndarray) -> None:
    """For each block of 16 interleaved samples, sum over the channels its energy and its product with the next.

    ``sums`` is 3 × blocks: energy, real part and imaginary part.
    """
    for channel in range(parts.shape[0]):
        for block in range(sums.shape[1]):
            one = parts[channel, 32 * block : 32 * block + 32]
            two = parts[channel, 32 * block + 32 : 32 * block + 64] if block + 1 < sums.shape[1] else one
            energy = real = imag = np.float32(0)
            for i in range(len(one) // 2):
                a, b, c, d = one[2 * i], one[2 * i + 1], two[2 * i], two[2 * i + 1]
                energy += a * a + b * b
                real += c * a + d * b
                imag += d * a - c * b
            sums[0, block] += energy
            sums[1, block] += real
            sums[2, block] += imag


@compiled_for(_REAL[:, ::1], numba.complex128[::1], _DOUBLE[::1])
def stf_quality(sums: np.ndarray, repeats: np.ndarray, quality: np.ndarray) -> None:
    """From ``repetition``'s sums, how well each 8 blocks repeat in the next 8: as a sum, and from 0 to 1."""
    for block in range(len(quality)):
        energy = real = imag = 0.0
        for i in range(8):
            energy += sums[0, block + i]
            real += sums[1, block + i]
            imag += sums[2, block + i]
        energy += max(0.0, sums[0, block + 8] - sums[0, block])
        repeats[block] = complex(real, imag)
        quality[block] = np.sqrt(real * real + imag * imag) / (energy + 1e-60)


@compiled_for(_REAL[:, :, ::1], _REAL[:, :, ::1], _COMPLEX[::1], _REAL[:, ::1])
def match_power(real: np.ndarray, imag: np.ndarray, taps: np.ndarray, power: np.ndarray) -> None:
    """Correlate frames × channels × samples with ``taps``, and add the channels' powers to frames × places."""
    places = power.shape[1]
    u, v = np.empty(places, np.float32), np.empty(places, np.float32)
    for frame in range(real.shape[0]):
        for channel in range(real.shape[1]):
            for i in range(places):
                u[i] = v[i] = 0
            for k in range(len(taps)):
                x, y, a, b = real[frame, channel, k:], imag[frame, channel, k:], taps[k].real, taps[k].imag
                for i in range(places):
                    u[i] += x[i] * a - y[i] * b
                    v[i] += x[i] * b + y[i] * a
            for i in range(places):
                power[frame, i] += u[i] * u[i] + v[i] * v[i]


@compiled_for(_REAL[:, :, ::1], _REAL[:, :, ::1], numba.uint8[:, ::1], _REAL[::1])
def viterbi(evidence: np.ndarray, branches: np.ndarray, bits: np.ndarray, margins: np.ndarray) -> None:
    """Decode frames × steps × 2 log-odds into ``bits``, and note the log-odds over the nearest rival.

    ``branches`` is 2 × 2 × 64: each coded bit's ±½ on the way to a state from its even and its odd forerunner.
    """
    steps = evidence.shape[1]
    lead, metric = np.empty((steps, 64), np.float32), np.empty(64, np.float32)
    even, odd = np.empty(64, np.float32), np.empty(64, np.float32)
    for frame in range(evidence.shape[0]):
        for state in range(64):
            metric[state] = -1e12 if state else 0.0
        for step in range(steps):
            x, y = evidence[frame, step, 0], evidence[frame, step, 1]
            for i in range(32):
                even[i] = even[i + 32] = metric[2 * i]
                odd[i] = odd[i + 32] = metric[2 * i + 1]
            for i in range(64):
                one = even[i] + x * branches[0, 0, i] + y * branches[1, 0, i]
                two = odd[i] + x * branches[0, 1, i] + y * branches[1, 1, i]
                lead[step, i], metric[i] = two - one, one if one > two else two
        state, margins[frame] = 0, np.inf
        for i in range(64):
            state = i if metric[i] > metric[state] else state
        for step in range(steps - 1, -1, -1):
            bits[frame, step] = state >> 5
            margins[frame] = min(margins[frame], abs(lead[step, state]))
            state = (state << 1 & 63) | (lead[step, state] > 0)
