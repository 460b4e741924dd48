"""Opens a USRP or a SoapySDR device as a source block. It only receives."""

import importlib
from dataclasses import asdict, dataclass
from typing import Any

from ..core.errors import InputError, describe
from ..core.units import format_hz
from .radio import SLACK, Radio, SettingRefused


@dataclass(frozen=True)
class OpenRadio(Radio):
    """A radio with the settings that it really took. ``source`` has one complex output for each channel."""

    source: Any = None


def open_radio(radio: Radio) -> OpenRadio:
    try:
        driver = importlib.import_module(f"gnuradio.{radio.driver}")
    except ImportError as error:
        raise InputError(
            f"this GNU Radio has no gr-{radio.driver}: install it, or change --driver"
        ) from error
    try:
        return (_open_uhd if radio.driver == "uhd" else _open_soapy)(driver, radio)
    except InputError:
        raise
    except (RuntimeError, ValueError, LookupError) as error:
        raise InputError(
            f"cannot open the radio '{radio.device_args}' ({describe(error)}): check its cable and --device"
        ) from error


def _check_rate(radio: Radio, rate_hz: float) -> None:
    if abs(rate_hz / radio.rate_hz - 1) > 1e-5:
        raise SettingRefused(
            f"the radio gives {format_hz(rate_hz, 'S/s')} when asked for {format_hz(radio.rate_hz, 'S/s')}: "
            "pass a --rate that it supports"
        )


def _open_uhd(uhd: Any, radio: Radio) -> OpenRadio:
    channels = list(range(radio.channels))
    # No start time is set: gr-uhd times the start of several channels itself, once the clock is final.
    source = uhd.usrp_source(radio.device_args, uhd.stream_args(cpu_format="fc32", channels=channels))
    source.set_samp_rate(radio.rate_hz)
    _check_rate(radio, source.get_samp_rate())
    offset_hz = radio.dc_offset_hz(source.get_clock_rate())
    for channel in channels:
        tuned = source.set_center_freq(uhd.tune_request(radio.frequency_hz, offset_hz), channel)
        source.set_gain(radio.gain_db, channel)
        if radio.antenna:
            source.set_antenna(radio.antenna, channel)
    dc_hz = tuned.actual_rf_freq - radio.frequency_hz  # the oscillator stops at the ends of its range
    if radio.is_b200 and abs(dc_hz) > abs(offset_hz) + SLACK * radio.rate_hz:
        raise SettingRefused(
            f"the radio's oscillator stops at {format_hz(tuned.actual_rf_freq)}, "
            f"short of {format_hz(radio.frequency_hz)}: change --freq"
        )
    if abs(dc_hz - offset_hz) > SLACK * radio.rate_hz:
        offset_hz = dc_hz
    return OpenRadio(**asdict(radio) | {"lo_offset_hz": offset_hz}, source=source)


def _open_soapy(soapy: Any, radio: Radio) -> OpenRadio:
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
    _check_rate(radio, source.get_sample_rate(0))
    return OpenRadio(**asdict(radio) | {"lo_offset_hz": 0.0}, source=source)
