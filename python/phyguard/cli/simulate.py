"""``phyguard simulate``: writes a simulated scene."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..core.overwriting import check_output, simulated_scene
from ..models.labels import KINDS
from ..recordings.formats import WRITTEN_FORMATS
from ..simulate.jammers import JAMMERS, check_level, draw_plain_jammer
from ..simulate.jammers.base import Jammer
from ..simulate.traffic import CHANNELS
from .options.common import add_force_option, hertz, positive
from .options.counts import SEED
from .printing import add_json_option, results

if TYPE_CHECKING:
    from numpy.random import Generator

    from ..simulate.sweep import Burst

_SHORTEST_S, _LONGEST_S = 0.001, 86_400
_MOST_JAMMERS = 10_000
_BURST_S = 1.5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="RECORDING",
        help="gets .sigmf-meta, .sigmf-data and .kpi.csv",
    )
    parser.add_argument(
        "--channel", choices=CHANNELS, default="wifi", help="the benign traffic (default: wifi)"
    )
    parser.add_argument(
        "--jammer",
        choices=("none", *JAMMERS),
        metavar="KIND",
        nargs="+",
        default=("none", *KINDS),
        help=f"what is on, one after the other for equal times (default: none {' '.join(KINDS)}). "
        + "; ".join(f"{name}: {kind.summary}" for name, kind in JAMMERS.items()).replace("%", "%%"),
    )
    parser.add_argument(
        "--level",
        type=float,
        nargs="+",
        default=[10.0],
        metavar="DB",
        help="the JSR (default: 10). Several make a sweep: a burst of each jammer at each level, and a .schedule.csv",
    )
    parser.add_argument(
        "--repeats", type=int, metavar="N", help="make a sweep, and run it N times (default: 1)"
    )
    parser.add_argument("--burst", type=positive, metavar="S", help="each burst of a sweep (default: 1.5)")
    parser.add_argument(
        "--load", type=float, default=0.3, help="how busy the channel is, 0 to 1 (default: 0.3)"
    )
    parser.add_argument(
        "--duration", type=positive, metavar="S", help="in all (default: 1 s for each --jammer)"
    )
    parser.add_argument("--rate", type=hertz, default=20e6, help="sample rate (default: 20M)")
    parser.add_argument("--freq", type=hertz, default=2.437e9, help="centre frequency (default: 2.437G)")
    parser.add_argument(
        "--format", choices=WRITTEN_FORMATS, default="cs16", help="of the samples (default: cs16)"
    )
    parser.add_argument(
        "--seed", type=SEED, default=0, help="the same seed gives the same result (default: 0)"
    )
    add_force_option(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> None:
    if not 0 <= args.load <= 1:
        raise InputError(f"--load is {args.load:g}: give a share from 0 to 1")
    if len(args.jammer) > _MOST_JAMMERS:
        raise InputError(f"--jammer lists {len(args.jammer)} turns: give at most {_MOST_JAMMERS}")

    import numpy as np

    from ..core.files import atomic_write
    from ..recordings.iq.sigmf.names import sigmf_files
    from ..simulate.iq import Scene
    from ..simulate.recording import write_scene
    from ..simulate.sweep import SCHEDULE, schedule_of

    for level_db in args.level:
        check_level(level_db)
    files = sigmf_files(args.output)
    for path in (files.data, files.meta, files.kpi_log):
        check_output(path, simulated_scene(files.meta), args.force)
    scene = Scene.draw(args.seed, args.channel, args.rate, args.load, 8 if args.format.endswith("8") else 16)
    rng, schedule = np.random.default_rng([args.seed, 1]), Path(f"{files.stem}.schedule.csv")
    if len(args.level) > 1 or args.repeats is not None or args.burst:
        check_output(schedule, SCHEDULE, args.force)
        bursts, duration_s = _sweep(args, rng)
        jammers = [burst.jammer for burst in bursts]
    else:
        bursts, (jammers, duration_s) = [], _turns(args, rng)
    recording, kpis = write_scene(args.output, scene, jammers, duration_s, args.freq, args.format)
    written = {"recording": str(recording), "kpi": str(kpis)}
    if bursts:
        with atomic_write(schedule) as file:
            file.write(schedule_of(bursts))
        written["schedule"] = str(schedule)
    elif schedule.is_file() and SCHEDULE.matches(schedule):  # that of the sweep which this scene replaces
        schedule.unlink()
    with results(args.json, lambda paths: f"wrote {' and '.join(paths.values())}") as show:
        show(written)


def _turns(args: argparse.Namespace, rng: "Generator") -> tuple[list[Jammer], float]:
    duration_s = args.duration or float(len(args.jammer))
    if not _SHORTEST_S <= duration_s <= _LONGEST_S:
        raise InputError(
            f"--duration is {duration_s:g} s: give {_SHORTEST_S} s to {_LONGEST_S} s, which is a day"
        )
    each_s = duration_s / len(args.jammer)
    return [
        replace(
            draw_plain_jammer(rng, name, args.rate, args.level[0]), start_s=k * each_s, end_s=(k + 1) * each_s
        )
        for k, name in enumerate(args.jammer)
        if name != "none"
    ], duration_s


def _sweep(args: argparse.Namespace, rng: "Generator") -> tuple[list["Burst"], float]:
    from ..simulate.sweep import plan_sweep

    names, repeats = (
        [name for name in args.jammer if name != "none"],
        1 if args.repeats is None else args.repeats,
    )
    if args.duration:
        raise InputError(
            "a sweep lasts as long as its bursts need: give --burst or --repeats, not --duration"
        )
    if not 1 <= (count := len(names) * len(args.level) * repeats) <= _MOST_JAMMERS:
        raise InputError(
            f"the sweep has {count} bursts (jammers × levels × repeats): it needs from 1 to {_MOST_JAMMERS}"
        )
    if (burst_s := args.burst or _BURST_S) < _SHORTEST_S:
        raise InputError(f"--burst is {burst_s:g} s: give at least {_SHORTEST_S} s")
    bursts, duration_s = plan_sweep(rng, names, args.level, repeats, burst_s, args.rate)
    if duration_s > _LONGEST_S:
        raise InputError(f"the sweep would last {duration_s:g} s, and a day is the limit: shorten --burst")
    return bursts, duration_s
