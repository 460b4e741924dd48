"""``phyguard site``: learns a site profile from clean air."""

import argparse
import math
from dataclasses import replace
from functools import partial

from ..core.errors import InputError
from ..core.log import log
from ..core.units import format_hz
from .options.common import add_force_option, recording_from
from .options.jamming import add_input_options, feed_from
from .options.live import add_live_options, add_scan_options, live_feed_from, refuse_two_sources
from .options.radio import add_stall_option
from .printing import Record, add_json_option, results

_LIVE_S, _LIVE_CHANNEL_S = 30.0, 2.0
_MOST_TOLD = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings",
        nargs="*",
        help=f"2 s or more in all, with no jammer; with none, listen for {_LIVE_S:g} s",
    )
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the site profile to write")
    add_force_option(parser)
    add_input_options(parser, scans=True)
    add_live_options(parser)
    add_scan_options(parser)
    add_stall_option(parser)
    parser.set_defaults(gain=None)  # a recording's gain is unknown unless it is given
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..core.overwriting import SITE_PROFILE, check_output
    from ..flowgraphs.jamming import CallbackFlowgraph
    from ..flowgraphs.radio import Radio
    from ..jamming.learning.survey import Survey
    from ..jamming.window import Window
    from ..models.model import Model
    from .watching import run_watched

    refuse_two_sources(args, next(iter(args.recordings), None))
    recordings = [recording_from(path, args) for path in args.recordings]
    inputs = (path for each in recordings for path in (each.path, each.data_path, each.meta_path))
    check_output(args.output, SITE_PROFILE, args.force, args.kpi, *inputs)
    feeds = [
        feed_from(recording, args, gain_db=args.gain, duration_s=args.duration or 0)
        for recording in recordings
    ]
    if not feeds:
        if not (args.freq or args.scan):
            raise InputError("give recordings of clean air, or --freq and --rate to listen with a radio")
        args.gain = Radio.gain_db if args.gain is None else args.gain
        feed = live_feed_from(args)
        assert isinstance(feed.source, Radio)
        usual_s = max(_LIVE_S, _LIVE_CHANNEL_S * len(feed.source.scan_hz))
        feeds = [replace(feed, duration_s=args.duration or usual_s)]
    survey, names = Survey(Model.load()), args.recordings or ["the radio"]
    total_s = sum(recording.duration_s for recording in recordings) or feeds[0].duration_s
    total = round(total_s, 1) if math.isfinite(total_s) else None
    with (
        results(args.json, _learned_text) as show,
        tqdm(total=total, unit=" s", unit_scale=True, disable=None, leave=False, delay=2) as progress,
    ):

        def take(name: str, window: Window) -> None:
            survey.add(window, name)
            progress.update(window.coverage * window.window_s)

        for name, feed in zip(names, feeds, strict=True):
            if not run_watched(CallbackFlowgraph(feed, partial(take, name)), args.stall_timeout):
                return 130
        site, tunings = survey.site(), survey.tunings
        site.save(args.output)
        if jammed := sum(tuning.jammed for tuning in tunings):
            log.warning(
                "%d of %d windows look jammed; whatever is in them now counts as normal",
                jammed,
                sum(tuning.windows for tuning in tunings),
            )
        if odd := [
            f"{start_s:g} to {end_s:g} s of {name}"
            + f" at {format_hz(profile.frequency_hz)}" * (len(tunings) > 1)
            for tuning, profile in zip(tunings, site.profiles, strict=True)
            for name, start_s, end_s in tuning.odd_parts()
        ]:
            log.warning(
                "a part of the input differs from the rest: %s. If that was a jammer, learn again without it",
                ", ".join(odd[:_MOST_TOLD]) + f" and {len(odd) - _MOST_TOLD} more" * (len(odd) > _MOST_TOLD),
            )
        seconds = round(sum(profile.seconds for profile in site.profiles), 2)
        show({"path": args.output, "seconds": seconds} | ({"tunings": len(tunings)} if tunings[1:] else {}))
    return 0


def _learned_text(record: Record) -> str:
    several = f" at {record['tunings']} tunings" if "tunings" in record else ""
    return f"learned {record['seconds']:g} s of clean air{several} into {record['path']}"
