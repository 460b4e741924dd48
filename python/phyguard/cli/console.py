"""``phyguard console``: one page for a whole site."""

import argparse

from ..console.settings import PORT, ConsoleSettings, PageSettings
from ..core.addresses import LOOPBACK
from ..core.errors import InputError
from .options import counts
from .options.common import byte_size
from .options.config import add_with_config
from .options.groups import Topic, under

_DEMO_ROUNDS, _DEMO_REHEARSED = 2, 100


def configure(parser: argparse.ArgumentParser) -> None:
    add_with_config(parser, _add_options)


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--dir", metavar="DIR", help="the fleet server's folder (default: fleet)")
    add("--demo", action="store_true", help="run five simulated sensors and a jammer that moves")
    add("--positions", metavar="FILE", help="a table of sensor, x and y in metres, and gain_db")
    add("--notify", action="append", default=[], metavar="URL", help="an Apprise URL; may be repeated")
    add(
        "--history",
        type=byte_size,
        default="1G",
        metavar="SIZE",
        help="delete the oldest history beyond this size (default: 1G)",
    )

    add = under(parser, Topic.PAGE).add_argument
    add("--host", default=LOOPBACK, help=f"any but loopback needs TLS (default: {LOOPBACK})")
    add("--port", type=counts.whole(0, 65535), default=PORT, help=f"0 for any free one (default: {PORT})")
    add("--tls-cert", metavar="FILE", help="the page's certificate, as PEM")
    add("--tls-key", metavar="FILE", help="the certificate's key")

    add = under(parser, Topic.BROKER).add_argument
    add(
        "--broker",
        default="",
        metavar="URL",
        help="your own, as mqtts://USER:PASSWORD@HOST, in place of Mosquitto",
    )
    add(
        "--broker-listen",
        default="",
        metavar="HOST[:PORT]",
        help="for Mosquitto (default: the fleet's address, 100 ports higher)",
    )

    add = parser.add_argument_group("the Retrain button").add_argument
    add("--rounds", type=counts.ROUNDS, metavar="R", help="as for fleet train")
    add("--rehearse", type=counts.REHEARSED, metavar="N", help="as for fleet train")


def run(args: argparse.Namespace) -> None:
    if args.demo and (args.dir or args.positions or args.broker or args.broker_listen):
        raise InputError("the demo has a fleet of its own: leave out --dir, --positions and the broker")
    page = PageSettings(
        (args.host.strip("[]"), args.port),
        args.tls_cert or "",
        args.tls_key or "",
        args.notify,
        args.positions or "",
        args.history,
    )
    rounds, rehearse = (
        (_DEMO_ROUNDS, _DEMO_REHEARSED) if args.demo else (ConsoleSettings.rounds, ConsoleSettings.rehearse)
    )
    rehearse = rehearse if args.rehearse is None else args.rehearse
    settings = ConsoleSettings(
        args.dir or "fleet", page, args.broker, args.broker_listen, args.rounds or rounds, rehearse
    )
    if args.demo:
        from ..console.demo import run_demo

        run_demo(settings, _show)
    else:
        from ..console.run import run_console

        run_console(settings, _show)


def _show(url: str) -> None:
    print(url, flush=True)
