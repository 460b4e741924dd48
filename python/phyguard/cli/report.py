"""``phyguard report``: one offline HTML page from verdict logs."""

import argparse

from .options.common import add_channel_option, add_force_option, add_recording_options, recording_from
from .options.groups import Topic, under
from .options.kpi import add_log_options, columns_from
from .options.lab import add_lab_options, lab_options_from
from .printing import add_json_option, results


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "logs", nargs="+", metavar="LOG", help="what detect, monitor or csi detect print with --json"
    )
    parser.add_argument("-o", "--output", required=True, metavar="FILE.html", help="the page to write")
    parser.add_argument(
        "--schedule",
        metavar="FILE",
        help="what was on when, for a confusion matrix and detection delays (default: the recording's annotations)",
    )
    parser.add_argument("--recording", metavar="FILE", help="the IQ that was judged, for spectrograms")
    add_recording_options(parser)
    add_channel_option(parser)
    add_log_options(parser)
    under(parser, Topic.RECORDING).add_argument(
        "--start-time",
        default="",
        metavar="UTC",
        help="when a log without UTC began, if the other files are in UTC",
    )
    parser.add_argument("--title", default="PhyGuard report", help="the page's heading")
    add_lab_options(parser, "LOG", "sensor, label")
    add_force_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from ..report.page import write_report

    recording = recording_from(args.recording, args) if args.recording else None
    path = write_report(
        args.output,
        args.logs,
        recording,
        args.schedule,
        args.kpi,
        columns_from(args),
        args.station,
        args.start_time,
        args.title,
        args.force,
        args.interval,
        lab=lab_options_from(args),
    )
    with results(args.json, "wrote {path}".format_map) as show:
        show({"path": str(path)})
