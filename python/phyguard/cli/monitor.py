"""``phyguard monitor``: either chain, live and headless."""

import argparse
import os
import signal
import threading
import zipfile
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError
from ..core.signals import handling
from .csi.options import add_calibration_options, add_protection_options, models_from
from .csi.printing import snapshot_text
from .options.config import add_with_config, paths_from
from .options.groups import Topic, under
from .options.jamming import add_detector_options, add_input_options, classifier_from, verdict_text
from .options.live import add_live_options, add_scan_options, is_scan, live_feed_from, refuse_two_sources
from .options.outputs import add_output_options, output_keys, outputs_from
from .options.radio import add_stall_option, radio_from
from .printing import results

if TYPE_CHECKING:
    from ..service.jamming import JammingSettings
    from ..service.spoofing import SpoofingSettings

_OPTIONS_OF_ONE_CHAIN = {
    "jamming": (
        "site",
        "keep_background",
        "store",
        "store_key",
        "window",
        "hop",
        "fft_size",
        "dc_offset",
        "kpi",
        "kpi_source",
    ),
    "spoofing": ("address", "preamble", "calibration", "keeps_phase", "also_model", "keep_state", "baud"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_with_config(parser, _add_options)


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recording",
        nargs="?",
        help="play this in real time instead of opening a radio; "
        "or, for spoofing, an ESP32's serial port, or udp://HOST:PORT for Nexmon",
    )
    under(parser, Topic.RECORDING).add_argument(
        "--repeat", action="store_true", help="play the recording again and again"
    )
    under(parser, Topic.RARE).add_argument(
        "--chain", choices=("jamming", "spoofing"), help="default: spoofing if --model is from csi train"
    )
    add_input_options(parser, scans=True)
    add_live_options(parser)
    add_scan_options(parser)
    add_stall_option(parser)
    add_detector_options(parser)

    spoofing = under(parser, Topic.SPOOFING)
    add_protection_options(spoofing)
    spoofing.add_argument("--baud", type=int, help="speed of an ESP32's serial port (default: 921600)")
    spoofing.add_argument("--preamble", metavar="FILE", help="your own sequence as IQ, in place of 802.11's")
    add_calibration_options(spoofing, "a new calibration, in place of the model's")
    add_output_options(parser)


def run(args: argparse.Namespace) -> int:
    stop = threading.Event()
    # The flowgraph answers signals only while it runs. This covers its start and its end.
    with handling([signal.SIGTERM], lambda _: stop.set()):
        from ..service.serve import ServiceSettings, ShutdownBlocked, serve

        jamming = _chain_name(args) == "jamming"
        if args.bundle:
            from ..uplink.link import mqtt_link

            args.sensor = mqtt_link(args.bundle, args.broker or "", args.sensor).name
        with results(args.json, verdict_text if jamming else snapshot_text) as show:
            settings = ServiceSettings(
                _jamming_from(args) if jamming else _spoofing_from(args),
                outputs_from(args, show=show, store=args.store),
                args.stall_timeout,
                inputs=paths_from(args, but=output_keys()),
            )
            try:
                with handling([signal.SIGUSR1], lambda _: _accept(settings.chain)):
                    serve(settings, stop)
            except ShutdownBlocked as blocked:
                os._exit(1 if blocked.failure else 0)
    return 0


def _accept(chain: "JammingSettings | SpoofingSettings") -> None:
    if classifier := getattr(chain, "classifier", None):
        classifier.accept()
    elif trust := getattr(chain, "trust", None):
        trust()


def _chain_name(args: argparse.Namespace) -> str:
    chain = args.chain or ("spoofing" if args.model and zipfile.is_zipfile(args.model) else "jamming")
    for other, names in _OPTIONS_OF_ONE_CHAIN.items():
        for name in names:
            if other != chain and getattr(args, name):
                raise InputError(
                    f"--{name.replace('_', '-')} is for the {other} chain, and this is the {chain} chain"
                )
    if chain == "spoofing" and is_scan(args):
        raise InputError("the spoofing chain follows one transmitter and cannot scan: give one --freq")
    return chain


def _jamming_from(args: argparse.Namespace) -> "JammingSettings":
    from ..service.jamming import JammingSettings

    feed = live_feed_from(args, args.recording, args.repeat)
    return JammingSettings(feed, classifier_from(args), args.hop or 0)


def _spoofing_from(args: argparse.Namespace) -> "SpoofingSettings":
    from ..csi.calibration import Calibration
    from ..csi.protection import addressed
    from ..recordings.csi.cards.live import BAUD, LiveCard, is_live
    from ..service.spoofing import SpoofingSettings, open_iq_or_snapshots

    if not args.model:
        raise InputError("the spoofing chain needs --model: make one with phyguard csi train")
    model, *more_models = models = models_from(args)
    channels = len(model.array.positions)
    refuse_two_sources(args, args.recording)
    if not args.recording:
        args.rate = args.rate or (None if args.preamble else 20e6)
        args.freq = args.freq or model.array.carrier_hz
    origin: Any
    if not args.recording:
        origin = radio_from(args, channels)
    elif is_live(args.recording):
        origin = LiveCard(args.recording, args.baud or BAUD)
    else:
        wanted = addressed(models, args.address)[1], model.array
        origin = open_iq_or_snapshots(args.recording, channels, args.rate, args.format, args.freq, *wanted)
    return SpoofingSettings(
        origin,
        model,
        Calibration.load(args.calibration) if args.calibration else None,
        keeps_phase=args.keeps_phase,
        address=args.address,
        preamble=args.preamble or "",
        repeat=args.repeat,
        duration_s=args.duration or 0,
        sensor=args.sensor,
        more_models=more_models,
        state=args.keep_state or "",
    )
