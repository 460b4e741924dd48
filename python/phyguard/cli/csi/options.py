"""Options that the ``csi`` steps share."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ...recordings.formats import CSI_FORMATS, titles

if TYPE_CHECKING:
    from ...csi.geometry import Array
    from ...csi.model import SpoofModel
    from ...csi.snapshots import Snapshots

FILE_HELP = titles(CSI_FORMATS)
WITH_TRACKS = titles(row for row in CSI_FORMATS if row.has_tracks)


def add_tracks_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tracks", default="", metavar="1-50", help=f"which tracks of {WITH_TRACKS} (default: all)"
    )


def add_address_option(parser: argparse.ArgumentParser, default: str = "the busiest in a card's log") -> None:
    parser.add_argument("--address", default="", metavar="MAC", help=f"the transmitter (default: {default})")


def add_protection_options(parser: argparse.ArgumentParser) -> None:
    add_address_option(parser, "the model's")
    parser.add_argument(
        "--also-model",
        action="append",
        default=[],
        metavar="MODEL",
        help="the model of a further transmitter; repeatable",
    )
    parser.add_argument(
        "--keep-state", metavar="STATE", help="a file that keeps what is learned across restarts"
    )


def models_from(args: argparse.Namespace) -> list["SpoofModel"]:
    from ...csi.model import SpoofModel

    return [SpoofModel.load(path) for path in (args.model, *args.also_model)]


def add_calibration_options(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument("--calibration", metavar="CAL", help=purpose)
    parser.add_argument(
        "--keeps-phase",
        action="store_true",
        help="the receiver comes back to the same phases after a restart",
    )


def tracks_from(
    paths: Sequence[str], tracks: str, address: str = "", like: "Array | None" = None
) -> list["Snapshots"]:
    from ...recordings.csi import open_tracks

    return [track for path in paths for track in open_tracks(path, tracks, address, like)]


def progress_bar(total: int | None, shown: bool = True) -> Any:
    from tqdm import tqdm

    return tqdm(total=total, unit=" snapshots", leave=False, delay=1, disable=None if shown else True)
