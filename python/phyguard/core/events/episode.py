"""What the verdicts of one event have in common, kept in bounded memory."""

import math
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..clock import format_utc, parse_utc

Verdict = Mapping[str, Any]
Event = dict[str, Any]

_KEPT = 256
MEASURED = {
    "jamming": ("confidence", "frequency_hz", "gain_db", "power_dbfs", "clipped_share"),
    "spoofing": ("score", "aoa_deg", "rss_db"),
}
_INTERFERENCE = ("offset_hz", "frequency_hz", "bandwidth_hz", "duty_cycle", "excess_db")


class Episode:
    """The alarming verdicts of one event. ``start`` and ``end`` are stream seconds, or None without times."""

    def __init__(self, chain: str, first: Verdict, start: Any) -> None:
        self.start = start
        self.end: Any = None
        self._chain = chain
        self._first = self._last = first
        self._kinds: Counter[str] = Counter()
        self._kept: list[Verdict] = []  # every ``_stride``-th verdict, so medians span the whole event
        self._stride = 1
        self._count = 0
        self.add(first)

    @property
    def kind(self) -> str:
        return max(self._kinds, key=self._kinds.__getitem__)

    def add(self, verdict: Verdict) -> None:
        self._last = verdict
        self.end = verdict.get("end" if self._chain == "jamming" else "time")
        self._kinds[self._kind_of(verdict)] += 1
        if self._count % self._stride == 0:
            self._kept.append(verdict)
            if len(self._kept) == _KEPT:
                self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._count += 1

    def _kind_of(self, verdict: Verdict) -> str:
        return str(verdict.get("label" if self._chain == "jamming" else "reason") or "unknown")

    def event(self, edge: str, ended_by: str | None = None) -> Event:
        """Return the ``start`` or ``end`` event. Measurements are medians over verdicts of the main kind."""
        kind, timed = self.kind, self.start is not None and self.end is not None
        typical = [verdict for verdict in self._kept if self._kind_of(verdict) == kind] or self._kept
        event: Event = {
            "event": edge,
            "chain": self._chain,
            "kind": kind,
            "start": round(self.start, 6) if timed else None,
            "end": round(self.end, 6) if timed else None,
            "duration_s": round(self.end - self.start, 6) if timed else None,
            "utc": self._utc(self._first, self.start),
            "sensor": self._first.get("sensor"),
            "verdicts": self._count,
            **_medians(typical, MEASURED[self._chain]),
        }
        if self._chain == "jamming":
            found = [verdict["interference"] for verdict in typical if verdict.get("interference")]
            event["interference"] = _medians(found, _INTERFERENCE) if found else None
            event["model"] = self._last.get("model")
        else:
            event |= {"start_index": self._first.get("index"), "end_index": self._last.get("index")}
        if ended_by:
            event |= {"end_utc": self._utc(self._last, self.end), "ended_by": ended_by}
        return event

    def _utc(self, verdict: Verdict, time_s: float | None) -> str | None:
        """Return the UTC of a stream time near a verdict."""
        if not verdict.get("utc") or self._chain == "spoofing":
            return verdict.get("utc")
        return format_utc(parse_utc(verdict["utc"]) + (time_s - verdict["start"]))


def _medians(records: Sequence[Verdict], keys: Sequence[str]) -> dict[str, float | None]:
    medians = {}
    for key in keys:
        values = [record[key] for record in records if record.get(key) is not None]
        values = [value for value in values if math.isfinite(value)]
        medians[key] = float(statistics.median_low(values)) if values else None
    return medians
