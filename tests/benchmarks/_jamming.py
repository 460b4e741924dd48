"""What the jamming benchmarks share. Importing this puts the tests' helper modules on the path."""

import argparse
import sys
from pathlib import Path

from gnuradio.phyguard.models.model import Model

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))


def options(description, **defaults):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--model", type=Model.load, default="", help="default: the shipped one")
    for name, value in {"seed": 2027, **defaults}.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(value), default=value)
    return parser.parse_args()


def distinct(names):
    """Say how much real air these recordings hold, before they are looped."""
    from air import RealBackground

    return (
        f"This rests on {sum(RealBackground(name).distinct_s for name in set(names)):.1f} s of distinct air."
    )


def share(outcomes):
    outcomes = list(outcomes)
    return f"{sum(outcomes) / len(outcomes):6.1%} ({sum(outcomes)}/{len(outcomes)})"
