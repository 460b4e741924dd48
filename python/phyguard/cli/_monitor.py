"""Builds the chain that ``phyguard monitor`` is asked for, and sees it through to a clean end."""

import argparse
import copy
import os
import signal
import threading
import time
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError, describe
from ..core.log import log
from ..core.signals import handling
from ._monitor_outputs import Outputs
from .csi.judge import snapshot_text
from .options.jamming import detector_from, verdict_text
from .options.live import live_feed_from, refuse_two_sources
from .options.radio import radio_from
from .printing import announcing, results

if TYPE_CHECKING:
    from ..flowgraphs.service import Sensor

_ONLY = {
    "jamming": ("site", "store", "store_key", "window", "hop", "fft_size", "dc_offset", "kpi", "kpi_source"),
    "spoofing": ("address", "preamble", "calibration", "keeps_phase"),
}
_CAPTURE_PATIENCE_S = 10.0


def serve(args: argparse.Namespace) -> int:
    stopping = threading.Event()
    # The flowgraph answers signals only while it runs. This covers its start and its end.
    with handling([signal.SIGTERM], lambda _: stopping.set()):
        from ..flowgraphs.runner import is_stuck
        from ..flowgraphs.watchdog import RadioLost

        chain = _chain_of(args)
        with (
            results(args.json, verdict_text if chain == "jamming" else snapshot_text) as show,
            ExitStack() as stack,
        ):
            outputs = stack.enter_context(Outputs(args, show))
            sensor = (_jamming if chain == "jamming" else _spoofing)(args, outputs)
            if args.metrics:
                from ._monitor_metrics import serving

                stack.enter_context(serving(args.metrics, chain, sensor, outputs))
            failure: Exception | None = None
            try:
                sensor.run(
                    lambda: outputs.check() or stopping.is_set(), args.stall_timeout, args.duration or 0
                )
            except Exception as error:
                failure = error
                if isinstance(error, RadioLost):
                    outputs.health("radio_lost", True, str(error))
            if sensor.capture:
                sensor.capture.capture.ended = True
                if not sensor.capture.capture.wait(_CAPTURE_PATIENCE_S):
                    log.warning("a capture was still being written, and is lost")
            if (overflows := sensor.readings()["overflows"]) > 0:
                log.warning("overflows, in which the radio's samples were lost: %d", overflows)
            if failure and is_stuck():
                log.error("%s", describe(failure))
            if not outputs.close(None if is_stuck() else failure) or is_stuck():
                # A thread sits in a driver or on a pipe, and would hold up the exit.
                os._exit(1 if failure else 0)
            if failure:
                raise failure
    return 0


def _chain_of(args: argparse.Namespace) -> str:
    chain = args.chain or ("spoofing" if args.model and zipfile.is_zipfile(args.model) else "jamming")
    for other, names in _ONLY.items():
        for name in names:
            if other != chain and getattr(args, name):
                raise InputError(
                    f"--{name.replace('_', '-')} is for the {other} chain, and this is the {chain} chain"
                )
    return chain


def _add_capture(sensor: "Sensor", args: argparse.Namespace, outputs: Outputs, **options: Any) -> None:
    if args.capture:
        sizes = {
            "before_s": args.capture_before,
            "after_s": args.capture_after,
            "quota_mb": args.capture_quota / 1e6,
        }
        sensor.add_capture(args.capture, **sizes, **options)
        outputs.event_listeners.append(sensor.capture.request)


def _jamming(args: argparse.Namespace, outputs: Outputs) -> "Sensor":
    from ..flowgraphs.service import Sensor

    feed = live_feed_from(args, args.recording, args.repeat)
    outputs.open(feed.source)
    unwritten = copy.copy(args)
    unwritten.events = ""  # the outputs write that file, so that a full disk stops nothing
    top = detector_from(feed, unwritten, outputs.verdict, outputs.event)
    started_s = time.monotonic()

    def readings() -> dict[str, Any]:
        model = top.classifier.model
        found = {"shed": top.classifier.shed, "model": model.id, "provider": model.provider}
        if top.kpi_sources:
            found["kpi_age_s"] = time.monotonic() - (top.tagger.heard_s or started_s)
            found["kpi_late"] = top.tagger.late
            found["kpi_dropped"] = top.tagger.dropped + sum(source.skipped for source in top.kpi_sources)
        return found

    sensor = Sensor(top, top.source, feed.source, readings, top.waterfall.timeline)
    # An event takes two verdicts to confirm. The rest is for a jammer that comes and goes, and for the disk.
    delay_s = 2 + 2 * max(args.hop or 0, top.classifier.model.spec.window_s)
    _add_capture(sensor, args, outputs, delay_s=delay_s, **top.settings)
    return sensor


def _spoofing(args: argparse.Namespace, outputs: Outputs) -> "Sensor":
    from ..csi.calibration import Calibration
    from ..csi.model import SpoofModel
    from ..csi.snapshots import Snapshots
    from ..flowgraphs.csi_record import read_preamble
    from ..flowgraphs.live_spoofing import LiveSpoofing
    from ..flowgraphs.service import Sensor

    if not args.model:
        raise InputError("the spoofing chain needs --model: make one with phyguard csi train")
    model = SpoofModel.load(args.model)
    origin = _spoofing_origin(args, model)
    outputs.open(origin)

    iq = None if isinstance(origin, Snapshots) else origin
    preamble = read_preamble(args.preamble, iq.rate_hz) if args.preamble and iq else ()
    top = LiveSpoofing(
        origin,
        model,
        Calibration.load(args.calibration) if args.calibration else None,
        announcing(outputs.event),
        {"address": args.address, "preamble": preamble},
        args.repeat,
        keeps_phase=args.keeps_phase,
        sensor=args.sensor,
        on_verdict=outputs.verdict,
    )
    about = {"model": model.id, "provider": "cpu"}
    sensor = Sensor(top, top.first, iq, lambda: {**about, "shed": top.shed}, None, args.duration or 0)
    _add_capture(sensor, args, outputs, gain_db=getattr(origin, "gain_db", None))
    return sensor


def _spoofing_origin(args: argparse.Namespace, model: Any) -> Any:
    from ..recordings.csi import open_tracks
    from ..recordings.formats import CSI_FORMATS, format_by_content, format_of
    from ..recordings.iq import open_recording

    refuse_two_sources(args, args.recording)
    channels = len(model.array.positions)
    if not args.recording:
        args.rate = args.rate or (None if args.preamble else 20e6)
        args.freq = args.freq or model.array.carrier_hz
        return radio_from(args, channels)
    path = Path(args.recording)
    if not (format_by_content if args.format else format_of)(path, CSI_FORMATS):  # raw IQ may end in .dat
        recording = open_recording(path, args.rate, args.format, args.freq)
        return (
            recording
            if recording.metadata
            else open_recording(path, args.rate, args.format, args.freq, channels)
        )
    tracks = open_tracks(path, "")
    if args.repeat or len(tracks) > 1:
        raise InputError(
            f"snapshots play once, as one track: use phyguard csi detect on {path}, or leave out --repeat"
        )
    return tracks[0]
