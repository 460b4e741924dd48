"""``phyguard csi detect``."""

import argparse

from ...core.log import log
from .options import FILE_HELP, add_calibration_options, add_tracks_option
from .printing import print_records


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--model", required=True, help="from csi train")
    add_calibration_options(parser, "a fresh one, in place of the model's")
    add_tracks_option(parser)


def run(args: argparse.Namespace) -> None:
    from ...csi.calibration import Calibration
    from ...csi.detector import Detector
    from ...csi.model import SpoofModel

    model = SpoofModel.load(args.model)
    calibration = Calibration.load(args.calibration) if args.calibration else None
    if calibration:
        model.array.require_same(calibration.array, args.calibration, "the model")
    if model.with_phase is None:
        log.info("this model judges by amplitudes and RSS, without phase, so it gives no angle")
    detector = Detector(model)
    counts = print_records(args, lambda track: detector.run(track, calibration, args.keeps_phase))
    log.info("%d snapshots: %d spoofed, %d without data", counts.total(), counts[True], counts[None])
