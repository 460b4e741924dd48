"""What a link's KPIs say about it: the measures worth following, and the signs that they give."""

import math
from dataclasses import dataclass

from .schema import NAMES

ZERO_IS_UNKNOWN = ("rssi_dbm", "noise_dbm", "snr_db", "rsrp_dbm", "rsrq_db", "cqi", "ul_snr_db")
"""Equipment writes 0 for these when it did not measure them."""
_DB_PER_CQI = 2.0
_STRONGEST_RSRP_DBM = -30.0  # 3GPP's scale ends here
_FEWEST_PACKETS_PER_S = 20.0


@dataclass(frozen=True)
class Sign:
    """A measure that rises as the link gets worse.

    Attributes:
        least: the smallest rise that counts, however steady the link, in the measure's unit.
        quality: a measure that must have risen as far. Signal less SNR also rises when the signal
            grows and the SNR is at its ceiling, which harms nobody.
        excuse: a measure whose rise widens the limit, by ``excuse_share`` of itself.
    """

    measure: str
    least: float
    reason: str
    quality: str | None = None
    excuse: str | None = None
    excuse_share: float = 0.25  # in a fade, equipment's signal and SNR filters lag by different times


INTERFERENCE = (
    Sign("noise", 3.0, "the noise floor rose"),
    Sign("signal_less_snr", 3.5, "the SNR fell, but not the signal", "snr_loss", "path_loss"),
    # More layers cost a few steps of CQI on an unchanged channel.
    Sign("signal_less_cqi", 8.0, "the CQI fell, but not the signal", "cqi_loss", "path_loss"),
    # A cell's own load moves the RSRQ by up to 8 dB.
    Sign("signal_less_rsrq", 9.0, "the RSRQ fell, but not the signal", "rsrq_loss", "path_loss"),
    # A UE at full power spreads it thinner when it sends more.
    Sign("downlink_less_uplink", 8.0, "the uplink SNR fell, but not the downlink", "ul_loss", "ul_load", 1.0),
    Sign("busy_without_frames", 0.4, "the channel is busy, but not with frames"),
)
DEGRADATION = (
    Sign("snr_loss", 6.0, "the SNR fell"),
    Sign("path_loss", 8.0, "the signal faded"),
    Sign("cqi_loss", 6.0, "the CQI fell"),
    Sign("ul_loss", 6.0, "the uplink SNR fell"),
    Sign("block_errors", 0.15, "more blocks fail"),
    Sign("retries", 0.3, "more packets are sent again"),
    Sign("packet_loss", 0.15, "more probes are lost"),
    Sign("delay", 5.0, "the round trip is slower"),
    Sign("busy", 0.4, "the channel is busier"),
)


def measures(values: list[float], usual_signal_dbm: float) -> dict[str, float]:
    """Return the measures, NaN where unknown, from one value for each of ``NAMES``. Most are in dB."""
    kpi = dict(zip(NAMES, values, strict=True))
    rssi, noise, snr, rsrp, rsrq, cqi, ul_snr = (kpi[name] or math.nan for name in ZERO_IS_UNKNOWN)
    rsrp = rsrp if rsrp < _STRONGEST_RSRP_DBM else math.nan
    signal = _first(rsrp, rssi)
    if kpi["link_up"] < 0.5:
        snr = ul_snr = rsrq = cqi = math.nan
    if math.isnan(snr) and not math.isnan(kpi["snr_db"]) and signal > usual_signal_dbm + 3:
        snr = 0.0  # a receiver that lost the link as its input grew was drowned
    coarse = math.nan if math.isfinite(kpi["snr_db"]) else 0.0  # CQI and RSRQ only stand in for an SNR
    cqi_db, packets = _DB_PER_CQI * cqi, kpi["tx_packets_per_s"]
    return {
        "noise": noise,
        "signal_less_snr": signal - snr,
        "signal_less_cqi": rsrp - cqi_db + coarse,
        "signal_less_rsrq": rsrp - rsrq + coarse,
        "downlink_less_uplink": _first(rsrp, cqi_db) - ul_snr,
        "busy_without_frames": kpi["channel_busy"] - kpi["channel_rx"] - _first(kpi["channel_tx"], 0.0),
        "snr_loss": -snr,
        "path_loss": -signal,
        "cqi_loss": -cqi_db,
        "rsrq_loss": -rsrq,
        "ul_loss": -ul_snr,
        "ul_load": _db(kpi["tx_bytes_per_s"] + _first(kpi["ul_buffer_bytes"], 0.0), 1e3),
        "block_errors": max(_first(kpi["dl_bler"], kpi["ul_bler"]), kpi["ul_bler"]),
        "retries": kpi["tx_retries_per_s"] / packets if packets >= _FEWEST_PACKETS_PER_S else math.nan,
        "packet_loss": kpi["packet_loss"],
        "delay": _db(kpi["rtt_ms"], 5.0),
        "busy": kpi["channel_busy"] - _first(kpi["channel_tx"], 0.0),
    }


def _first(value: float, otherwise: float) -> float:
    return otherwise if math.isnan(value) else value


def _db(value: float, floor: float) -> float:
    return 10 * math.log10(max(value, 0.0) + floor)


MEASURES = tuple(measures([math.nan] * len(NAMES), math.nan))
