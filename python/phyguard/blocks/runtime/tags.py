"""A USRP's stream tags as plain values."""

import math
from typing import Any

import pmt


def time_to_pmt(seconds: float, fraction: float = 0.0) -> Any:
    """Return an ``rx_time`` value for ``seconds + fraction``. Two parts keep an epoch time sample-exact."""
    fraction += seconds % 1
    whole = math.floor(seconds) + math.floor(fraction)
    return pmt.make_tuple(pmt.from_uint64(whole), pmt.from_double(fraction % 1))


def time_from_pmt(value: Any) -> tuple[int, float]:
    """Return the whole seconds and the fraction of an ``rx_time`` value."""
    return pmt.to_python(pmt.tuple_ref(value, 0)), pmt.to_double(pmt.tuple_ref(value, 1))
