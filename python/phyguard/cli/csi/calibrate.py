"""``phyguard csi calibrate``."""

import argparse

from ...core.log import log
from ...core.overwriting import CALIBRATION, check_output
from ..options.common import add_force_option
from ..printing import Record, results
from .options import (
    add_tracks_option,
    tracks_from,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="SURVEY", help="CSI files with the transmitter's positions"
    )
    parser.add_argument("-o", "--output", required=True, metavar="CAL", help="the calibration to write")
    add_force_option(parser)
    add_tracks_option(parser)
    reference = parser.add_mutually_exclusive_group()
    reference.add_argument("--splitter", action="store_true", help="no positions: one cable fed every input")
    reference.add_argument(
        "--bearing", type=float, metavar="DEG", help="no positions: a distant transmitter stood at this angle"
    )


def run(args: argparse.Namespace) -> None:
    import numpy as np

    from ...csi.survey import from_reference, from_survey

    check_output(args.output, CALIBRATION, args.force, *args.files)
    surveys = tracks_from(args.files, args.tracks)
    fit = (
        from_reference(surveys, args.bearing)
        if args.splitter or args.bearing is not None
        else from_survey(surveys)
    )
    fit.save(args.output)
    if fit.residual > 0.5:
        log.warning(
            "more than half of the power does not fit, so angles will be rough: is there a line of sight?"
        )
    record = {
        "output": args.output,
        "source": fit.source,
        "residual": round(fit.residual, 4),
        "residual_deg": round(fit.residual_deg, 2),
        "time_offset_ns": round(float(np.median(fit.delay_s)) * 1e9, 2),
        "phase_deg": np.degrees(np.angle(fit.gain)).round(2).tolist(),
        "gain_db": (20 * np.log10(np.abs(fit.gain))).round(2).tolist(),
        "iq_imbalance": np.abs(fit.image).round(4).tolist(),
    }
    with results(args.json, _calibration_text) as emit:
        emit(record)


def _calibration_text(record: Record) -> str:
    return (
        f"{record['output']}: {len(record['phase_deg'])} antennas calibrated from a {record['source']}. Residual: "
        f"{record['residual_deg']:.1f}° of phase, {record['residual']:.1%} of the power (reflections and noise)."
    )
