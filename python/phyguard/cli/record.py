"""``phyguard record``: collects labelled windows, live or from a recording."""

import argparse
import math
import time

from ..core.errors import InputError
from ..recordings.formats import IQ_FORMATS, titles
from .options.common import byte_size, recording_from
from .options.groups import Topic, under
from .options.jamming import add_input_options, feed_from
from .options.labels import add_label_options, labeller_from, recorded_text
from .options.live import add_live_options, live_feed_from, refuse_two_sources
from .options.radio import add_stall_option
from .printing import add_json_option, results


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", nargs="?", help=f"{titles(IQ_FORMATS)}; with none, listen with a radio")
    parser.add_argument("-o", "--output", required=True, metavar="DATASET", help="a folder, new or to add to")
    add_label_options(parser)
    parser.add_argument(
        "--quota",
        type=byte_size,
        default="20G",
        metavar="SIZE",
        help="stop when the folder has this size (default: 20G)",
    )
    under(parser, Topic.RECORDING).add_argument(
        "--paced", action="store_true", help="play the recording in real time, like a radio"
    )
    under(parser, Topic.RECORDING).add_argument(
        "--repeat", action="store_true", help="play the recording again and again"
    )
    add_input_options(parser)
    add_live_options(parser)
    add_stall_option(parser)
    parser.set_defaults(gain=None)  # a recording's gain is unknown unless it is given
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from dataclasses import replace

    from tqdm import tqdm

    from ..blocks.window_recorder import window_recorder
    from ..core.clock import parse_utc
    from ..flowgraphs.radio import Radio
    from ..flowgraphs.recording import RecordingFlowgraph
    from ..jamming.site import SiteProfile
    from ..recordings.datasets.writer import QuotaReached
    from .watching import run_watched

    refuse_two_sources(args, args.recording)
    recording = recording_from(args.recording, args) if args.recording else None
    live = not recording or args.paced or bool(args.kpi_source)
    if not recording and not args.freq:
        raise InputError("give a recording, or --freq and --rate to listen with a radio")
    if args.repeat and not live and not args.duration:
        raise InputError("--repeat never ends: give --duration too")
    stated_s = recording.start_utc_s if recording else None
    start_utc_s = parse_utc(args.start_time) if args.start_time else stated_s
    duration_s = min(
        args.duration or math.inf, recording.span_s if recording and not args.repeat else math.inf
    )
    labeller = labeller_from(args, recording, time.time() if live else start_utc_s, duration_s)
    if not recording and args.gain is None:
        args.gain = Radio.gain_db
    if recording and not live:
        feed = feed_from(recording, args, repeat=args.repeat, duration_s=args.duration or 0)
    else:
        feed = live_feed_from(args, args.recording, args.repeat)
    fft_size = feed.fft_size or (SiteProfile.load(args.site).fft_size if args.site else None)

    def make_recorder() -> window_recorder:
        options = {"sensor": args.sensor, "site": args.site, "keep_benign": args.keep_benign}
        return window_recorder(args.output, schedule=labeller, quota_gb=args.quota / 1e9, **options)

    total = None if math.isinf(duration_s) else max(1, int(duration_s / (args.hop or args.window)))
    with (
        results(args.json, recorded_text) as show,
        tqdm(total=total, unit=" windows", disable=None, leave=False, delay=2) as progress,
    ):
        feed = replace(feed, gain_db=args.gain, fft_size=fft_size)
        top = RecordingFlowgraph(feed, make_recorder, args.window, args.hop or 0)
        writer = top.sink.recorder.writer

        def is_over() -> bool:
            progress.update(writer.windows - progress.n)
            return top.is_over

        def kept() -> str:
            return f"{args.output} holds the {writer.windows} windows so far"

        ended = run_watched(top, args.stall_timeout, is_over, kept) or top.is_over
        summary, full = top.sink.recorder.summary(), top.sink.full
        show(summary | {"shed": top.sink.shed, "stopped": str(full) if full else None})
    if full:
        return int(not isinstance(full, QuotaReached) or not summary["windows"])
    if not summary["windows"] and ended:
        raise InputError("no window was recorded: none had both a signal and a label")
    return 0 if ended or live else 130
