"""``phyguard csi record``."""

import argparse
import math
import os
import select
import sys
import time
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from ...core.files import refuse_overwrite
from ...core.log import log
from ...recordings.formats import IQ_FORMATS, titles
from ...service.watchdog import RadioLost, Watchdog
from ..options.common import add_force_option, add_recording_options, positive
from ..options.radio import add_radio_options, add_stall_option, radio_from
from ..printing import Record, results
from .options import progress_bar

if TYPE_CHECKING:
    from ...flowgraphs.csi_record import RecordChain

_NOMINAL_HZ = 2.437e9
_SNAPSHOTS_AT_EACH_PLACE = 100


def _point(text: str) -> tuple[float, ...]:
    try:
        point = tuple(map(float, text.split(",")))
    except ValueError:
        point = ()
    if len(point) != 3 or not all(map(math.isfinite, point)):
        raise argparse.ArgumentTypeError(f"{text!r} is not X,Y,Z in metres, such as -0.5,2,0.4")
    return point


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recording", nargs="?", metavar="RECORDING", help=f"{titles(IQ_FORMATS)} (default: the radio)"
    )
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the CSI file to write")
    add_force_option(parser)
    parser.add_argument(
        "--position", type=_point, action="append", default=[], metavar="X,Y,Z",
        help="of the transmitter, in metres; repeat it to survey several places without restarting the radio",
    )  # fmt: skip
    parser.add_argument("--count", type=positive, help="stop after this many snapshots at each position")
    parser.add_argument("--duration", type=positive, metavar="S", help="stop the radio after this long")
    parser.add_argument(
        "--address", default="", metavar="MAC", help="or 'any' (default: the first station heard)"
    )
    parser.add_argument("--preamble", metavar="FILE", help="your own sequence as IQ, in place of 802.11's")
    parser.add_argument("--channels", type=positive, help="default: 2 from a radio, else the recording's")
    antennas = parser.add_mutually_exclusive_group()
    antennas.add_argument(
        "--spacing",
        type=positive,
        metavar="M",
        help="of antennas in a line along +x (default: half a wavelength)",
    )
    antennas.add_argument(
        "--antenna-positions",
        type=_point,
        nargs="+",
        default=[],
        metavar="X,Y,Z",
        help="of each antenna, in metres",
    )
    add_recording_options(parser)
    add_radio_options(parser)
    add_stall_option(parser)


def _chain_from(args: argparse.Namespace) -> "RecordChain":
    from ...flowgraphs.csi_record import RecordChain, read_preamble
    from ...recordings.iq import open_recording

    channels = int(args.channels or len(args.antenna_positions))
    origin: Any
    if args.recording:
        if len(args.position) > 1 or args.duration:
            raise InputError("--duration and several --position are for a radio: use --count on a recording")
        origin = open_recording(args.recording, args.rate, args.format, args.freq, channels)
        refuse_overwrite(args.output, origin.path, origin.data_path, origin.meta_path, args.preamble)
        if not origin.frequency_hz:
            if origin.channels > 1:
                raise InputError(f"{args.recording} has no centre frequency, which angles need: pass --freq")
            log.warning(
                "%s has no centre frequency: noting 2.437 GHz, unless you pass --freq", args.recording
            )
    else:
        args.rate = args.rate or (None if args.preamble else 20e6)
        origin = radio_from(args, channels or 2)
    return RecordChain(
        origin,
        args.output,
        args.position[0] if args.position else (),
        math.ceil(args.count or (_SNAPSHOTS_AT_EACH_PLACE if len(args.position) > 1 else 0)),
        force=args.force,
        center_freq=origin.frequency_hz or _NOMINAL_HZ,
        address=args.address,
        preamble=read_preamble(args.preamble, origin.rate_hz) if args.preamble else (),
        spacing_m=args.spacing or 0,
        antenna_positions=args.antenna_positions,
    )


class _SurveyPositions:
    """Leads the user from one position to the next while the radio runs on."""

    def __init__(self, recorder: Any, positions: list[tuple[float, ...]]) -> None:
        self._recorder, self._left, self._asked = recorder, positions[1:], False

    def finished(self) -> bool:
        if not self._recorder.full or not self._left:
            return self._recorder.full
        if not self._asked:
            log.info("move the transmitter to %g, %g, %g and press Enter", *self._left[0])
            self._asked = True
        if select.select([sys.stdin], [], [], 0)[0]:
            if not os.read(sys.stdin.fileno(), 4096):
                raise InputError("standard input has ended, so the other positions were not recorded")
            self._recorder.set_position(self._left.pop(0))
            self._asked = False
        return False


def run(args: argparse.Namespace) -> None:
    from ...flowgraphs.runner import is_stuck
    from ...flowgraphs.runner import run as run_flowgraph

    with results(args.json, _recorded_text) as emit, progress_bar(None) as bar:
        chain = _chain_from(args)
        recorder, stations = chain.recorder, chain.estimator.stations
        positions, end_s = (
            _SurveyPositions(recorder, args.position),
            time.monotonic() + (args.duration or math.inf),
        )
        watchdog = None if args.recording else Watchdog(chain.origin.rate_hz, args.stall_timeout)

        def tick() -> bool:
            if watchdog:
                watchdog.check(chain.source.nitems_written(0), time.monotonic())
            bar.update(recorder.recorded - bar.n)
            return positions.finished() or time.monotonic() > end_s

        try:
            run_flowgraph(chain, tick)
        except RadioLost as lost:
            recorder.save()
            kept = f". {args.output} holds the {recorder.recorded} snapshots so far"
            message = f"{lost}{kept if recorder.recorded and not recorder.failed else ''}"
            if is_stuck():
                log.error("%s", message)
                os._exit(1)
            raise RadioLost(message) from None
        recorder.save()
        if recorder.failed:
            raise InputError(f"{args.output} could not be written")
        if not recorder.recorded:
            seen = (
                "the preamble was not found"
                if args.preamble
                else f"none was from the station sought ({stations})"
            )
            raise InputError(f"there is no snapshot to save: {seen}")
        emit(
            {
                "output": args.output,
                "snapshots": recorder.recorded,
                "address": stations.address,
                "stations": dict(stations.heard),
                "unattributed": stations.unattributed,
                "shed": chain.estimator.shed,
                "skipped_s": round(chain.estimator.skipped_s, 3),
            }
        )


def _recorded_text(record: Record) -> str:
    sender = "" if record["address"] == "any" else f" from {record['address']}"
    return f"{record['output']}: {record['snapshots']} snapshots{sender}"
