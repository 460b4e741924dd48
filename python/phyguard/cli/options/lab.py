"""The options that ``evaluate`` and ``report`` share."""

import argparse
from dataclasses import fields
from typing import TYPE_CHECKING

from .groups import Topic, under

if TYPE_CHECKING:
    from ...report.lab.options import LabOptions


def add_lab_options(parser: argparse.ArgumentParser, clean: str, columns: str) -> None:
    """``clean`` is what clean data is to this command, and ``columns`` what it can break results down by."""
    group = under(parser, Topic.PLOTS)
    group.add_argument(
        "--figures",
        metavar="DIR",
        help="write the ROC, detection against JSR, the delays and the confusion matrix, as PDF, PNG and CSV",
    )
    group.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="NAME",
        help=f"break results down by {columns} or a schedule's column; label:level crosses two; repeatable",
    )
    group.add_argument("--csv", metavar="FILE", help="write the figures and breakdowns as CSV")
    group.add_argument("--scores", metavar="FILE", help="write each window's truth, verdict and score as CSV")
    group.add_argument(
        "--level-column",
        default="",
        metavar="NAME",
        help="the schedule's column that holds the JSR (default: jsr, level or gain)",
    )
    group = under(parser, Topic.OPERATING_POINT)
    group.add_argument("--threshold", type=float, metavar="P", help="alarm when p_jammed is above this")
    group.add_argument(
        "--false-alarm-rate",
        type=float,
        metavar="SHARE",
        help="choose the threshold that gives at most this rate on clean windows, such as 0.01",
    )
    group.add_argument(
        "--clean",
        action="append",
        default=[],
        metavar=clean,
        help="set that rate on this clean data, and not on the windows under test; repeatable",
    )


def lab_options_from(args: argparse.Namespace) -> "LabOptions":
    from ...report.lab.options import LabOptions

    given = {option.name: getattr(args, option.name) for option in fields(LabOptions)}
    return LabOptions(**given | {"by": tuple(args.by), "clean": tuple(args.clean)})
