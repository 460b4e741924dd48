"""``phyguard doctor``: checks the installation, and with ``--radio`` a USRP, and says how to mend each."""

import argparse

from ..doctor import DoctorSettings, run_doctor
from ..doctor.finding import FAIL
from .options.common import hertz
from .options.radio import add_radio_options, radio_from
from .printing import Record, add_json_option, results


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--radio", action="store_true", help="also check a B200 or B210, and listen with it for a few seconds"
    )
    parser.add_argument("--rate", type=hertz, default=20e6, help="with --radio: sample rate (default: 20M)")
    parser.add_argument(
        "--freq", type=hertz, default=2.437e9, help="with --radio: frequency (default: 2.437G)"
    )
    add_radio_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    settings, failed = DoctorSettings(radio_from(args) if args.radio else None), False
    with results(args.json, _as_text) as show:
        for finding in run_doctor(settings):
            show(finding._asdict())
            failed |= finding.status == FAIL
    return int(failed)


def _as_text(finding: Record) -> str:
    line = f"{finding['status']:<5} {finding['check']:<13} {finding['detail']}"
    return f"{line}\n{'':<19} to mend: {finding['fix']}" if finding["fix"] else line
