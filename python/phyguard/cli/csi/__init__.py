"""``phyguard csi``: record, calibrate, locate, train and detect."""

import argparse

from ..printing import add_json_option
from . import calibrate, detect, locate, record, train

_STEPS = {
    "record": (record, "save snapshots from a radio or a recording"),
    "calibrate": (calibrate, "fit the receiver's errors"),
    "locate": (locate, "give the angle, power and position of each snapshot"),
    "train": (train, "learn the legitimate transmitter"),
    "detect": (detect, "give a verdict on each snapshot"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(dest="step", required=True, metavar="STEP")
    for name, (module, summary) in _STEPS.items():
        step = steps.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        module.configure(step)
        add_json_option(step)


def run(args: argparse.Namespace) -> None:
    module, _ = _STEPS[args.step]
    module.run(args)
