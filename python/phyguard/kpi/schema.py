"""One KPI schema for all equipment. A name carries its unit; a missing value is NaN or absent, never 0."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .own import OwnKpis


@dataclass(frozen=True)
class Kpi:
    """A KPI and its usual range, which a model maps to -1..1. With ``log``, it does so on log(1 + x / low)."""

    name: str
    low: float
    high: float
    meaning: str = field(hash=False)
    log: bool = field(default=False, hash=False)


SCHEMA = (
    Kpi("link_up", 0, 1, "1 while associated or attached, 0 when the equipment reports no link"),
    Kpi("rssi_dbm", -100, -20, "received signal strength"),
    Kpi("noise_dbm", -105, -55, "noise floor"),
    Kpi("snr_db", -10, 50, "downlink SNR or SINR"),
    Kpi("rsrp_dbm", -130, -50, "reference signal power"),
    Kpi("rsrq_db", -25, -3, "reference signal quality"),
    Kpi("cqi", 0, 15, "channel quality indicator"),
    Kpi("dl_mcs", 0, 28, "downlink modulation and coding scheme"),
    Kpi("dl_bler", 0, 1, "downlink block error rate, 0 to 1"),
    Kpi("ul_snr_db", -10, 50, "uplink SNR"),
    Kpi("ul_mcs", 0, 28, "uplink modulation and coding scheme"),
    Kpi("ul_bler", 0, 1, "uplink block error rate, 0 to 1"),
    Kpi("ul_buffer_bytes", 100, 1e7, "data waiting to go up", log=True),
    Kpi("tx_bitrate_mbps", 1, 2000, "PHY rate of the last packet sent", log=True),
    Kpi("rx_bitrate_mbps", 1, 2000, "PHY rate of the last packet received", log=True),
    Kpi("tx_packets_per_s", 1, 1e5, "packets sent", log=True),
    Kpi("tx_retries_per_s", 1, 1e5, "retransmissions", log=True),
    Kpi("tx_failed_per_s", 1, 1e5, "packets given up on", log=True),
    Kpi("tx_bytes_per_s", 100, 1e8, "bytes sent; for a cell, on the uplink", log=True),
    Kpi("rx_packets_per_s", 1, 1e5, "packets received", log=True),
    Kpi("rx_dropped_per_s", 1, 1e5, "received packets dropped", log=True),
    Kpi("rx_bytes_per_s", 100, 1e8, "bytes received; for a cell, on the downlink", log=True),
    Kpi("channel_busy", 0, 1, "share of time that the channel was sensed busy"),
    Kpi("channel_rx", 0, 1, "share of time spent receiving frames"),
    Kpi("channel_tx", 0, 1, "share of time spent transmitting"),
    Kpi("rtt_ms", 1, 2000, "round-trip time", log=True),
    Kpi("jitter_ms", 0.1, 1000, "variation of the round-trip time", log=True),
    Kpi("packet_loss", 0, 1, "share of probes lost, or of packets that fail their CRC, 0 to 1"),
    Kpi(
        "channel_hz", 0, 6e9, "centre of the link's channel; checked against the tuning, never a model input"
    ),
)
NAMES = tuple(kpi.name for kpi in SCHEMA)
INDEX = {name: index for index, name in enumerate(NAMES)}
MODEL_KPIS = tuple(kpi for kpi in SCHEMA if kpi.name != "channel_hz")
HOLD_S = 2.0
"""How long a sample's values stand, if no other follows."""
_NO_VALUES = [math.nan] * len(NAMES)


def as_array(samples: Iterable[Mapping[str, Any]]) -> NDArray[np.float64]:
    """Return a row for each sample: its time, then the values of ``NAMES``, NaN where missing."""
    return np.array([[sample["time"], *map(sample.get, NAMES, _NO_VALUES)] for sample in samples], np.float64)


@dataclass(frozen=True)
class KpiLog:
    """KPI samples in order of time."""

    times_s: NDArray[np.float64]
    """Epoch seconds, or seconds from the start of a recording."""
    values: NDArray[np.float64]
    """Samples × ``names``, NaN where missing."""
    own: "OwnKpis" = ()
    unitless_column: str = ""
    """The file's column of times, if it states no unit."""

    @property
    def names(self) -> tuple[str, ...]:
        return (*NAMES, *(kpi.name for kpi in self.own))

    @property
    def span_s(self) -> tuple[float, float]:
        return self.times_s[0], self.times_s[-1]

    def pieces(self, from_s: float = -math.inf) -> Iterator["KpiLog"]:
        """Yield the samples from a time on, some at a time. This is the way to go through a long log."""
        if (first := self.times_s.searchsorted(from_s)) < len(self.times_s):
            yield KpiLog(self.times_s[first:], self.values[first:], self.own)
