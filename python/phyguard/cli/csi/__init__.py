"""``phyguard csi``: record, calibrate, locate, train and detect."""

import argparse

from ..printing import add_json_option
from . import judge as _csi_judge
from . import learn as _csi_learn
from . import record as _csi_record

_STEPS = {
    "record": ("save snapshots from a radio or a recording", _csi_record.configure, _csi_record.run),
    "calibrate": ("fit the receiver's errors", _csi_learn.configure_calibrate, _csi_learn.calibrate),
    "locate": (
        "give the angle, power and position of each snapshot",
        _csi_judge.configure_locate,
        _csi_judge.locate,
    ),
    "train": ("learn the legitimate transmitter", _csi_learn.configure_train, _csi_learn.train),
    "detect": ("give a verdict on each snapshot", _csi_judge.configure_detect, _csi_judge.detect),
}


def configure(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", required=True, metavar="STEP")
    for name, (summary, add_options, _) in _STEPS.items():
        step = steps.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        add_options(step)
        add_json_option(step)


def run(args: argparse.Namespace) -> None:
    _STEPS[args.step][2](args)
