"""Options for a live radio. ``--rate`` and ``--freq`` come from ``add_recording_options``."""

import argparse
from typing import TYPE_CHECKING

from ...core.errors import InputError
from ...service.watchdog import STALL_TIMEOUT_S
from .common import hertz, positive
from .groups import Topic, under

if TYPE_CHECKING:
    from ...flowgraphs.radio import Radio


def add_radio_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device", metavar="ARGS", help="device arguments, such as serial=31F2A0B (default: a B200 on USB)"
    )
    parser.add_argument("--gain", type=float, default=40.0, metavar="DB", help="receive gain (default: 40)")
    radio = under(parser, Topic.RADIO)
    radio.add_argument(
        "--driver", choices=("uhd", "soapy"), default="uhd", help="UHD for a USRP, or SoapySDR (default: uhd)"
    )
    radio.add_argument("--antenna", default="", help="antenna port, such as RX2 (default: the radio's)")
    radio.add_argument(
        "--lo-offset",
        type=hertz,
        metavar="HZ",
        help="where a USRP's DC line goes (default: a quarter of the rate, if the master clock has room)",
    )


def add_stall_option(parser: argparse.ArgumentParser) -> None:
    under(parser, Topic.RADIO).add_argument(
        "--stall-timeout",
        type=positive,
        default=STALL_TIMEOUT_S,
        metavar="S",
        help="exit with status 1 when the radio sends nothing for this long (default: %(default)g)",
    )


def radio_from(args: argparse.Namespace, channels: int = 1, scan_hz: tuple[float, ...] = ()) -> "Radio":
    from ...flowgraphs.radio import Radio

    if not args.rate or not (scan_hz or args.freq):
        raise InputError("a radio needs --freq and --rate, as in --freq 2.437G --rate 20M")
    return Radio(
        args.driver,
        args.device or "",
        args.rate,
        scan_hz[0] if scan_hz else args.freq,
        args.gain,
        args.antenna,
        channels,
        args.lo_offset,
        scan_hz,
    )
