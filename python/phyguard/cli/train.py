"""``phyguard train``: trains a jamming model on datasets, and exports it."""

import argparse

from ..core.errors import InputError
from .options import counts as _counts
from .options.common import add_force_option, positive
from .options.groups import Topic, under
from .printing import Record, add_json_option, results

_FUSIONS = ("concat", "cross-image", "cross-kpi", "self-attention", "gated")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "datasets", nargs="+", metavar="DATASET", help="one or more folders of labelled windows"
    )
    parser.add_argument("-o", "--output", required=True, metavar="MODEL.onnx", help="the model to write")
    parser.add_argument(
        "--arch", choices=("compact", "fedjam"), help="compact (default), or the paper's network"
    )
    under(parser, Topic.TUNING).add_argument(
        "--fusion", choices=_FUSIONS, help="how spectrum and KPIs are joined (default: concat)"
    )
    parser.add_argument(
        "--from",
        dest="start",
        metavar="MODEL.onnx",
        help="continue from this model; 'default' is the shipped one",
    )
    parser.add_argument(
        "--no-transmitter",
        action="store_true",
        help="add simulated jammers to the benign windows, and fine-tune the shipped model or that of --from",
    )
    under(parser, Topic.TUNING).add_argument(
        "--seed", type=_counts.SEED, default=0, help="the same seed gives the same result (default: 0)"
    )
    parser.add_argument(
        "--device", choices=("auto", "cpu", "cuda"), default="auto", help="default: CUDA, if torch finds it"
    )
    under(parser, Topic.RARE).add_argument(
        "--resume",
        action="store_true",
        help="an interrupted run goes on whenever its command is repeated; with this, finding none is an error",
    )
    more = under(parser, Topic.TUNING)
    more.add_argument("--epochs", type=_counts.EPOCHS, metavar="N", help="passes over the data")
    more.add_argument("--batch-size", type=_counts.BATCH_SIZE, metavar="N", help="windows in each step")
    more.add_argument("--learning-rate", type=positive, metavar="RATE", help="at its highest")
    more.add_argument("--held-out", type=float, default=0.1, metavar="SHARE", help="default: 0.1")
    more.add_argument(
        "--rehearse", type=_counts.REHEARSED, metavar="N", help="simulated windows against forgetting"
    )
    more.add_argument(
        "--image-size",
        type=_counts.whole(64, _counts.LARGEST_IMAGE),
        metavar="PIXELS",
        help="of fedjam's input (default: 224)",
    )
    more.add_argument(
        "--no-pretrained",
        dest="pretrained",
        action="store_false",
        help="do not fetch fedjam's ImageNet weights",
    )
    add_force_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    from dataclasses import fields
    from pathlib import Path

    from ..core.overwriting import JAMMING_MODEL, check_output
    from ..models.model import DEFAULT_MODEL
    from ..recordings.datasets.reader import Dataset

    if not 0 <= args.held_out <= 0.5:
        raise InputError(f"--held-out must be a share from 0 to 0.5, not {args.held_out:g}")
    if args.start == "default" and not Path(args.start).is_file():
        args.start = DEFAULT_MODEL
    dataset = Dataset(*args.datasets)
    check_output(args.output, JAMMING_MODEL, args.force, args.start, DEFAULT_MODEL, *dataset.files())

    from ..training.run import Options, train

    options = Options(**{item.name: getattr(args, item.name) for item in fields(Options)})
    with results(args.json, _text) as show:
        show(train(dataset, args.output, options, args.device, args.resume))


def _text(summary: Record) -> str:
    from ..report.lab.breakdowns import figures_text

    text = f"wrote {summary['path']}: model {summary['model']}, for {', '.join(summary['labels'])}"
    return f"{text}\nheld out: {figures_text(summary['held_out'])}" if summary["held_out"] else text
