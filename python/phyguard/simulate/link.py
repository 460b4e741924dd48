"""A radio link in the simulated scene, and the KPIs that its equipment reports.

The link's receiver stands elsewhere than the sensor, so it hears the jammer at another level or not at all.
Congestion, fading and a neighbour's interference hurt it in the same ways, so KPIs alone are ambiguous.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit

from ..kpi.schema import INDEX, NAMES, KpiLog
from .emission import from_db, log_uniform
from .jammers.base import Jammer

_EQUIPMENT = {
    "station": "link_up rssi_dbm noise_dbm snr_db tx_bitrate_mbps rx_bitrate_mbps tx_packets_per_s tx_retries_per_s "
    "tx_failed_per_s tx_bytes_per_s rx_packets_per_s rx_dropped_per_s rx_bytes_per_s",
    "survey": "noise_dbm channel_busy channel_rx channel_tx",
    "modem": "link_up rssi_dbm snr_db rsrp_dbm rsrq_db cqi dl_mcs dl_bler ul_buffer_bytes",
    "gnb": "link_up cqi dl_mcs dl_bler ul_snr_db ul_mcs ul_bler ul_buffer_bytes tx_bytes_per_s rx_bytes_per_s",
    "probe": "rtt_ms jitter_ms packet_loss",
}
_SATURATED_DBM = -1
_SETUPS = {
    True: ("station survey probe", "station probe", "station survey", "station", "probe"),
    False: ("modem probe", "modem", "gnb", "gnb modem probe", "probe"),
}


@dataclass(frozen=True)
class Trouble:
    """What ails the link with no jammer about."""

    fade_db: float = 0.0
    interference_db: float = -30.0
    """A neighbour's power over the noise."""

    @classmethod
    def draw(cls, rng: Generator) -> "Trouble":
        return cls(
            rng.uniform(4, 25) * (rng.random() < 0.2), rng.uniform(0, 18) if rng.random() < 0.15 else -30.0
        )


class Link:
    """``complete`` gives it all equipment, each KPI, and the paper's 5 ms between samples."""

    def __init__(self, rng: Generator, wifi: bool, complete: bool = False) -> None:
        setup = _SETUPS[wifi][0] if complete else rng.choice(_SETUPS[wifi])
        self._wifi = wifi
        self._interval_s = 0.005 if complete else log_uniform(rng, 0.005, 1.0)
        names = dict.fromkeys(name for part in setup.split() for name in _EQUIPMENT[part].split())
        kept = 1.0 if complete else rng.choice([1.0, 0.8, 0.4])
        self.names = [name for name in names if rng.random() < kept] or list(names)
        self._noise_dbm, self._snr_db = rng.uniform(-98, -88), rng.uniform(12, 45)
        self._other_cells = 0.0
        if not complete and rng.random() < 0.45:  # a poor but steady link, far away or among other cells
            self._snr_db = rng.uniform(5 if wifi else -5, 20)
            self._other_cells = 0.0 if wifi else from_db(rng.uniform(-10, 32))
        self._idle = not complete and rng.random() < 0.35
        # Link adaptation lowers the MCS to keep errors rare, until it has no lower one left.
        self._breaks_db = rng.uniform(-7, -3) if not wifi else rng.uniform(-1, 4)
        self._coupling_db = rng.normal(-6, 6) if complete or rng.random() < 0.85 else -60.0
        self._error_db = rng.normal(0, 1.5, 3)
        self._measures_noise = not wifi or rng.random() < 0.7
        self._fading = rng.uniform(0.2, 2), rng.uniform(1, 30, (3, 1)), rng.uniform(0, 7, (3, 1))
        self._rtt_ms, self._own_share = log_uniform(rng, 1.5, 60), log_uniform(rng, 0.02, 1)
        self._top_mbps, self._packet_bytes = log_uniform(rng, 54, 1200), rng.uniform(200, 1500)
        self._top_snr_db, self._usual_errors = rng.uniform(20, 34), log_uniform(rng, 0.002, 0.12)

    def report(
        self,
        rng: Generator,
        start_s: float,
        end_s: float,
        load: float,
        trouble: Trouble,
        jammers: Sequence[Jammer],
    ) -> KpiLog:
        """Return irregular samples from ``start_s`` to ``end_s``, each about the interval before it."""
        steps = np.arange(np.floor(start_s / self._interval_s) - 1, np.ceil(end_s / self._interval_s))
        times_s = (steps + 0.5 + 0.45 * np.sin(steps * 2.4 + self._snr_db)) * self._interval_s
        times_s = times_s[(times_s >= start_s) & (times_s < end_s)]
        count = len(times_s)
        depth, speeds, phases = self._fading
        fade_db = (depth + trouble.fade_db / 6) * np.sin(speeds * times_s + phases).sum(
            axis=0
        ) - trouble.fade_db
        usual = 1 + self._other_cells
        signal = usual * 10 ** ((self._snr_db + fade_db) / 10)
        jam, jammed = np.zeros(count), np.zeros(count)
        for jammer in jammers:
            ago = rng.random((8, count))
            if jammer.start_s > end_s or jammer.end_s < start_s - self._interval_s:
                continue
            share = jammer.is_on(times_s - self._interval_s * ago).mean(axis=0)
            narrowness_db = -4 * (1 - min(1.0, 8 * jammer.width))
            jam += share * usual * from_db(self._snr_db + jammer.level_db + self._coupling_db + narrowness_db)
            jammed = np.maximum(jammed, share)
        floor = usual * (1 + from_db(trouble.interference_db) * rng.lognormal(0, 0.5, count)) + jam
        sinr_db = 10 * np.log10(signal / floor)
        sensed = jammed / (
            1 + 300 / (jam + 1e-9)
        )  # strong interference holds off a transmitter that listens first
        values = self._kpis(rng, signal, floor, sinr_db, load, sensed)
        table = np.full((count, len(NAMES)), np.nan)
        up = np.full(count, sinr_db.mean() > -9 if count else True)
        for name in self.names:
            lasts = name in ("link_up", "packet_loss", "noise_dbm") or name.startswith("channel")
            value = {"link_up": up, "packet_loss": np.where(up, values["packet_loss"], 1)}.get(
                name, values.get(name)
            )
            table[:, INDEX[name]] = np.where(up | lasts, value, np.nan)  # type: ignore[arg-type]
        return KpiLog(times_s, table)

    def keep_s(self) -> float:
        """How far before a window the samples that it uses can lie."""
        return 2 * self._interval_s

    def _kpis(
        self, rng: Generator, signal: NDArray, floor: NDArray, sinr_db: NDArray, load: float, sensed: NDArray
    ) -> dict[str, NDArray]:
        noise = rng.normal(size=(10, len(signal)))
        rough = np.exp(0.3 * noise)
        rssi_dbm = self._noise_dbm + 10 * np.log10(signal + floor) + self._error_db[0] + 0.7 * noise[0]
        noise_dbm = self._noise_dbm + self._measures_noise * (10 * np.log10(floor) + 0.7 * noise[1])
        snr_db = (sinr_db if self._measures_noise else rssi_dbm - noise_dbm) + self._error_db[1] + noise[2]
        quality = ((sinr_db + 4 + noise[3]) / (self._top_snr_db + 4)).clip(0.02, 1)
        collisions = 0.25 * load**3 * rough[5] * self._wifi
        errors = (self._usual_errors * rough[4] + collisions + expit((self._breaks_db - sinr_db) / 1.5)).clip(
            0, 1
        )
        busy = (load * rough[6] ** 0.4 + sensed).clip(0.01, 1)
        strain = (busy + errors).clip(0, 0.985)
        rate_mbps = self._top_mbps * quality**1.5
        packets = (
            rate_mbps
            * 1e6
            / 8
            / self._packet_bytes
            * 0.5
            * load
            * self._own_share
            * (1 - errors)
            * (1 - sensed)
        )
        sends = rng.random(len(signal)) < (0.05 if self._idle else 1)
        packets *= sends
        rtt_ms = self._rtt_ms + 2 * strain / (1 - strain) * rough[7] ** 2
        return {
            "rssi_dbm": np.minimum(rssi_dbm.round(), _SATURATED_DBM),
            "noise_dbm": np.minimum(noise_dbm.round(), _SATURATED_DBM),
            "snr_db": snr_db.round(),
            "rsrp_dbm": (
                self._noise_dbm + 10 * np.log10(signal) - 28 + self._error_db[2] + 0.5 * noise[0]
            ).round(),
            "rsrq_db": (-10 * np.log10(4 + 8 * load + 12 * floor / signal) + 0.5 * noise[1]).round(),
            "cqi": (15 * quality).round(),
            "dl_mcs": (28 * quality).round() * sends,
            "dl_bler": errors * sends,
            "ul_snr_db": snr_db - 4 + 2 * self._error_db[2] + noise[8],
            "ul_mcs": (28 * (quality + 0.05 * noise[8] - 0.1).clip(0, 1)).round() * sends,
            "ul_bler": (errors * rough[8]).clip(0, 1) * sends,
            "ul_buffer_bytes": 2e4 * self._own_share * strain**2 / (1 - strain) * rough[9] ** 3 * sends,
            "tx_bitrate_mbps": rate_mbps,
            "rx_bitrate_mbps": rate_mbps * np.minimum(rough[8], 1),
            "tx_packets_per_s": packets * rough[9],
            "tx_retries_per_s": packets * errors / (1.05 - errors),
            "tx_failed_per_s": packets * errors**3,
            "tx_bytes_per_s": packets * rough[9] * self._packet_bytes,
            "rx_packets_per_s": packets * rough[8],
            "rx_dropped_per_s": packets * errors**2 * 0.1,
            "rx_bytes_per_s": packets * rough[8] * self._packet_bytes,
            "channel_busy": busy,
            "channel_rx": (busy - sensed).clip(0) * (1 - self._own_share / 2) * 0.9,
            "channel_tx": (busy - sensed).clip(0) * self._own_share / 2,
            "rtt_ms": rtt_ms,
            "jitter_ms": (rtt_ms - 0.93 * self._rtt_ms) * 0.5 * rough[3],
            "packet_loss": rng.binomial(10, (errors**2.5 + 0.1 * strain**8).clip(0, 1)) / 10,
        }
