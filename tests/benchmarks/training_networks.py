"""The compact network, the paper's and its baselines, trained on the same simulated windows in the same loop.

Each is tested on simulated windows of another seed, and on srsRAN over a software channel, which none has seen.
The training data is simulated (--preset paper), so this does not reproduce the paper's over-the-air figures.
Targets: compact is within half a point of fedjam, and 10 times smaller, faster to infer and faster to train.
With --folder, a run that was stopped goes on from its last epoch. The image networks need hours without --device cuda.
"""

import argparse
import itertools
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from _training import kept_results, simulated
from baselines import BASELINES
from gnuradio.phyguard.jamming.inputs.model_input import model_input
from gnuradio.phyguard.jamming.network import decide
from gnuradio.phyguard.kpi.logs.reader import read_log
from gnuradio.phyguard.kpi.logs.replay import LogReplay
from gnuradio.phyguard.models.model import Model
from gnuradio.phyguard.recordings.datasets.example import Example
from gnuradio.phyguard.recordings.datasets.reader import Dataset
from gnuradio.phyguard.recordings.datasets.windows import recording_windows
from gnuradio.phyguard.recordings.datasets.writer import new_dataset
from gnuradio.phyguard.recordings.iq import open_recording
from gnuradio.phyguard.training.assess import assess
from gnuradio.phyguard.training.describe import new_spec
from gnuradio.phyguard.training.export import to_onnx
from gnuradio.phyguard.training.inputs import InputFile
from gnuradio.phyguard.training.loop import cross_entropy, fit, predict
from gnuradio.phyguard.training.networks import build_network
from gnuradio.phyguard.training.prepare import prepare
from gnuradio.phyguard.training.run import default_schedule
from support import SHARED_DATA


def build(name, spec, seed):
    torch.manual_seed(seed)
    if name in BASELINES:
        return BASELINES[name](spec, True)
    network = build_network(spec)
    if name == "fedjam":
        network.load_pretrained()
    return network


def cpu_s(work, repeats=1):
    began_s = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - began_s) / repeats


def srsran(folder):
    """The windows of both recordings as a dataset, with the UE's KPIs where there are any."""
    if not (stored := folder / "srsran").exists():
        path = SHARED_DATA / "srsran/jammed"
        schedule = np.genfromtxt(f"{path}.schedule.csv", None, delimiter=",", names=True, encoding="utf-8")
        kpis = LogReplay(read_log(f"{path}.kpi.csv"), "log")
        with new_dataset(stored) as writer:
            for window in recording_windows(open_recording(path), kpis):
                writer.add(Example(window, str(schedule["label"][window.start_s < schedule["end"]][0])))
            for window in recording_windows(open_recording(path.with_name("full_load"))):
                writer.add(Example(window, "benign"))
    return Dataset(stored)


def on_srsran(network, spec, dataset):
    """The paper has no sweep class, so a sweep can be found but not named."""
    examples = list(dataset.examples())
    with tempfile.NamedTemporaryFile() as file:
        inputs = InputFile(Path(file.name), spec)
        inputs.extend(examples)
        logits, _ = predict(network, inputs, np.arange(len(inputs)))
    said = np.array(
        [decide(spec, row, False, spec.alarm_probability)[0] for row in logits.softmax(1).numpy()]
    )
    truth = np.array([example.label for example in examples])
    jammed = truth != "benign"
    return {
        "found": f"{np.sum(said[jammed] != 'benign')}/{jammed.sum()}",
        "named": f"{np.sum(said[jammed] == truth[jammed])}/{jammed.sum()}",
        "false alarms": f"{np.sum(said[~jammed] != 'benign')}/{np.sum(~jammed)}",
    }


def datasets(args):
    return (
        simulated(args.folder, args.windows, 21),
        simulated(args.folder, args.test, 22),
        srsran(args.folder),
    )


def measure(name, seed, args, checkpoint):
    data, test, cell = datasets(args)
    arch = "compact" if name == "compact" else "fedjam"
    spec = new_spec(data, arch, image_size=args.image_size)
    inputs, tests = (prepare(d, spec, d.paths[0].with_suffix(f".{arch}")).data for d in (data, test))
    network = build(name, spec, seed).to(args.device)
    # Each family keeps its own rate and batches. The baselines, as in the paper, never lose a modality.
    schedule = replace(default_schedule(spec, len(data), seed=seed), epochs=args.epochs)
    schedule = replace(schedule, modality_dropout=0) if name in BASELINES else schedule
    fit(network, inputs, data.usable, schedule, checkpoint=checkpoint, quiet=True)
    confusion = assess(network, spec, tests, test.usable)
    return {
        "accuracy": confusion.accuracy,
        "false_alarm_rate": confusion.false_alarm_rate,
        "parameters": sum(weight.numel() for weight in network.parameters()),
        "srsran": on_srsran(network, spec, cell),
    }


def accuracies(names, args):
    datasets(args)
    print(
        f"{args.windows} windows, {args.epochs} epochs, {args.image_size} pixels; tested on {args.test} others"
    )
    jobs = {}
    for name, seed in itertools.product(names, args.seeds):
        stem = args.folder / f"{name}-{args.windows}-{args.test}-{args.image_size}-{args.epochs}-{seed}"
        jobs[stem.with_suffix(".json")] = partial(measure, name, seed, args, stem.with_suffix(".pt"))
    results = kept_results(jobs, args.jobs)
    for name in names:
        runs = list(itertools.islice(results, len(args.seeds)))
        accuracy = [run["accuracy"] for run in runs]
        print(
            f"{name:<17}{runs[0]['parameters'] / 1e6:5.2f} M. Simulated: accuracy {np.mean(accuracy):.2%} "
            f"({min(accuracy):.2%} to {max(accuracy):.2%}), "
            f"false alarms {np.mean([run['false_alarm_rate'] for run in runs]):.2%}. srsRAN, by seed:",
            "; ".join(f"{key} {' '.join(run['srsran'][key] for run in runs)}" for key in runs[0]["srsran"]),
            flush=True,
        )


def cost(arch, data, folder, count):
    spec, window = new_spec(data, arch), data[1].window
    network, inputs = build_network(spec), prepare(data, spec, folder / f"full-{arch}").data
    file = to_onnx(network, spec, next(inputs.batches(np.arange(2), 2))[0])
    model, one = Model(file, arch, "cpu"), {k: v[None] for k, v in model_input(window, spec).items()}
    schedule, starts_s = replace(default_schedule(spec, 1024), epochs=1), []

    def loss(*batch):
        starts_s.append(time.process_time())
        return cross_entropy(*batch)

    fit(network, inputs, np.resize(data.usable, count * schedule.batch_size), schedule, loss, quiet=True)
    return {
        "file, kB": len(file) / 1e3,
        "inference, ms": 1e3 * min(cpu_s(lambda: model.probabilities(one), 20) for _ in range(5)),
        "making the input, ms": 1e3 * min(cpu_s(lambda: model_input(window, spec), 20) for _ in range(5)),
        "training, ms a window": 1e3 * np.median(np.diff(starts_s)) / schedule.batch_size,
    }


def costs(data, folder):
    """At the full input size, on one core."""
    figures = {arch: cost(arch, data, folder, steps) for arch, steps in (("compact", 30), ("fedjam", 5))}
    print(f"\n{'at 224 pixels':<24}{'compact':>9}{'fedjam':>9}{'ratio':>7}")
    for name, ours in figures["compact"].items():
        print(f"{name:<24}{ours:9.2f}{figures['fedjam'][name]:9.2f}{figures['fedjam'][name] / ours:7.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    usual = ["compact", "fedjam", "costs", "SpectroNet", "SpectroKPI-Fuser"]
    parser.add_argument(
        "parts", nargs="*", default=usual, help=f"compact, fedjam, costs, {', '.join(BASELINES)}"
    )
    defaults = {"windows": 12000, "test": 3000, "image-size": 224, "epochs": 10, "device": "cpu", "jobs": 1}
    for name, value in defaults.items():
        parser.add_argument(f"--{name}", type=type(value), default=value)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--folder", type=Path, help="keeps the datasets, checkpoints and results")
    args = parser.parse_args()
    print(__doc__)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        args.folder = args.folder or Path(scratch)
        args.folder.mkdir(parents=True, exist_ok=True)
        if networks := [part for part in args.parts if part != "costs"]:
            accuracies(networks, args)
        if "costs" in args.parts:
            costs(simulated(args.folder, 36, 23), args.folder)
