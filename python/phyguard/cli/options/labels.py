"""What ``record`` and ``dataset import`` share: where labels come from, and the summary."""

import argparse
import math
from typing import TYPE_CHECKING

from ...core.errors import InputError
from ...core.log import log
from ..printing import Record
from .common import positive
from .groups import Topic, under

if TYPE_CHECKING:
    from ...recordings.datasets.truth import Labeller
    from ...recordings.iq import Recording


def _renaming(text: str) -> tuple[str, str]:
    old, _, new = text.rpartition("=")
    if not old.strip() or not new.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not OLD=NEW, such as wifi=benign")
    return old, new


def add_label_options(parser: argparse.ArgumentParser) -> None:
    group = under(parser, Topic.LABELS)
    either = group.add_mutually_exclusive_group()
    either.add_argument("--schedule", metavar="FILE", help="CSV of start, end, label and any further columns")
    either.add_argument("--label", help="one label for everything, such as benign")
    group.add_argument(
        "--skip-unlisted",
        action="store_true",
        help="leave out time that no entry covers (default: it is benign)",
    )
    group.add_argument(
        "--rename",
        type=_renaming,
        action="append",
        default=[],
        metavar="OLD=NEW",
        help="rename a label, as in wifi=benign; repeatable",
    )
    parser.add_argument("--sensor", default="", metavar="NAME", help="this sensor's name")
    parser.add_argument("--site", default="", metavar="FILE", help="a site profile to store with the windows")
    under(parser, Topic.RARE).add_argument(
        "--window", type=positive, default=0.5, metavar="S", help="seconds in each window (default: 0.5)"
    )
    parser.add_argument(
        "--hop", type=positive, metavar="S", help="seconds between windows (default: the window)"
    )
    under(parser, Topic.RARE).add_argument(
        "--keep-benign",
        type=positive,
        default=1.0,
        metavar="SHARE",
        help="keep only this share of the benign windows, such as 0.1",
    )


def labeller_from(
    args: argparse.Namespace, recording: "Recording | None", start_utc_s: float | None, duration_s: float
) -> "Labeller":
    """Return the source of truth, having checked that it bears on a stream of this start and length."""
    from ...models.labels import KNOWN_LABELS
    from ...recordings.datasets.schedule import annotated_schedule, read_schedule
    from ...recordings.datasets.truth import Labeller, ScheduleLabeller

    if args.label is not None:
        return Labeller(args.label)
    if args.schedule:
        schedule = read_schedule(args.schedule)
    elif recording and not getattr(args, "repeat", False):
        schedule = annotated_schedule(recording)
    else:
        raise InputError("say what is on the air: give --schedule FILE, or --label (such as benign)")
    schedule = schedule.renamed(dict(args.rename))
    schedule.check(start_utc_s, duration_s, recording.path if recording else "this run")
    if own := sorted({entry.label for entry in schedule.entries} - set(KNOWN_LABELS)):
        log.warning(
            "taking %s for new kinds of jammer; if one is not, pass --rename %s=benign",
            ", ".join(own),
            own[0],
        )
    unlisted = None if args.skip_unlisted else "benign"
    return (
        ScheduleLabeller(schedule, unlisted)
        if args.schedule
        else ScheduleLabeller(schedule, unlisted, math.inf)
    )


def recorded_text(summary: Record) -> str:
    labels = ", ".join(f"{count} {label}" for label, count in summary["labels"].items())
    reasons = {
        "straddling": "of them straddle a change, and are marked",
        "thinned": "benign ones were thinned out",
        "unlabelled": "had no label, and were left out",
        "empty": "had neither signal nor KPIs, and were left out",
        "shed": "were lost because the disk was too slow",
    }
    others = (f"{summary[key]} {text}" for key, text in reasons.items() if summary.get(key))
    return "; ".join(
        [f"added {summary['windows']} windows to {summary['path']}: {labels or 'none'}", *others]
    )
