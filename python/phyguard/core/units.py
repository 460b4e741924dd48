"""Quantities as radio engineers type them."""

import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

MOST_HZ = 1e12
_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}


def parse_hz(text: str) -> float:
    """Return the hertz in ``20M``, ``2.437 GHz``, ``1.92MS/s`` or ``20e6``."""
    match = re.fullmatch(
        r"([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*([kmg]?)(?:hz|s/s|sps)?", text.strip().lower()
    )
    if not match or abs(hz := float(match[1]) * _PREFIXES[match[2]]) > MOST_HZ:
        raise InputError(f"{text!r:.40} is not a frequency such as 20M, 2.437G or 640e3 (up to 1000G)")
    return hz


def format_hz(hz: float, unit: str = "Hz") -> str:
    """Return ``2.437 GHz`` for 2.437e9."""
    scale, prefix = next(((s, p) for s, p in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if abs(hz) >= s), (1, ""))
    return f"{hz / scale:.7g} {prefix}{unit}"


def format_rough_hz(hz: float) -> str:
    """As ``format_hz``, to three digits, for what was measured."""
    return format_hz(float(f"{hz:.3g}"))


def format_bytes(count: float) -> str:
    scale, unit = next(
        ((s, u) for s, u in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB")) if count >= s), (1e3, "kB")
    )
    return f"{count / scale:.4g} {unit}" if count / scale >= 100 else f"{count / scale:.3g} {unit}"


def to_db(power: ArrayLike) -> NDArray:
    """Return 10 log10 of a power, with zero mapped to a very low finite level."""
    return 10 * np.log10(np.maximum(power, 1e-37))
