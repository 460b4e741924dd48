"""What the commands of the jamming chain share: their options, and verdicts as text."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from ..printing import Record, add_json_option
from .common import (
    add_channel_option,
    add_fft_size_option,
    add_force_option,
    add_model_options,
    add_recording_options,
    hertz,
    positive,
)
from .groups import Topic, under
from .kpi import add_log_options, columns_from

if TYPE_CHECKING:
    from ...blocks.fedjam_classifier import fedjam_classifier
    from ...flowgraphs.jamming import DetectorFlowgraph, Feed
    from ...flowgraphs.radio import Radio
    from ...recordings.iq import Recording


def add_input_options(parser: argparse.ArgumentParser, scans: bool = False) -> None:
    add_recording_options(parser, scans)
    add_channel_option(parser)
    add_fft_size_option(parser)
    under(parser, Topic.RECORDING).add_argument(
        "--dc-offset",
        type=hertz,
        metavar="HZ",
        help="where the DC line lies, if a recording was made with an LO offset",
    )
    under(parser, Topic.RECORDING).add_argument(
        "--start-time", default="", metavar="UTC", help="when a recording began, in ISO 8601"
    )
    add_log_options(parser)


def add_detector_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--site", metavar="FILE", default="", help="a site profile to start from, made by phyguard site"
    )
    under(parser, Topic.DETECTOR).add_argument(
        "--background",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="learn the spectrum and the KPI baseline while running, or judge each window alone",
    )
    under(parser, Topic.DETECTOR).add_argument(
        "--keep-background",
        metavar="DIR",
        default="",
        help="keep what is learned in this folder, across restarts",
    )
    add_model_options(parser)
    under(parser, Topic.FLEET).add_argument(
        "--store",
        metavar="DIR",
        default="",
        help="a fleet node's folder, whose releases take over as they arrive",
    )
    under(parser, Topic.FLEET).add_argument(
        "--store-key", metavar="FILE", default="", help="the pinned key (default: signing.pub in the store)"
    )
    under(parser, Topic.DETECTOR).add_argument(
        "--window",
        type=positive,
        metavar="S",
        help="seconds that each verdict judges; must match the model (default: 0.5)",
    )
    under(parser, Topic.DETECTOR).add_argument(
        "--hop", type=positive, metavar="S", help="seconds between verdicts, from 0.05 (default: the window)"
    )
    under(parser, Topic.OUTPUTS).add_argument(
        "--sensor", default="", metavar="NAME", help="this sensor's name in verdicts and events"
    )
    add_force_option(parser)
    add_json_option(parser)


def feed_from(source: "Recording | Radio", args: argparse.Namespace, **more: Any) -> "Feed":
    from ...core.units import format_hz
    from ...flowgraphs.jamming import Feed

    if args.channel is not None and not hasattr(source, "channel"):
        raise InputError("--channel picks a channel of a recording, not of a radio")
    if args.dc_offset and abs(args.dc_offset) > source.rate_hz / 2:
        raise InputError(
            f"--dc-offset is {format_hz(args.dc_offset)}, but the band ends {format_hz(source.rate_hz / 2)} from "
            "its centre: give the DC line's distance from the centre, or the band's edge if it is beyond"
        )
    return Feed(
        source,
        args.fft_size,
        args.dc_offset,
        start_time=args.start_time,
        kpi_path=args.kpi or "",
        kpi_columns=columns_from(args),
        station=args.station,
        kpi_interval_s=args.interval,
        **more,
    )


def classifier_from(args: argparse.Namespace) -> "fedjam_classifier":
    from ...blocks.fedjam_classifier import fedjam_classifier
    from ...jamming.network import check_fit

    classifier = fedjam_classifier(
        args.model,
        args.site,
        sensor=args.sensor,
        provider=args.provider,
        store=args.store,
        store_key=args.store_key,
        background=args.background,
        keep_background=args.keep_background,
    )
    check_fit(classifier.model, args.window)
    return classifier


def detector_from(
    feed: "Feed",
    args: argparse.Namespace,
    on_verdict: Callable[[Any], None],
    on_event: Callable[[Any], None] | None = None,
) -> "DetectorFlowgraph":
    """Return the flowgraph. Events are logged and go to ``--events``, as well as to ``on_event``."""
    from ...core.events.announce import announcing
    from ...core.files import refuse_overwrite
    from ...core.jsonlines import JsonLinesWriter
    from ...flowgraphs.jamming import DetectorFlowgraph

    classifier = classifier_from(args)
    classifier.on_verdict = on_verdict
    recording = [getattr(feed.source, name, None) for name in ("path", "data_path", "meta_path")]
    if args.events:
        refuse_overwrite(args.events, args.kpi, args.site, args.model, *recording)
    events = JsonLinesWriter(args.events, args.force)

    return DetectorFlowgraph(feed, classifier, args.hop or 0, announcing(events.write, on_event))


def verdict_text(verdict: Record) -> str:
    from ...core.units import format_hz

    parts = [f"{verdict['start']:8.2f} -{verdict['end']:8.2f} s", f"{verdict['label']:<11}"]
    if verdict.get("visits") and verdict["frequency_hz"]:
        parts.insert(1, f"{verdict['frequency_hz'] / 1e6:9.3f} MHz")
    if verdict["confidence"] is not None:
        parts.append(f"{verdict['confidence']:4.0%}")
    if found := verdict["interference"]:
        at_hz = found["frequency_hz"]
        where = format_hz(round(at_hz, -3)) if at_hz else f"{found['offset_hz'] / 1e6:+.3f} MHz"
        details = [f"at {where}", f"{format_hz(round(found['bandwidth_hz'], -3))} wide"]
        details += [f"on {found['duty_cycle']:.0%}"] * (found["duty_cycle"] < 1)
        details += [] if found["excess_db"] is None else [f"{found['excess_db']:+.1f} dB"]
        parts.append(", ".join(details))
    if others := verdict["interferers"][1:]:
        parts.append(f"and {len(others)} more")
    if verdict["jammed"] and not verdict["interferers"] and verdict["link"] == "degraded":
        parts.append("from KPIs alone")
    elif verdict["link"] == "degraded" and not verdict["jammed"]:
        parts.append("link degraded")
    if verdict["coverage"] < 1:
        parts.append(f"(coverage {verdict['coverage']:.0%})")
    return "  ".join(parts).rstrip()
