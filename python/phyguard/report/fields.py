"""Reads the fields of a logged verdict, any of which may be missing or of the wrong type."""

import math
import reprlib
import sys
from typing import Any

from ..core.clock import EPOCH_LIKE_S, parse_utc
from ..core.errors import InputError
from ..models.labels import UNKNOWN, likeliest_jammer
from ..tables.cells import LATEST_S

JAMMING, SPOOFING = "jamming", "spoofing"
UTC, SECONDS, SNAPSHOTS = "UTC", "seconds", "snapshots"


def number(value: Any) -> float | None:
    """Return a finite number as it is, and None for anything else that a log may hold."""
    return value if type(value) in (int, float) and abs(value) < 1e30 else None


def text(value: Any, most: int = 200) -> str:
    """Return anything that a log may hold as text of a bounded length."""
    return value[:most] if type(value) is str else reprlib.repr(value)


def utc_of(record: dict[str, Any]) -> float:
    """Return the epoch seconds of a record's ``utc``, or raise ``InputError``."""
    if 0 <= (time_s := parse_utc(text(record.get("utc")))) < LATEST_S:
        return time_s
    raise InputError("the time is out of range")


def stamp_of(verdict: dict[str, Any]) -> tuple[str, str, float, float, float] | None:
    """Return a verdict's chain, clock, start, end and place in its run; None if it is no verdict."""
    start, end = number(verdict.get("start")), number(verdict.get("end"))
    if verdict.get("jammed", "") in (True, False, None) and start is not None and end is not None:
        return (
            (JAMMING, UTC if verdict.get("utc") else SECONDS, start, end, end)
            if 0 <= start < end < LATEST_S
            else None
        )
    index, time_s = number(verdict.get("index")), number(verdict.get("time"))
    if (
        verdict.get("spoofed", "") not in (True, False, None)
        or index is None
        or abs(index) > 1e12
        or not 0 <= (time_s or 0) < LATEST_S
    ):
        return None
    if time_s is None:
        time_s = utc_of(verdict) if verdict.get("utc") else None
    if time_s is None:
        return SPOOFING, SNAPSHOTS, index, index, index
    return SPOOFING, UTC if verdict.get("utc") or time_s > EPOCH_LIKE_S else SECONDS, time_s, time_s, index


def suspicion(chain: str, verdict: dict[str, Any]) -> tuple[float, str]:
    """Return a verdict's score, which rises towards an alarm, and the label that an alarm would have."""
    if chain == SPOOFING:
        score, threshold = number(verdict.get("score")), number(verdict.get("threshold"))
        if score is None or threshold is None or verdict["spoofed"] is None:
            return math.nan, "spoofed"
        return threshold - score, "spoofed"
    if (score := number(verdict.get("p_jammed"))) is None:
        return math.nan, UNKNOWN
    try:
        return score, sys.intern(text(likeliest_jammer(verdict.get("probabilities") or {})))
    except (TypeError, AttributeError, IndexError):
        return score, UNKNOWN


def shift_jamming(verdict: dict[str, Any], by_s: float) -> dict[str, Any] | None:
    """Move all of a verdict's times, and drop those that cannot be right. Return the alert that it notes."""
    start, end = verdict["start"], verdict["end"]
    verdict["start"], verdict["end"] = start + by_s, end + by_s
    for key in ("onset", "ceased"):
        if key in verdict and (time_s := number(verdict.pop(key))) is not None and start <= time_s <= end:
            verdict[key] = time_s + by_s
    if type(alert := verdict.get("alert")) is not dict:
        return None
    first, last = number(alert.get("start")), number(alert.get("end"))
    if first is None or last is None or not 0 <= first < last <= end:
        return None
    return {"start": first + by_s, "end": last + by_s, "jammed": True, "label": text(alert.get("label"))}
