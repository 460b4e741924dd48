"""Options for commands that listen to a radio, or to a recording played in real time."""

import argparse
from typing import TYPE_CHECKING

from ...core.errors import InputError
from .common import positive, recording_from
from .jamming import feed_from
from .kpi import add_source_options, sources_from
from .radio import add_radio_options, radio_from

if TYPE_CHECKING:
    from ...flowgraphs.jamming import Feed


def add_live_options(parser: argparse.ArgumentParser) -> None:
    add_radio_options(parser)
    add_source_options(parser)
    parser.add_argument("--duration", type=positive, metavar="S", help="stop after this many seconds")


def refuse_two_sources(args: argparse.Namespace, replay: str | None) -> None:
    if replay and args.device:
        raise InputError("give either a recording or --device, not both")


def live_feed_from(args: argparse.Namespace, replay: str | None = None, repeat: bool = False) -> "Feed":
    refuse_two_sources(args, replay)
    source = recording_from(replay, args) if replay else radio_from(args)
    return feed_from(
        source, args, paced=True, repeat=repeat, duration_s=args.duration or 0, kpi_sources=sources_from(args)
    )
