"""What the verdicts of one event have in common, kept in bounded memory."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar, cast

from ..clock import format_utc, parse_utc
from ..records import Event, Interference, JammingVerdict, SpoofingVerdict

_KEPT = 256
MEASURED = {
    "jamming": ("confidence", "frequency_hz", "gain_db", "power_dbfs", "clipped_share"),
    "spoofing": ("score", "aoa_deg", "rss_db"),
}

V = TypeVar("V", bound=Mapping[str, Any])


class _Episode(Generic[V]):
    """The alarming verdicts of one event. ``start`` and ``end`` are stream seconds, or None without times."""

    _CHAIN: str
    _KIND_KEY: str

    def __init__(self, first: V, start: float | None) -> None:
        self.start: Any = start
        self.end: Any = None
        self._first = self._last = first
        self._kinds: Counter[str] = Counter()
        self._kept: list[V] = []  # every ``_stride``-th verdict, so medians span the whole event
        self._stride = 1
        self._count = 0
        self.add(first)

    @property
    def kind(self) -> str:
        """In a tie, a scan's first verdict yields: a carrier that is on for only its last visit looks like a pulse."""
        doubted = self._first.get("visits") and self._kind_of(self._first)
        return max(self._kinds, key=lambda kind: (self._kinds[kind], kind != doubted))

    def add(self, verdict: V) -> None:
        self._last = verdict
        self.end = self._end_of(verdict)
        self._kinds[self._kind_of(verdict)] += 1
        if self._count % self._stride == 0:
            self._kept.append(verdict)
            if len(self._kept) == _KEPT:
                self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._count += 1

    def start_event(self, raised_s: float | None) -> Event:
        return self._event("start", raised=None if raised_s is None else round(raised_s, 6))

    def end_event(self, ended_by: str) -> Event:
        return self._event("end", end_utc=self._utc(self._last, self.end), ended_by=ended_by)

    def _kind_of(self, verdict: V) -> str:
        return str(verdict.get(self._KIND_KEY) or "unknown")

    def _event(self, edge: str, **of_edge: object) -> Event:
        """Measurements are medians over the verdicts of the main kind."""
        kind, timed = self.kind, self.start is not None and self.end is not None
        typical = [verdict for verdict in self._kept if self._kind_of(verdict) == kind] or self._kept
        event = {
            "event": edge,
            "chain": self._CHAIN,
            "kind": kind,
            "start": round(self.start, 6) if timed else None,
            "end": round(self.end, 6) if timed else None,
            "duration_s": round(self.end - self.start, 6) if timed else None,
            "utc": self._utc(self._first, self.start),
            "sensor": self._first.get("sensor"),
            "verdicts": self._count,
            **_medians(typical, MEASURED[self._CHAIN]),
            **self._details(typical),
            **of_edge,
        }
        return cast(Event, event)

    def _end_of(self, verdict: V) -> float | None:
        raise NotImplementedError

    def _details(self, typical: Sequence[V]) -> Mapping[str, object]:
        """Return the keys that only this chain's events have, besides the medians."""
        raise NotImplementedError

    def _utc(self, verdict: V, time_s: float) -> str | None:
        """Return the UTC of a stream time near a verdict."""
        return verdict.get("utc")


class JammingEpisode(_Episode[JammingVerdict]):
    _CHAIN, _KIND_KEY = "jamming", "label"

    @property
    def has_ceased(self) -> bool:
        """Whether the last verdict shows when the jammer went off."""
        return "ceased" in self._last

    def _end_of(self, verdict: JammingVerdict) -> float:
        return max(self.start, verdict.get("ceased", verdict["end"]))

    def _details(self, typical: Sequence[JammingVerdict]) -> Mapping[str, object]:
        found = [one for verdict in typical if (one := verdict.get("interference"))]
        return {
            "interference": _medians(found, Interference.__annotations__) if found else None,
            "model": self._last.get("model"),
        }

    def _utc(self, verdict: JammingVerdict, time_s: float) -> str | None:
        utc = verdict.get("utc")
        return utc and format_utc(parse_utc(utc) + (time_s - verdict["start"]))


class SpoofingEpisode(_Episode[SpoofingVerdict]):
    _CHAIN, _KIND_KEY = "spoofing", "reason"

    def __init__(self, first: SpoofingVerdict) -> None:
        super().__init__(first, first.get("time"))

    def _end_of(self, verdict: SpoofingVerdict) -> float | None:
        return verdict.get("time")

    def _details(self, typical: Sequence[SpoofingVerdict]) -> Mapping[str, object]:
        address = {"address": self._first["address"]} if "address" in self._first else {}
        return {"start_index": self._first.get("index"), "end_index": self._last.get("index"), **address}


def _medians(records: Sequence[Mapping[str, Any]], keys: Iterable[str]) -> dict[str, float | None]:
    medians = {}
    for key in keys:
        values = [record[key] for record in records if record.get(key) is not None]
        values = [value for value in values if math.isfinite(value)]
        medians[key] = float(statistics.median_low(values)) if values else None
    return medians
