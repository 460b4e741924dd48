"""``phyguard detect``: replays a recording through the jamming flowgraph."""

import argparse
import math
import sys
from collections import Counter

from ..core.log import log
from ..core.records import Event, JammingVerdict
from ..recordings.formats import IQ_FORMATS, titles
from .options.common import recording_from
from .options.groups import Topic, under
from .options.jamming import add_detector_options, add_input_options, detector_from, feed_from, verdict_text
from .printing import results


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", help=f"{titles(IQ_FORMATS)}; - is standard input")
    add_input_options(parser)
    under(parser, Topic.RECORDING).add_argument(
        "--gain", type=float, metavar="DB", help="the receiver's gain, to check against a site profile"
    )
    add_detector_options(parser)
    parser.add_argument("--events", metavar="FILE", default="", help="append events to this JSON Lines file")
    parser.add_argument(
        "--annotate",
        nargs="?",
        const="",
        metavar="FILE.sigmf-meta",
        help="write the events as SigMF annotations, in a new file beside the recording",
    )


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..recordings.iq.sigmf.annotations import annotation_path, write_annotations

    recording = recording_from(args.recording, args)
    annotations = None if args.annotate is None else annotation_path(recording, args.annotate or None)
    labels: Counter[str] = Counter()
    events: list[Event] = []
    # Verdicts on a terminal are progress enough.
    quiet = sys.stdout.isatty() or None
    total = recording.length if math.isfinite(recording.duration_s) else None
    with (
        results(args.json, verdict_text) as show,
        tqdm(total=total, unit="S", unit_scale=True, disable=quiet, leave=False, delay=2) as progress,
    ):

        def receive(verdict: JammingVerdict) -> None:
            labels[verdict["label"]] += 1
            show(verdict)
            progress.update(min(recording.length, round(verdict["end"] * recording.rate_hz)) - progress.n)

        top = detector_from(feed_from(recording, args, gain_db=args.gain), args, receive, events.append)
        if not top.run_to_end():
            return 130
    log.info("verdicts: %s", ", ".join(f"{count} {label}" for label, count in labels.most_common()) or "none")
    if annotations:
        log.info("wrote %s", write_annotations(recording, events, annotations))
    return 0
