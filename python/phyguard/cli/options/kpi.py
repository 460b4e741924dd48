"""The options that name KPI logs and live KPI sources."""

import argparse
from typing import Any

from ...core.errors import InputError
from ...kpi.sources.kinds import SOURCES
from .common import positive
from .groups import Topic, under


def _column(text: str) -> tuple[str, str]:
    column, _, kpi = text.rpartition("=")
    if not column.strip() or not kpi.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not COLUMN=KPI, such as Signal=rssi_dbm")
    return column.strip(), kpi.strip()


def _source(text: str) -> tuple[str, str]:
    kind, _, address = text.partition(":")
    if kind not in SOURCES:
        raise argparse.ArgumentTypeError(f"{kind!r} is not one of {', '.join(SOURCES)}")
    return kind, address


def add_column_option(parser: argparse.ArgumentParser) -> None:
    under(parser, Topic.KPIS).add_argument(
        "--kpi-column",
        type=_column,
        action="append",
        default=[],
        metavar="COLUMN=KPI",
        help="read a log's column as a KPI or as time, with :UNIT if it differs (BLER=dl_bler:%%), "
        "or :counter if it is a running total; repeatable",
    )


def add_station_option(parser: argparse.ArgumentParser) -> None:
    if parser.get_default("station") is None:  # a command may take both logs and live sources
        under(parser, Topic.KPIS).add_argument(
            "--station", default="", help="the MAC address or RNTI to follow (default: a summary of all)"
        )


def add_log_options(parser: argparse.ArgumentParser) -> None:
    """The options for the arguments of ``read_log``."""
    under(parser, Topic.KPIS).add_argument(
        "--kpi", metavar="FILE", help="a KPI log: CSV, JSON Lines, srsRAN's metrics or G-NetTrack's"
    )
    under(parser, Topic.KPIS).add_argument(
        "--interval", type=positive, metavar="S", help="seconds between the rows of a log without times"
    )
    add_column_option(parser)
    add_station_option(parser)


def columns_from(args: argparse.Namespace) -> dict[str, str]:
    if args.kpi_column and not getattr(args, "kpi", True):
        raise InputError("--kpi-column names a column of a KPI log: give the log with --kpi")
    if args.interval and not getattr(args, "kpi", True):
        raise InputError("--interval is the step of a KPI log: give the log with --kpi")
    return dict(args.kpi_column)


def add_source_options(parser: argparse.ArgumentParser) -> None:
    under(parser, Topic.KPIS).add_argument(
        "--kpi-source",
        type=_source,
        action="append",
        default=[],
        metavar="KIND[:ADDRESS]",
        help="live KPIs, such as iw-station:wlan0; repeatable. Kinds, and their addresses: "
        + "; ".join(f"{name} ({kind.address})" for name, kind in SOURCES.items()),
    )
    add_station_option(parser)


def sources_from(args: argparse.Namespace) -> list[dict[str, Any]]:
    """Return the keyword arguments of a KPI Source for each ``--kpi-source``."""
    return [
        {"source": kind, "address": address, "station": args.station} for kind, address in args.kpi_source
    ]
