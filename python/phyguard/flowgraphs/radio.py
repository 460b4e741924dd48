"""Opens a USRP or a SoapySDR device as a source block. It only receives."""

import importlib
from dataclasses import dataclass
from typing import Any

from ..core.errors import InputError, describe

_WIDEST_FULL_OFFSET_HZ = 30.72e6
_START_DELAY_S = 1.0
"""Time for the rest of the flowgraph to be built before a timed start."""


def default_lo_offset(rate_hz: float) -> float:
    """Return how far from the centre to put a USRP's oscillator, and with it the DC line.

    Above 30.72 MS/s a B210's analogue filter leaves little room to move.
    """
    return rate_hz * (0.25 if rate_hz <= _WIDEST_FULL_OFFSET_HZ else 0.04)


@dataclass(frozen=True)
class Radio:
    """A receiver and its settings. ``lo_offset_hz`` left as None becomes the driver's default."""

    driver: str = "uhd"
    args: str = ""
    rate_hz: float = 20e6
    frequency_hz: float = 2.437e9
    gain_db: float = 40.0
    antenna: str = ""
    channels: int = 1
    lo_offset_hz: float | None = None

    def __post_init__(self) -> None:
        if self.driver not in ("uhd", "soapy"):
            raise InputError(f"the driver is {self.driver!r}: it must be 'uhd' or 'soapy'")
        if not (self.rate_hz > 0 and self.frequency_hz > 0 and self.channels >= 1):
            raise InputError("a radio's sample rate, frequency and number of channels must be above zero")
        if self.driver == "soapy" and self.lo_offset_hz:
            raise InputError("a SoapySDR device takes no LO offset: leave out --lo-offset")
        if self.driver == "soapy" and "driver" not in _keys(self.args):
            # With no driver named, every installed module searches, and some of them on the network.
            raise InputError("name the SoapySDR device's driver, as in --device driver=rtlsdr")
        if self.lo_offset_hz is None:
            offset_hz = default_lo_offset(self.rate_hz) if self.driver == "uhd" else 0.0
            object.__setattr__(self, "lo_offset_hz", offset_hz)

    @property
    def device_args(self) -> str:
        """What the driver gets. Without a type or address, UHD would broadcast to find devices."""
        if self.driver != "uhd":
            return self.args
        keys = _keys(self.args)
        parts = [part.strip() for part in self.args.split(",") if part.strip()]
        if not any(key.rstrip("0123456789") in ("type", "addr", "resource") for key in keys):
            parts.insert(0, "type=b200")
        if "num_recv_frames" not in keys:
            parts.append("num_recv_frames=256")
        return ",".join(parts)


def _keys(args: str) -> set[str]:
    """Return the keys that have a value."""
    pairs = (part.partition("=") for part in args.split(","))
    return {key.strip() for key, _, value in pairs if value.strip()}


def open_radio(radio: Radio) -> Any:
    """Return the source block, tuned, with one complex output for each channel."""
    from ..core.units import format_hz  # the doctor takes a Radio even where NumPy is broken

    try:
        driver = importlib.import_module(f"gnuradio.{radio.driver}")
    except ImportError as error:
        raise InputError(
            f"this GNU Radio has no gr-{radio.driver}: install it, or change --driver"
        ) from error
    try:
        source = (_open_uhd if radio.driver == "uhd" else _open_soapy)(driver, radio)
        rate_hz = source.get_samp_rate() if radio.driver == "uhd" else source.get_sample_rate(0)
    except (RuntimeError, ValueError, LookupError) as error:
        raise InputError(
            f"cannot open the radio '{radio.device_args}' ({describe(error)}): check its cable and --device"
        ) from error
    if abs(rate_hz / radio.rate_hz - 1) > 1e-5:
        raise InputError(
            f"the radio gives {format_hz(rate_hz, 'S/s')} when asked for {format_hz(radio.rate_hz, 'S/s')}: "
            "pass a --rate that it supports"
        )
    return source


def _open_uhd(uhd: Any, radio: Radio) -> Any:
    channels = list(range(radio.channels))
    source = uhd.usrp_source(radio.device_args, uhd.stream_args(cpu_format="fc32", channels=channels))
    source.set_samp_rate(radio.rate_hz)
    for channel in channels:
        source.set_center_freq(uhd.tune_request(radio.frequency_hz, radio.lo_offset_hz), channel)
        source.set_gain(radio.gain_db, channel)
        if radio.antenna:
            source.set_antenna(radio.antenna, channel)
    if radio.channels > 1:
        source.set_start_time(uhd.time_spec(source.get_time_now().get_real_secs() + _START_DELAY_S))
    return source


def _open_soapy(soapy: Any, radio: Radio) -> Any:
    count = radio.channels
    source = soapy.source(radio.args, "fc32", count, "", "", [""] * count, [""] * count)
    for channel in range(count):
        source.set_sample_rate(channel, radio.rate_hz)
        source.set_frequency(channel, radio.frequency_hz)
        if source.has_gain_mode(channel):
            source.set_gain_mode(channel, False)  # automatic gain would hide a change of power
        source.set_gain(channel, radio.gain_db)
        if radio.antenna:
            source.set_antenna(channel, radio.antenna)
    return source
