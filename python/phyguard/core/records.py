"""What the detectors tell: verdicts, events and health messages.

Each is a plain dict, the same in a message, a callback and a line of JSON. What is not known is None, never NaN.
Times are seconds of the stream, and ``utc`` is ISO 8601.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, TypedDict, TypeGuard

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Interference(TypedDict):
    """One interferer. ``excess_db`` is its power while on, over the background's total power."""

    offset_hz: float
    frequency_hz: float | None
    bandwidth_hz: float
    duty_cycle: float
    excess_db: float | None


class Interferer(Interference):
    label: str


class Alert(TypedDict):
    """What a verdict notes of an alert."""

    start: float
    end: float
    label: str


class _AddedByClassifier(TypedDict, total=False):
    sensor: str | None
    release: int | None  # with a model store
    visits: int  # to the channel that the window holds, once the radio has been retuned
    onset: float  # when the first interferer came on, if the window shows that
    ceased: float  # when the only interferer went off, likewise
    alert: Alert  # the first on this channel since the verdict before
    on_link: bool  # whether the jamming touches the user's link, if the detector was told where that is
    latency_ms: float  # this and the next two only live
    shed: int
    lost: int


class JammingVerdict(_AddedByClassifier):
    """On one window. An alert has the same keys, and runs from a sudden change to the last sample used."""

    start: float
    end: float
    utc: str | None
    label: str
    jammed: bool | None
    confidence: float | None  # the probability of the label
    p_jammed: float | None  # the probability of any jammer, after all evidence
    probabilities: dict[str, float] | None  # by label
    modalities: list[str]
    coverage: float
    model: str
    interference: Interferer | None  # the first of the interferers
    interferers: list[Interferer]  # strongest first
    link: Literal["ok", "degraded"] | None  # from the KPIs alone
    power_dbfs: float | None
    clipped_share: float
    rate_hz: float
    frequency_hz: float | None
    gain_db: float | None
    kpi: dict[str, float] | None


class Location(TypedDict):
    """Where one snapshot seems to come from. ``time`` is by the snapshots' own clock."""

    index: int
    time: float | None
    aoa_deg: float | None
    rss_db: float | None
    position: list[float] | None


class _AddedBySpoofDetector(TypedDict, total=False):
    sensor: str
    address: str
    utc: str | None  # this and the next only live
    shed: int


class SpoofingVerdict(Location, _AddedBySpoofDetector):
    """On one snapshot."""

    spoofed: bool | None
    reason: str | None
    score: float | None
    threshold: float | None
    likelihood: float | None
    jump: float | None
    phase: bool
    model: str | None


Verdict = JammingVerdict | SpoofingVerdict


class _EventDetails(TypedDict, total=False):
    # Start events
    raised: float | None  # the time of the last sample that the alarm needed
    # End events
    end_utc: str | None
    ended_by: str
    # Jamming
    confidence: float | None
    frequency_hz: float | None
    gain_db: float | None
    power_dbfs: float | None
    clipped_share: float | None
    interference: Interference | None
    model: str | None
    # Spoofing
    score: float | None
    aoa_deg: float | None
    rss_db: float | None
    address: str
    start_index: int | None
    end_index: int | None


class Event(_EventDetails):
    """The start or the end of a jammer or a spoofer. Times are None for snapshots that have none."""

    event: Literal["start", "end"]
    chain: Literal["jamming", "spoofing"]
    kind: str
    start: float | None
    end: float | None
    duration_s: float | None
    utc: str | None
    sensor: str | None
    verdicts: int


class HealthDetails(TypedDict, total=False):
    source: str  # the KPI source or the output that it is about
    address: str  # the transmitter, likewise
    skipped: int
    start: float
    utc: str | None
    sensor: str | None


class Health(HealthDetails):
    """One of the sensor's own problems has begun (``active``) or ended."""

    event: Literal["health"]
    kind: str
    active: bool
    message: str


def health_message(kind: str, active: bool, message: str, **details: "Unpack[HealthDetails]") -> Health:
    return {"event": "health", "kind": kind, "active": active, "message": message, **details}


_MAPPINGS = (dict, Mapping)  # the abstract class alone is slow to test for


def is_jamming_verdict(record: object) -> TypeGuard[JammingVerdict]:
    return isinstance(record, _MAPPINGS) and "jammed" in record and "start" in record and "end" in record


def is_spoofing_verdict(record: object) -> TypeGuard[SpoofingVerdict]:
    return isinstance(record, _MAPPINGS) and "spoofed" in record
