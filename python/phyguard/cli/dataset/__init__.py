"""``phyguard dataset``: makes and inspects datasets."""

import argparse
import itertools

from ...core.errors import InputError
from ..options.common import add_channel_option, add_fft_size_option, add_recording_options, positive
from ..options.counts import SEED, WINDOWS
from ..options.kpi import add_log_options
from ..options.labels import add_label_options, recorded_text
from ..printing import Record, add_json_option, results


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    simulate = actions.add_parser("simulate", help="write simulated windows")
    simulate.add_argument(
        "--windows", type=WINDOWS, default=8000, metavar="N", help="default: 8000, about 1 GB"
    )
    simulate.add_argument(
        "--seed", type=SEED, default=0, help="the same seed gives the same result (default: 0)"
    )
    simulate.add_argument(
        "--preset",
        choices=("field", "paper", "wide", "congested", "rhythmic"),
        default="field",
        help="field (default): any traffic, rate and receiver; paper: its Table I; "
        "wide: field with weak jammers, site profiles and gaps",
    )
    simulate.add_argument("--window", type=positive, default=0.5, metavar="S", help="default: 0.5")

    importing = actions.add_parser(
        "import", help="read annotated SigMF recordings, or the FedJam authors' set"
    )
    importing.add_argument(
        "sources", nargs="+", metavar="SOURCE", help="a recording, a folder of them, or that set"
    )
    add_label_options(importing)
    add_recording_options(importing)
    add_channel_option(importing)
    add_fft_size_option(importing)
    add_log_options(importing)
    for action in (simulate, importing):
        action.add_argument("-o", "--output", required=True, metavar="DATASET", help="a new folder")
        action.add_argument("--append", action="store_true", help="add to a dataset that exists")

    info = actions.add_parser("info", help="say what datasets hold")
    info.add_argument(
        "datasets", nargs="+", metavar="DATASET", help="one or more folders of labelled windows"
    )
    info.add_argument("--verify", action="store_true", help="also read every window, and check its checksum")
    for action in (simulate, importing, info):
        add_json_option(action)


def run(args: argparse.Namespace) -> None:
    {"simulate": _simulate, "import": _import, "info": _info}[args.action](args)


def _simulate(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from ...jamming.window import LONGEST_S, SHORTEST_S
    from ...recordings.datasets.writer import new_dataset
    from ...simulate.examples import simulate_examples

    if not SHORTEST_S <= args.window <= LONGEST_S:
        raise InputError(f"--window must be {SHORTEST_S:g} to {LONGEST_S:g} s")
    examples = itertools.islice(simulate_examples(args.seed, args.preset, args.window), args.windows)
    with new_dataset(args.output, args.append) as writer:
        for example in tqdm(examples, "simulating", args.windows, False, unit=" windows", disable=None):
            writer.add(example)
    with results(args.json, "wrote {windows} simulated windows to {path}".format_map) as show:
        show({"path": args.output, "windows": writer.windows})


def _import(args: argparse.Namespace) -> None:
    from .importing import import_sources

    with results(args.json, recorded_text) as show:
        show(import_sources(args))


def _info(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from ...recordings.datasets.reader import Dataset
    from ...recordings.datasets.summary import summarise

    dataset = Dataset(*args.datasets)
    if args.verify:
        for _ in tqdm(dataset.examples(), "verifying", len(dataset), False, disable=None):
            pass
    with results(args.json, _info_text) as show:
        show(summarise(dataset))


def _info_text(info: Record) -> str:
    from ...core.units import format_bytes
    from ...report.confusion import text_table

    labels = [[label, str(count), str(info["groups"][label])] for label, count in info["labels"].items()]
    lines = [
        f"{info['path']}: {info['windows']} windows of {info['window_s']:g} s, as {info['spectrum']}, "
        f"{format_bytes(info['bytes'])}",
        text_table([["label", "windows", "bursts or blocks"], *labels]),
        f"straddling a change: {info['straddling']}",
        f"KPIs: {', '.join(info['kpis']) or 'none'}",
        f"site profiles: {'yes' if info['site_profiles'] else 'no'}",
        *([f"UTC: {' to '.join(info['utc'])}"] if info["utc"] else []),
    ]
    for name, note in info["notes"].items():
        if "windows" in note:
            lines.append(f"{name}: " + ", ".join(f"{value} ({n})" for value, n in note["windows"].items()))
        else:
            lines.append(
                f"{name}: " + ("{:g} to {:g}".format(*note["range"]) if note["range"] else "many values")
            )
    return "\n".join(lines)
