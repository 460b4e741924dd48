"""``phyguard csi detect``."""

import argparse

from ...core.log import log
from .options import (
    FILE_HELP,
    add_calibration_options,
    add_protection_options,
    add_tracks_option,
    models_from,
    tracks_from,
)
from .printing import print_records


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--model", required=True, help="the transmitter's model, from csi train")
    add_calibration_options(parser, "a new calibration, in place of the model's")
    add_tracks_option(parser)
    add_protection_options(parser)


def run(args: argparse.Namespace) -> None:
    from ...csi.calibration import Calibration
    from ...csi.protection import Protection, addressed, as_recorded

    models, address = addressed(models_from(args), args.address)
    model = models[0]
    calibration = Calibration.load(args.calibration) if args.calibration else None
    if calibration:
        model.array.require_same(calibration.array, args.calibration, "the model")
    if model.with_phase is None:
        log.info("this model has no calibrated phase, so it gives no angle")
    tracks = tracks_from([args.file], args.tracks, address, model.array)
    if len(models) == 1:
        tracks = [as_recorded(track, model) for track in tracks]
    counts = print_records(
        args,
        tracks,
        lambda track: Protection(models, state=args.keep_state or "").run(
            track, calibration, args.keeps_phase
        ),
    )
    unverified = f", {counts['unverified']} unverified" if counts["unverified"] else ""
    log.info(
        "%d snapshots: %d spoofed%s, %d without data",
        counts.total(),
        counts[True],
        unverified,
        counts["no_data"],
    )
