"""Reads the transmitter's address from the first symbols of 802.11a/g frames."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...geometry import phasor
from . import frames as wifi
from . import kernels as _kernels

_HEADER_BITS = 180
_LEAST_MARGIN = 8.0
"""The log of how much likelier a decoded header must be than any rival. The checksum is not read."""
_PILOTS = wifi.pilots(wifi.HEADER_SYMBOLS).astype(np.float32)
_RATES = {int(code, 2): rate for rate, (code, _, _) in wifi.RATES.items()}
# Row: the new bit, then the six before it, newest first. Its top six bits are the next state.
_CODED = (np.arange(128)[:, None] >> np.arange(6, -1, -1) & 1) @ wifi.GENERATORS.T % 2
_BRANCHES = np.ascontiguousarray((_CODED - 0.5).reshape(64, 2, 2).T, np.float32)


@cache
def _layout(rate: int, steps: int) -> tuple[NDArray, NDArray]:
    """Return which of the coded bits are sent, and where among the symbols' bits."""
    _, depth, pattern = wifi.RATES[rate]
    sent = np.flatnonzero(np.resize([kept == "1" for kept in pattern], 2 * steps))
    symbol, bit = np.divmod(np.arange(len(sent)), 48 * depth)
    return sent, 48 * depth * symbol + wifi.interleaver(depth)[bit]


def _evidence(symbols: NDArray, weight: NDArray, rate: int, steps: int) -> NDArray:
    """Return frames × steps × 2 log-odds of the coded bits, from frames × symbols × 48 and the subcarriers' SNR."""
    depth, (sent, places) = wifi.RATES[rate][1], _layout(rate, steps)
    levels = symbols[:, : places[-1] // (48 * depth) + 1] * wifi.level_scale(depth)
    planes = [levels.real[..., None] if depth == 1 else np.stack([levels.real, levels.imag], -1)]
    for bit in range(depth // 2 - 1, 0, -1):
        planes.append(2**bit - np.abs(planes[-1]))
    soft = np.stack(planes, -1) * (4 / wifi.level_scale(depth) ** 2 * weight)[:, None, :, None, None]
    coded = np.zeros((len(symbols), 2 * steps), np.float32)
    coded[:, sent] = soft.reshape(len(symbols), -1)[:, places]
    return coded.reshape(-1, steps, 2)


def _decode(symbols: NDArray, weight: NDArray, rate: int, steps: int) -> tuple[NDArray, NDArray]:
    """Return frames × steps bits, and each frame's log-odds over the nearest rival."""
    bits, margins = np.empty((len(symbols), steps), np.uint8), np.empty(len(symbols), np.float32)
    _kernels.viterbi(_evidence(symbols, weight, rate, steps), _BRANCHES, bits, margins)
    return bits, margins


def decode_transmitters(spectra: NDArray, channel: NDArray, noise: NDArray) -> list[str | None]:
    """Return each frame's transmitter, or None where it has none or cannot be read.

    Args:
        spectra: frames × antennas × ``HEADER_SYMBOLS`` × 52, from SIGNAL on.
        channel: frames × antennas × 52.
        noise: each frame's noise power on a subcarrier.
    """
    weight = (np.abs(channel) ** 2).sum(1) + 1e-30
    combined = (spectra * channel.conj()[:, :, None]).sum(1)
    turn = np.angle((combined[..., wifi.PILOT] * _PILOTS).sum(2, keepdims=True))
    symbols = (combined * phasor(-turn) * (1 / weight[:, None]))[..., ~wifi.PILOT]
    # The channel estimate adds half as much noise again, and no radio is better than 40 dB.
    weight = weight[:, ~wifi.PILOT] / (1.5 * noise + 1e-4 * weight.mean(1))[:, None]

    signals = _decode(symbols, weight, 6, 24)[0]
    sound = (
        (signals[:, 4] == 0)
        & (signals[:, :18].sum(1) % 2 == 0)
        & (signals[:, 5:17] @ 2 ** np.arange(12) >= 20)
    )
    codes = np.where(sound, signals[:, :4] @ [8, 4, 2, 1], 0)
    found: list[str | None] = [None] * len(spectra)
    for code in _RATES.keys() & set(codes.tolist()):
        frames = np.flatnonzero(codes == code)
        headers, margins = _decode(symbols[frames, 1:], weight[frames], _RATES[code], _HEADER_BITS)
        headers ^= [wifi.scrambler(tuple(start), _HEADER_BITS) for start in headers[:, :7].tolist()]
        readable = (margins > _LEAST_MARGIN) & ~headers[:, :16].any(1)
        octets = np.packbits(headers[readable, 16:144], axis=1, bitorder="little")
        for frame, header in zip(frames[readable].tolist(), octets, strict=True):
            found[frame] = wifi.transmitter_of(header.tobytes())
    return found
