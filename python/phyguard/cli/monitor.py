"""``phyguard monitor``: either chain, live and headless."""

import argparse
import re

from .csi.options import add_calibration_options
from .options.common import byte_size, positive
from .options.config import add_config_option
from .options.jamming import add_detector_options, add_input_options
from .options.live import add_live_options

_LOOPBACK = "127.0.0.1"


def _endpoint(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:tcp://|http://)?(?:(\[[\da-fA-F:]+\]|[\w.*-]*):)?(\d{1,5})", text.strip())
    if not match or int(match[2]) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not PORT or HOST:PORT, such as 9466")
    return (match[1] or _LOOPBACK).strip("[]").replace("*", "0.0.0.0"), int(match[2])


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", nargs="?", help="play this in real time instead of opening a radio")
    parser.add_argument("--repeat", action="store_true", help="play the recording again and again")
    parser.add_argument(
        "--chain", choices=("jamming", "spoofing"), help="default: spoofing if --model is from csi train"
    )
    add_input_options(parser)
    add_live_options(parser)
    add_detector_options(parser)

    spoofing = parser.add_argument_group("spoofing chain")
    spoofing.add_argument(
        "--address", default="", metavar="MAC", help="the station to follow (default: the first heard)"
    )
    spoofing.add_argument("--preamble", metavar="FILE", help="your own sequence as IQ, in place of 802.11's")
    add_calibration_options(spoofing, "a fresh one, in place of the model's")  # type: ignore[arg-type]

    add = parser.add_argument_group("service").add_argument
    add("--quiet", action="store_true", help="print no verdicts")
    add("--log", metavar="FILE", help="write verdicts and events here, as JSON Lines, and rotate it")
    add("--log-size", type=byte_size, default="50M", metavar="SIZE", help="of each file (default: 50M)")
    add("--log-keep", type=int, default=20, metavar="N", help="older files to keep (default: 20)")
    add("--metrics", type=_endpoint, metavar="[HOST:]PORT", help="serve Prometheus metrics (HOST: 127.0.0.1)")
    add("--zmq", type=_endpoint, metavar="[HOST:]PORT", help="publish events over ZeroMQ (HOST: 127.0.0.1)")
    add("--capture", metavar="DIR", help="save the IQ around the start of each event here, as SigMF")
    add("--capture-before", type=float, default=0.5, metavar="S", help="default: 0.5")
    add("--capture-after", type=positive, default=1.5, metavar="S", help="default: 1.5")
    add(
        "--capture-quota",
        type=byte_size,
        default="2G",
        metavar="SIZE",
        help="then the oldest go (default: 2G)",
    )
    add(
        "--stall-timeout",
        type=positive,
        default=5.0,
        metavar="S",
        help="exit with status 1 when the radio sends nothing for this long (default: 5)",
    )
    add_config_option(parser)


def run(args: argparse.Namespace) -> int:
    from ._monitor import serve

    return serve(args)
