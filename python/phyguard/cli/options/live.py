"""Options for commands that listen to a radio, or to a recording played in real time."""

import argparse
from typing import TYPE_CHECKING

from ...core.channels import SETTLE_S, VISIT_S
from ...core.errors import InputError
from .common import positive, recording_from
from .groups import Topic, under
from .jamming import feed_from
from .kpi import add_source_options, sources_from
from .radio import add_radio_options, radio_from

if TYPE_CHECKING:
    from ...flowgraphs.jamming import Feed


def add_live_options(parser: argparse.ArgumentParser) -> None:
    add_radio_options(parser)
    add_source_options(parser)
    parser.add_argument("--duration", type=positive, metavar="S", help="stop after this many seconds")


def add_scan_options(parser: argparse.ArgumentParser) -> None:
    scan = under(parser, Topic.SCAN)
    scan.add_argument(
        "--scan", metavar="LOW:HIGH", help="step the radio across this band, such as 2400M:2483.5M"
    )
    scan.add_argument(
        "--visit",
        type=positive,
        default=VISIT_S,
        metavar="S",
        help="seconds on a channel at a time (default: %(default)g)",
    )
    scan.add_argument(
        "--settle",
        type=float,
        default=SETTLE_S,
        metavar="S",
        help="seconds to drop after the driver has retuned (default: %(default)g)",
    )


def is_scan(args: argparse.Namespace) -> bool:
    return bool(getattr(args, "scan", None)) or isinstance(args.freq, tuple)


def refuse_two_sources(args: argparse.Namespace, replay: str | None) -> None:
    if replay and args.device:
        raise InputError("give either a recording or --device, not both")
    if replay and is_scan(args):
        raise InputError("only a radio can scan: a SigMF recording says itself where it was tuned")


def live_feed_from(args: argparse.Namespace, replay: str | None = None, repeat: bool = False) -> "Feed":
    refuse_two_sources(args, replay)
    more = {"repeat": repeat, "duration_s": args.duration or 0, "kpi_sources": sources_from(args)}
    if is_scan(args):
        radio = radio_from(args, scan_hz=_channels_from(args))
        return feed_from(radio, args, paced=True, visit_s=args.visit, settle_s=args.settle, **more)
    return feed_from(recording_from(replay, args) if replay else radio_from(args), args, paced=True, **more)


def _channels_from(args: argparse.Namespace) -> tuple[float, ...]:
    from ...jamming.scan.plan import channels_of, parse_band, tile

    if args.scan and args.freq:
        raise InputError("give either --freq or --scan, not both")
    if not args.rate or args.rate < 0:
        raise InputError("a scan needs --rate, which is also the width of each channel, as in --rate 20M")
    return channels_of(tile(*parse_band(args.scan), args.rate) if args.scan else args.freq, args.rate)
