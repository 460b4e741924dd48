"""``phyguard fleet``: runs a Flower federation."""

import argparse
import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import InputError
from ...core.log import log
from ...core.signals import interruptible
from ..options.counts import whole
from ..printing import add_json_option
from . import training as _fleet_training
from .releases import add_wait_option, push, rollback, status

if TYPE_CHECKING:
    from ...fleet.storage.server_folder import Fleet


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, act: Callable, summary: str, on_server: bool = True) -> argparse.ArgumentParser:
        sub = actions.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        sub.set_defaults(act=act, opens_fleet=on_server and name != "init")
        if on_server:
            sub.add_argument("--dir", default="fleet", help="the server's folder (default: fleet)")
        return sub

    sub = action("init", _init, "make a fleet's certificates and signing key")
    sub.add_argument(
        "--address",
        default="127.0.0.1",
        metavar="HOST[:PORT]",
        help="where nodes reach this host (default: 127.0.0.1:9092, which no other host can)",
    )

    sub = action("add-node", _add_node, "make the bundle to copy to a sensor")
    sub.add_argument("name", help="the sensor's name")
    sub.add_argument("-o", "--output", metavar="FILE", help="default: NAME.bundle")

    sub = action("server", _server, "run the SuperLink, and deliver releases")
    sub.add_argument("--listen", default="", metavar="HOST[:PORT]", help="default: the fleet's address")

    sub = action("node", _node, "run a sensor's SuperNode", on_server=False)
    sub.add_argument("bundle", help="from add-node")
    sub.add_argument(
        "--store", default="node", metavar="DIR", help="the folder that flowgraphs watch (default: node)"
    )
    sub.add_argument(
        "--data", nargs="+", default=[], metavar="DATASET", help="besides what is labelled in the console"
    )
    _fleet_training.add_transmitter_option(sub)
    sub.add_argument(
        "--nice",
        type=int,
        choices=range(20),
        default=19,
        metavar="0..19",
        help="of training (default: 19, idle time only)",
    )
    sub.add_argument(
        "--threads", type=whole(1, 1024), default=1, metavar="N", help="for training (default: 1)"
    )

    sub = action(
        "train", _fleet_training.train, "train on the nodes, and publish the model if it is no worse"
    )
    _fleet_training.add_run_options(sub)
    sub.add_argument("--restart", action="store_true", help="do not resume an interrupted run")

    sub = action("push", push, "sign a model and send it to every node")
    sub.add_argument("model", metavar="MODEL.onnx", help="from phyguard train")
    add_wait_option(sub)

    add_json_option(action("status", status, "show the releases, the last run and each node"))

    sub = action("rollback", rollback, "publish an earlier model as a new release")
    sub.add_argument(
        "--to", type=whole(0, 10**9), metavar="N", help="default: the one before; 0 is the shipped model"
    )
    add_wait_option(sub)

    action("pin", _mark, "hold a node at the model that it has").add_argument(
        "name", help="the sensor's name"
    )
    action("unpin", _mark, "let a pinned node take releases again").add_argument(
        "name", help="the sensor's name"
    )
    action("revoke", _mark, "shut a node out for good").add_argument("name", help="the sensor's name")

    sub = action("app", _app, "write the Flower app's folder, for flwr run on a Flower of your own")
    sub.add_argument("-o", "--output", default="phyguard-app", metavar="DIR", help="default: phyguard-app")

    sub = action("local", _fleet_training.local, "run a whole federation on loopback, once", on_server=False)
    _fleet_training.add_local_options(sub)


def run(args: argparse.Namespace) -> int | None:
    from ...fleet.storage.server_folder import Fleet

    try:
        with interruptible(signal.SIGINT):  # also in a script's background job
            return args.act(Fleet(args.dir), args) if args.opens_fleet else args.act(args)
    except KeyboardInterrupt:
        if args.action in ("server", "node"):  # that is how they end
            return 0
        raise


def _init(args: argparse.Namespace) -> None:
    from ...fleet.storage.server_folder import Fleet

    fleet = Fleet.create(args.dir, args.address)
    log.info("made %s, for a server at %s; next, run phyguard fleet add-node NAME", args.dir, fleet.address)


def _add_node(fleet: "Fleet", args: argparse.Namespace) -> None:
    bundle = Path(args.output or f"{args.name}.bundle")
    fleet.add_node(args.name, bundle)
    log.info(
        "wrote %s, which is secret: move it to the sensor, and run phyguard fleet node on it there", bundle
    )


def _app(fleet: "Fleet", args: argparse.Namespace) -> None:
    from ...fleet.app.run_config import write_app

    write_app(Path(args.output), fleet.folder)
    log.info("wrote %s: start it with flwr run, naming your SuperLink's connection", args.output)


def _server(fleet: "Fleet", args: argparse.Namespace) -> None:
    from ...fleet.operations.server import serve

    serve(fleet, args.listen)


def _node(args: argparse.Namespace) -> None:
    import importlib.util

    from ...fleet.runtime.node import run_node
    from ...fleet.settings import NodeSettings
    from ...fleet.storage.bundle import Bundle

    for needed in ("flwr", *(["torch"] if args.data else [])):  # only its child processes import them
        if not importlib.util.find_spec(needed):
            raise ModuleNotFoundError(name=needed)
    bundle = Bundle.load(Path(args.bundle))
    if args.no_transmitter and not args.data:
        raise InputError("--no-transmitter needs clean air to add jammers to: pass --data")
    for path in args.data:
        if not Path(path).is_dir():
            raise InputError(f"{path} is not a dataset folder: make one with phyguard record")
    folder, *data = (str(Path(path).absolute()) for path in (args.store, *args.data))
    run_node(bundle, NodeSettings(folder, tuple(data), args.no_transmitter, args.nice, args.threads))


def _mark(fleet: "Fleet", args: argparse.Namespace) -> None:
    flags, outcome = {
        "pin": ({"pinned": True}, "stays at its model"),
        "unpin": ({"pinned": False}, "takes releases again"),
        "revoke": ({"revoked": True}, "is shut out"),
    }[args.action]
    fleet.mark(args.name, **flags)
    log.info("%s %s", args.name, outcome)
