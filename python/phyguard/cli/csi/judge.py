"""``phyguard csi locate`` and ``phyguard csi detect``."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ...core.log import log
from ..printing import Record, results
from .options import FILE_HELP, add_calibration_options, add_tracks_option, progress_bar, tracks_from

if TYPE_CHECKING:
    from ...csi.snapshots import Snapshots


def configure_locate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    add_calibration_options(parser, "from csi calibrate, or a model")
    add_tracks_option(parser)


def configure_detect(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--model", required=True, help="from csi train")
    add_calibration_options(parser, "a fresh one, in place of the model's")
    add_tracks_option(parser)


def locate(args: argparse.Namespace) -> None:
    from ...csi.calibration import Calibration
    from ...csi.locating import locate_track

    calibration = Calibration.load(args.calibration) if args.calibration else None
    _print_all(args, lambda track: locate_track(track, calibration, args.keeps_phase))


def detect(args: argparse.Namespace) -> None:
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
    counts = _print_all(args, lambda track: detector.run(track, calibration, args.keeps_phase))
    log.info("%d snapshots: %d spoofed, %d without data", counts.total(), counts[True], counts[None])


def _print_all(args: argparse.Namespace, judge: Callable[["Snapshots"], Iterable[Record]]) -> Counter[Any]:
    """Print each track's records, and count them by their verdict."""
    tracks = tracks_from([args.file], args.tracks)
    counts: Counter[Any] = Counter()
    with (
        progress_bar(sum(map(len, tracks)), not sys.stdout.isatty()) as bar,
        results(args.json, snapshot_text) as emit,
    ):
        for track in tracks:
            for record in judge(track):
                emit({"track": track.number, **record} if track.number else record)
                counts[record.get("spoofed")] += 1
                bar.update()
    return counts


def snapshot_text(record: Record) -> str:
    parts = [f"track {record['track']}"] if "track" in record else []
    parts.append(f"{record['index']:6d}")
    if record["rss_db"] is None:
        return "  ".join([*parts, "no data"])
    if "spoofed" in record:
        parts.append(f"{'SPOOFED (' + record['reason'] + ')' if record['spoofed'] else 'true':20}")
    if record["aoa_deg"] is not None:
        parts.append(f"{record['aoa_deg']:6.1f}°")
    parts.append(f"{record['rss_db']:6.1f} dB")
    if record["position"]:
        parts.append("at {:.3f}, {:.3f}, {:.3f} m".format(*record["position"]))
    return "  ".join(parts)
