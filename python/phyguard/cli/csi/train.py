"""``phyguard csi train``."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING

from ...core.clock import format_utc
from ...core.errors import InputError
from ...core.log import log
from ...core.overwriting import SPOOF_MODEL, check_output
from ..options.common import add_force_option
from ..options.groups import Topic, under
from ..printing import Record, results
from .options import (
    FILE_HELP,
    WITH_TRACKS,
    add_address_option,
    add_calibration_options,
    add_tracks_option,
    progress_bar,
    tracks_from,
)

if TYPE_CHECKING:
    from ...csi.calibration import Calibration
    from ...csi.snapshots import Snapshots

_GOOD_DETECTION = 0.8


def _components(text: str) -> int | None:
    if text.lower() != "bic" and not (text.isdigit() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is neither a count nor 'bic'")
    return int(text) if text.isdigit() else None


def _share(text: str) -> float:
    return float(text[:-1]) / 100 if text.endswith("%") else float(text)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help=f"one clean track each: {FILE_HELP}")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model to write")
    add_force_option(parser)
    add_calibration_options(parser, "from csi calibrate; the model includes it")
    add_tracks_option(parser)
    add_address_option(parser, "the files', or the busiest in a card's log")
    under(parser, Topic.TUNING).add_argument(
        "--method",
        choices=("default", "paper"),
        default="default",
        help="paper is the adaptive GMM paper's rule",
    )
    under(parser, Topic.TUNING).add_argument(
        "--components", type=_components, default=3, metavar="K|bic", help="default: 3"
    )
    parser.add_argument(
        "--false-alarms",
        type=_share,
        default=0.01,
        metavar="RATE",
        help="at most this many (default: 0.01, or 1%%)",
    )
    parser.add_argument(
        "--motion",
        choices=("auto", "fixed", "moving"),
        default="auto",
        help="whether the transmitter may be anywhere after a break (default: auto)",
    )
    under(parser, Topic.TUNING).add_argument(
        "--validation",
        nargs="+",
        default=[],
        metavar="FILE",
        help="clean tracks for the thresholds (default: held out)",
    )
    under(parser, Topic.TUNING).add_argument(
        "--validation-tracks", default="", metavar="51-60", help=f"the same, of {WITH_TRACKS}"
    )


def _own_calibration(tracks: list["Snapshots"]) -> "Calibration | None":
    """Training files with positions are a survey too, if they cover enough ground."""
    from ...csi.locator import gives_range
    from ...csi.survey import from_survey

    if not gives_range(tracks[0].array):
        return None
    try:
        calibration = from_survey(tracks)
    except InputError:
        return None
    log.info(
        "calibrated from the training files' positions, with a residual of %.1f°", calibration.residual_deg
    )
    return calibration


def run(args: argparse.Namespace) -> None:
    if "," in args.address:
        raise InputError("a model protects one transmitter: give one --address, and train a model for each")
    check_output(args.output, SPOOF_MODEL, args.force, *args.files, *args.validation, args.calibration)
    tracks = tracks_from(args.files, args.tracks, args.address)
    validation = tracks_from(
        args.validation or (args.files if args.validation_tracks else []),
        args.validation_tracks,
        args.address,
    )
    if shared := {track.name for track in tracks} & {track.name for track in validation}:
        raise InputError(f"{min(shared)} is both training and validation data: thresholds need unseen tracks")

    from ...csi import training
    from ...csi.calibration import Calibration
    from ...csi.estimation.stations import single_address
    from ...csi.features import COLUMNS

    with progress_bar(sum(map(len, tracks + validation))) as bar:
        model = training.train(
            tracks,
            Calibration.load(args.calibration) if args.calibration else _own_calibration(tracks),
            validation=validation,
            method=args.method,
            components=args.components,
            false_alarms=args.false_alarms,
            moving=None if args.motion == "auto" else args.motion == "moving",
            keeps_phase=args.keeps_phase,
            progress=bar.update,
        )
    if address := single_address(args.address):
        model = replace(model, address=address)
    if model.link and (model.detection_rate or 0) < _GOOD_DETECTION:
        log.warning("this model misses many forgeries: more packets a second or more antennas would help")
    model.save(args.output)
    record = {
        "output": args.output,
        "method": model.method,
        "moving": model.moving,
        "phase": model.with_phase is not None,
        "features": [COLUMNS[column] for column in model.mixture.columns],
        "components": len(model.mixture.weights),
        "held_out": model.held_out,
        "false_alarms": round(model.false_alarms, 5),
        "detection_rate": round(model.detection_rate or 0, 4),
        "address": model.address or None,
        "heard": format_utc(model.heard_s) if model.heard_s else None,
    }
    with results(args.json, _model_text) as emit:
        emit(record)


def _model_text(record: Record) -> str:
    return (
        f"{record['output']}: a {'moving' if record['moving'] else 'fixed'} transmitter, {record['method']} method, "
        f"{record['components']} components over {', '.join(record['features'])}. "
        f"{record['false_alarms']:.2%} false alarms on {record['held_out']} held-out snapshots, "
        f"and {record['detection_rate']:.0%} of trial forgeries found."
        + (f" It protects {record['address']}." if record["address"] else "")
    )
