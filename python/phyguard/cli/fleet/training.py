"""``phyguard fleet train`` and ``local``."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import InputError
from ...core.log import log
from ...fleet.app.progress import progress_text
from ...fleet.settings import ARCHITECTURES, STRATEGIES, Plan, WaitLimits
from ..options import counts as _counts
from ..options.common import add_force_option, positive
from ..options.groups import Topic, under
from ..printing import Record, add_json_option, results
from .releases import delivery, node_text

if TYPE_CHECKING:
    from ...fleet.storage.server_folder import Fleet

_MOST_REAL_NODES = 128
"""Each is three processes, one of them with torch."""


def add_transmitter_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-transmitter",
        action="store_true",
        help="train on the benign windows, with simulated jammers (the default for data with no other label)",
    )


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rounds", type=_counts.ROUNDS, metavar="R", help=f"default: {Plan.rounds}")
    add("--strategy", choices=STRATEGIES, help=f"default: {Plan.strategy}; median is the robust one")
    start = parser.add_mutually_exclusive_group().add_argument
    start(
        "--from", dest="start", metavar="MODEL.onnx", help="default: the last release, or the shipped model"
    )
    start("--from-scratch", action="store_true", help="start from an untrained network")
    under(parser, Topic.TUNING).add_argument(
        "--arch", choices=ARCHITECTURES, help="from scratch (default: compact)"
    )
    under(parser, Topic.TUNING).add_argument(
        "--image-size",
        type=_counts.whole(32, _counts.LARGEST_IMAGE),
        metavar="N",
        help="for --arch fedjam (default: 224)",
    )
    under(parser, Topic.TUNING).add_argument(
        "--no-pretrained", dest="pretrained", action="store_false", help="fetch no backbone for --arch fedjam"
    )
    under(parser, Topic.TUNING).add_argument(
        "--epochs",
        type=_counts.EPOCHS,
        metavar="N",
        help="in each round (default: 1, or more on little data)",
    )
    under(parser, Topic.TUNING).add_argument(
        "--batch-size", type=_counts.BATCH_SIZE, metavar="N", help=f"default: {Plan.batch_size}"
    )
    under(parser, Topic.TUNING).add_argument(
        "--learning-rate",
        type=positive,
        metavar="RATE",
        help="of the first round (default: to suit the start)",
    )
    under(parser, Topic.TUNING).add_argument(
        "--proximal-mu", type=positive, metavar="MU", help=f"for fedprox (default: {Plan.proximal_mu})"
    )
    under(parser, Topic.TUNING).add_argument(
        "--rehearse",
        type=_counts.REHEARSED,
        metavar="N",
        help=f"simulated windows that keep a trained model from forgetting (default: {Plan.rehearse})",
    )
    under(parser, Topic.TUNING).add_argument(
        "--full-precision", dest="half_precision", action="store_false", help="send 32 bits a weight, not 16"
    )
    under(parser, Topic.TUNING).add_argument(
        "--seed", type=_counts.SEED, help="the same seed gives the same result (default: 0)"
    )
    under(parser, Topic.FLEET).add_argument(
        "--quorum",
        type=_counts.NODES,
        metavar="N",
        help="good answers that a round needs (default: a majority)",
    )
    under(parser, Topic.FLEET).add_argument(
        "--round-timeout",
        type=positive,
        default=WaitLimits.round_s,
        metavar="S",
        help=f"for a node to answer (default: {WaitLimits.round_s:g})",
    )
    under(parser, Topic.FLEET).add_argument(
        "--wait",
        type=positive,
        default=WaitLimits.wait_s,
        metavar="S",
        help=f"for a quorum, or for a lost server (default: {WaitLimits.wait_s:g})",
    )
    add_json_option(parser)


def add_local_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("datasets", nargs="+", metavar="DATASET", help="one or more folders of labelled windows")
    add("-o", "--output", required=True, metavar="MODEL.onnx", help="the model to write")
    add_force_option(parser)
    add("--nodes", type=_counts.NODES, default=2, metavar="N", help="default: 2")
    add("--classes-per-node", type=_counts.whole(1, 1000), default=0, metavar="K", help="default: all")
    add("--in-process", action="store_true", help="the same code with no Flower processes, for many nodes")
    add_transmitter_option(parser)
    add_run_options(parser)


def train(fleet: "Fleet", args: argparse.Namespace) -> int:
    from ...fleet.runtime.control import connect

    plan, limits, start = _choices(args)
    with connect(fleet):  # before the seconds that torch takes to load
        pass
    from ...fleet.operations.training import train_fleet

    with results(args.json, _text) as show:
        try:
            outcome = train_fleet(fleet, plan, limits, show, start, args.restart)
        except KeyboardInterrupt:
            log.info("interrupted: the same command resumes after the last finished round")
            raise
        show(outcome)
        if not outcome["release"]:
            log.warning("the nodes keep their model; the new one is %s", outcome["path"])
            return 0
        nodes, exit_status = delivery(fleet, outcome["release"], args.wait)
        for node in nodes:
            show(node)
    return exit_status


def local(args: argparse.Namespace) -> None:
    from ...core.files import atomic_write
    from ...core.overwriting import JAMMING_MODEL, check_output
    from ...recordings.datasets.reader import Dataset

    plan, limits, start = _choices(args)
    dataset = Dataset(*args.datasets)
    check_output(args.output, JAMMING_MODEL, args.force, args.start, *dataset.files())
    if limits.quorum > args.nodes:
        raise InputError(f"{args.nodes} nodes cannot make a quorum of {limits.quorum}")
    if args.nodes > _MOST_REAL_NODES and not args.in_process:
        raise InputError(
            f"{_MOST_REAL_NODES} nodes are the most that get processes of their own: add --in-process"
        )
    # Opened first, so that a path that cannot be written costs no training.
    with results(args.json, _text) as show, atomic_write(Path(args.output)) as file:
        from ...fleet.learning.partition import Partition
        from ...fleet.operations.local import train_locally

        partition = Partition(args.nodes, args.classes_per_node, plan.seed)
        model, outcome = train_locally(
            dataset, partition, plan, limits, show, start, args.no_transmitter, args.in_process
        )
        file.write(model)
        show({**outcome, "path": args.output})
    if outcome["objection"]:
        log.warning("%s is the starting model, which the nodes keep", args.output)
    else:
        log.info("wrote %s", args.output)


def _choices(args: argparse.Namespace) -> tuple[Plan, WaitLimits, bytes | None]:
    from ...fleet.storage.server_folder import read_model

    if not args.from_scratch and (args.arch or args.image_size):
        raise InputError("a trained model keeps its network: --arch and --image-size need --from-scratch")
    given = {field.name: getattr(args, field.name) for field in fields(Plan)}
    plan = Plan(**{name: value for name, value in given.items() if value is not None})
    return (
        plan,
        WaitLimits(args.quorum or 0, args.round_timeout, args.wait),
        args.start and read_model(args.start),
    )


def _text(record: Record) -> str:
    return node_text(record) if "node" in record else progress_text(record)
