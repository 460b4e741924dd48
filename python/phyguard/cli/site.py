"""``phyguard site``: learns a site profile from clean air."""

import argparse
from collections import Counter
from dataclasses import replace

from ..core.errors import InputError
from ..core.log import log
from .options.common import recording_from
from .options.jamming import add_input_options, feed_from
from .options.live import add_live_options, live_feed_from
from .printing import add_json_option, results

_LIVE_S = 30.0


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings",
        nargs="*",
        help=f"2 s or more in all, with no jammer; with none, listen for {_LIVE_S:g} s",
    )
    parser.add_argument("-o", "--output", required=True, metavar="FILE")
    add_input_options(parser)
    add_live_options(parser)
    parser.set_defaults(gain=None)  # a recording's gain is unknown unless it is given
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..core.files import refuse_overwrite
    from ..flowgraphs.jamming import each_window
    from ..flowgraphs.radio import Radio
    from ..jamming.judge import classify
    from ..jamming.site import SiteLearner
    from ..jamming.window import Window
    from ..models.labels import BENIGN, NO_DATA
    from ..models.model import Model

    recordings = [recording_from(path, args) for path in args.recordings]
    for recording in recordings:
        refuse_overwrite(args.output, recording.path, recording.data_path, recording.meta_path, args.kpi)
    feeds = [
        feed_from(recording, args, gain_db=args.gain, duration_s=args.duration or 0)
        for recording in recordings
    ]
    if not feeds:
        if not args.freq:
            raise InputError("give recordings of clean air, or --freq and --rate to listen with a radio")
        args.gain = Radio.gain_db if args.gain is None else args.gain
        feeds = [replace(live_feed_from(args), duration_s=args.duration or _LIVE_S)]
    learner, model, jammed = SiteLearner(), Model.load(), Counter[bool]()
    total_s = sum(recording.duration_s for recording in recordings) or feeds[0].duration_s
    with (
        results(args.json, "learned {seconds:g} s of clean air into {path}".format_map) as show,
        tqdm(total=round(total_s / 0.5), unit=" windows", disable=None, leave=False, delay=2) as progress,
    ):

        def take(window: Window) -> None:
            learner.add(window)
            jammed[classify(window, model)[0] not in (BENIGN, NO_DATA)] += 1
            progress.update()

        if not all(each_window(feed, take) for feed in feeds):
            return 130
        profile = learner.profile()
        profile.save(args.output)
        if jammed[True]:
            log.warning(
                "%d of %d windows look jammed; whatever is in them now counts as normal",
                jammed[True],
                jammed.total(),
            )
        show({"path": args.output, "seconds": round(profile.seconds, 2)})
    return 0
