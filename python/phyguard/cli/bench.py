"""``phyguard bench``: the sample rate and latency that this machine can hold."""

import argparse
import math
import os
import time

from ..core.errors import InputError
from ..core.log import log
from ..kpi.sources.flood import MOST_SAMPLES_PER_S
from .options.common import add_model_options, hertz, positive
from .printing import Record, add_json_option, results

_TRIAL_S = 4.0
_LIMIT_S = 52.0
"""With the defaults, measuring ends this long after the start. The rest of the minute is for stopping."""
_LONGEST_TRIAL_S = 86_400


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rate", type=hertz, nargs="+", help="try these (default: search from 1M to 61.44M)")
    parser.add_argument(
        "--duration", type=positive, metavar="S", help=f"at each rate (default: {_TRIAL_S:g})"
    )
    parser.add_argument(
        "--hop", type=positive, metavar="S", help="seconds between verdicts (default: the window)"
    )
    parser.add_argument(
        "--kpi-rate", type=float, default=1000.0, metavar="HZ", help="KPI samples a second (default: 1000)"
    )
    add_model_options(parser)
    parser.add_argument(
        "--no-training", dest="training", action="store_false", help="do not also train beside detection"
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    deadline_s = math.inf if args.rate or args.duration else time.monotonic() + _LIMIT_S
    if (args.duration or 0) > _LONGEST_TRIAL_S:
        raise InputError(
            f"--duration is {args.duration:g} s: give at most {_LONGEST_TRIAL_S}, which is a day"
        )
    if not 0 <= args.kpi_rate <= MOST_SAMPLES_PER_S:
        raise InputError(f"--kpi-rate is {args.kpi_rate:g}: give 0 to {MOST_SAMPLES_PER_S} samples a second")

    from contextlib import closing

    from ..bench.steps import RATES_HZ, Steps
    from ..core.files import scratch_folder
    from ..core.machine import GpuWatch, memory_mb, power_mode
    from ..flowgraphs.bench import Bench
    from ..jamming.rows import check_rate
    from ..models.model import Model

    for rate_hz in args.rate or ():
        check_rate(rate_hz)
    model = Model.load(args.model, args.provider)
    window_s = model.spec.window_s
    duration_s, hop_s = args.duration or max(_TRIAL_S, 2 * window_s), args.hop or window_s
    if duration_s < 2 * window_s:
        raise InputError(f"--duration must be at least two windows, which is {2 * window_s:g} s")
    with results(args.json, _text) as show, scratch_folder() as folder, closing(GpuWatch()) as gpu:
        steps = Steps(Bench(folder, model, hop_s, args.kpi_rate), model, folder, gpu, duration_s, deadline_s)
        alone = steps.detect(args.rate)
        if (load := os.getloadavg()[0]) > (os.cpu_count() or 1) and not all(
            t["held"] for t in alone["trials"]
        ):
            log.warning("the load average is %.1f: with other programs stopped, more may hold", load)
        held_hz = sorted({rate_hz for rate_hz in args.rate or RATES_HZ if rate_hz <= (alone["rate_hz"] or 0)})
        training = steps.detect_beside_training(held_hz) if args.training and held_hz else None
        checks = steps.check_gpu()
        show(
            alone
            | {
                "window_s": window_s,
                "hop_s": hop_s,
                "kpi_rate_hz": args.kpi_rate,
                "model": model.id,
                "provider": model.provider,
                "peak_memory_mb": memory_mb(peak=True),
                "training": training,
                "gpu": gpu.name,
                "gpu_checks": checks,
                "power_mode": power_mode(),
                "notes": steps.notes,
            }
        )
    if wrong := any(check["agrees"] is False for check in checks):
        log.error("the GPU's results differ from the CPU's: use --provider cpu and train --device cpu")
    return int(wrong)


def _text(result: Record) -> str:
    training = result["training"]
    lines = [
        "    MS/s  held  CPU cores  memory (MB)  GPU (%)  behind (ms)  shed  latency: median  worst (ms)"
    ]
    lines += map(_row, result["trials"])
    if training:
        lines += ["  beside training:", *map(_row, training["trials"])]
    if result["rate_hz"]:
        lines.append(
            f"This machine holds {result['rate_hz'] / 1e6:g} MS/s, with a verdict every {result['hop_s']:g} s that "
            f"comes {result['latency_ms']:.0f} ms after its {result['window_s']:g} s window ends."
        )
    elif result["trials"]:
        lines.append("This machine holds none of these rates: stop other programs, or lengthen --hop.")
    if training and training["rate_hz"]:
        trial = next(trial for trial in training["trials"] if trial["rate_hz"] == training["rate_hz"])
        lines.append(
            f"Beside training it holds {training['rate_hz'] / 1e6:g} MS/s. Training then takes "
            f"{trial['training_cpu_cores']:.2f} cores and {training['peak_memory_mb']} MB more, and gets through "
            f"{trial['training_windows_per_s']:.0f} windows a second ({training['windows_per_s_alone']:.0f} alone)."
        )
    elif training:
        lines.append("Beside training it holds none of these rates.")
    if result["power_mode"]:
        lines.append(f"Power mode: {result['power_mode']}. sudo nvpmodel -m NUMBER chooses another.")
    in_use = f", with {result['gpu_memory_mb']} MB in use" if result["gpu_memory_mb"] is not None else ""
    lines.append(f"GPU: {result['gpu'] or 'none found'}{in_use}.")
    lines += [*map(_check_text, result["gpu_checks"]), *result["notes"]]
    lines.append(
        f"Model {result['model']} on {result['provider']}; simulated air from memory, and "
        f"{result['kpi_rate_hz']:g} KPI samples a second. A radio's driver and KPI readers take CPU too."
    )
    return "\n".join(lines)


def _row(trial: Record) -> str:
    gpu = "-" if trial["gpu_percent"] is None else f"{trial['gpu_percent']:.0f}"
    latency = f"{trial['latency_ms']:17.1f} {trial['worst_latency_ms']:6.1f}" if trial["held"] else ""
    return (
        f"{trial['rate_hz'] / 1e6:8.2f}  {'yes' if trial['held'] else 'NO':4}  {trial['cpu_cores']:9.2f}"
        f"  {trial['memory_mb']:11d}  {gpu:>7}  {trial['behind_ms']:11.0f}  {trial['shed']:4d}{latency}"
    )


def _check_text(check: Record) -> str:
    what = f"{check['check'].capitalize()} on {check['device']}"
    if check["agrees"] is None:
        return f"{what} was not checked: {check['why_not']}."
    errors = ", ".join(f"{name} {error:.2g}" for name, error in check["errors"].items())
    return (
        f"{what} {'agrees with' if check['agrees'] else 'DIFFERS from'} the CPU's (errors: {errors}), at "
        f"{check['windows_per_s']} windows a second against {check['cpu_windows_per_s']}."
    )
