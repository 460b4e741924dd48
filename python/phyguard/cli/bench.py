"""``phyguard bench``: the sample rate and latency that this machine can hold."""

import argparse

from ..bench import BenchSettings, run_bench
from ..bench.settings import TRIAL_S
from ..core.log import log
from .options.common import add_model_options, hertz, positive
from .printing import Record, add_json_option, results


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rate", type=hertz, nargs="+", help="try these (default: search from 1M to 61.44M)")
    parser.add_argument("--duration", type=positive, metavar="S", help=f"at each rate (default: {TRIAL_S:g})")
    parser.add_argument(
        "--hop", type=positive, metavar="S", help="seconds between verdicts (default: the window)"
    )
    parser.add_argument(
        "--kpi-rate",
        type=float,
        default=BenchSettings.kpi_rate_hz,
        metavar="HZ",
        help="KPI samples a second (default: %(default)g)",
    )
    add_model_options(parser)
    parser.add_argument(
        "--no-training", dest="training", action="store_false", help="do not also train beside detection"
    )
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    settings = BenchSettings(
        rates_hz=args.rate or (),
        duration_s=args.duration,
        hop_s=args.hop,
        kpi_rate_hz=args.kpi_rate,
        model=args.model or "",
        provider=args.provider,
        training=args.training,
    )
    with results(args.json, _text) as show:
        show(result := run_bench(settings))
    if wrong := any(check["agrees"] is False for check in result["gpu_checks"]):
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
