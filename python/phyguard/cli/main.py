"""The ``phyguard`` command.

Each subcommand is a module with ``configure(parser)`` and ``run(args)``. It imports what is heavy inside
``run``, so that ``--help`` answers at once.
"""

import importlib
import os
import re
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from .. import __version__
from ..core.errors import NumpyMismatch, describe, is_bad_setting
from ..core.log import log, printable
from ..core.signals import interruptible
from .options.config import with_config
from .options.groups import TopicParser

COMMANDS = {
    "demo": "run the detectors on simulated scenes, with no hardware",
    "doctor": "check the installation and say how to fix it",
    "grc": "open GNU Radio Companion with the PhyGuard blocks",
    "detect": "look for jammers in a recording",
    "monitor": "watch a radio, headless",
    "site": "learn a site profile from a channel with no jammer",
    "kpi": "show the KPIs that a file or a piece of equipment gives",
    "simulate": "write a simulated scene as SigMF, with its KPI log",
    "record": "collect labelled windows, live or from a recording",
    "dataset": "simulate, import or inspect labelled windows",
    "train": "train a jamming model on datasets",
    "evaluate": "measure how well a model judges a dataset",
    "fleet": "retrain across sensors with Flower, and push signed models to them",
    "console": "serve one page for a whole site: sensors, incidents and the fleet",
    "csi": "calibrate an array, learn a transmitter and detect spoofing",
    "report": "make one offline HTML page from verdict logs",
    "bench": "measure the sample rate and latency that this machine can sustain",
}


class _Parser(TopicParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # Else -5M or -1,2,0.4 is taken for an option. argparse has no public setting for this.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    parser = _Parser(
        prog="phyguard", description="Tells when a radio link is jammed or its transmitter spoofed."
    )
    parser.add_argument("--version", action="version", version=f"phyguard {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if argv and argv[0] == name:
            module = importlib.import_module(f".{name}", __package__)
            module.configure(command)
    args = parser.parse_args(argv or ["--help"])
    if getattr(args, "config", None):
        args = with_config(commands.choices[args.command], argv[1:], args)
    signals: list[int] = []
    try:
        with interruptible() as signals:
            return module.run(args) or 0
    except (KeyboardInterrupt, Exception) as error:
        if signals or isinstance(error, KeyboardInterrupt):  # a library may have turned it into its own error
            return 128 + (signals[0] if signals else signal.SIGINT)
        if os.environ.get("PHYGUARD_TRACEBACK"):
            raise
        if isinstance(error, BrokenPipeError) or isinstance(error.__cause__, BrokenPipeError):
            return 141  # the reader, such as head, has seen enough
        log.error("%s", _explain(error))
        # systemd starts a sensor again after status 1, and leaves it stopped after 2.
        return 2 if argv[0] in ("monitor", "console") and is_bad_setting(error) else 1


def _explain(error: Exception) -> str:
    if isinstance(error, NumpyMismatch):
        from ..doctor.install import pip_command

        return f"{error}: run {pip_command()}, and then phyguard doctor"
    missing = (error.name or "").split(".")[0] if isinstance(error, ImportError) else ""
    if missing in ("gnuradio", "pmt") and "phyguard" not in str(error):
        return "this command needs GNU Radio, which this Python cannot import: run phyguard doctor"
    if missing in ("torch", "timm", "onnx", "flwr"):
        extra = "fleet" if missing == "flwr" else "train"
        return f"this command needs {missing}: use ./run, or pip install '.[{extra}]' in the checkout"
    return describe(error)
