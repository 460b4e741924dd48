"""The compact network, the paper's, and its six baselines, on the same simulated data and in the same loop.

The data is simulated (--preset paper), so this does not reproduce the paper's over-the-air figures.
Targets: compact is within half a point of fedjam, and 10 times smaller, faster to infer and faster to train.
The defaults suit two cores. Full size: --windows 28800 --test 7200 --image-size 224 --epochs 10 --device cuda
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from _training import simulate
from baselines import BASELINES
from gnuradio.phyguard.jamming.inputs.model_input import model_input
from gnuradio.phyguard.models.model import Model
from gnuradio.phyguard.recordings.datasets.reader import Dataset
from gnuradio.phyguard.training.assess import assess
from gnuradio.phyguard.training.describe import new_spec
from gnuradio.phyguard.training.export import to_onnx
from gnuradio.phyguard.training.loop import cross_entropy, fit
from gnuradio.phyguard.training.networks import build_network
from gnuradio.phyguard.training.prepare import prepare
from gnuradio.phyguard.training.run import default_schedule


def build(name, spec):
    """Return the network, and what it starts from."""
    torch.manual_seed(0)
    if name in ("compact", "fedjam"):
        network = build_network(spec)
        if name == "fedjam":
            network.load_pretrained()
    else:
        try:
            network = BASELINES[name](spec, True)
        except Exception as error:
            return BASELINES[name](spec, False), f"random weights, as the hub gave {type(error).__name__}"
    return network, "random weights" if name in ("compact", "JamShield", "1D-CNN") else "ImageNet weights"


def cpu_s(work, repeats=1):
    began_s = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - began_s) / repeats


def accuracies(args, data, test, folder):
    print(
        f"{args.windows} windows, tested on {args.test} of another seed; images of {args.image_size} pixels"
    )
    for name in args.networks:
        arch = "compact" if name == "compact" else "fedjam"
        spec = new_spec(data, arch, image_size=args.image_size)
        inputs, tests = (prepare(d, spec, folder / f"{arch}{k}").data for k, d in enumerate((data, test)))
        network, start = build(name, spec)
        # Each family keeps its own rate and batches. The baselines, as in the paper, never lose a modality.
        schedule = replace(default_schedule(spec, len(data)), epochs=args.epochs)
        schedule = replace(schedule, modality_dropout=0) if name in BASELINES else schedule
        began_s = time.process_time()
        fit(network.to(args.device), inputs, data.usable, schedule, quiet=True)
        spent_s = time.process_time() - began_s
        accuracy = assess(network, spec, tests, test.usable).accuracy
        size = sum(weight.numel() for weight in network.parameters()) / 1e6
        print(f"{name:<17}{accuracy:7.1%}{size:7.2f} M{spent_s:7.1f} s of CPU   from {start}", flush=True)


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
    parser.add_argument("networks", nargs="*", default=["compact", "fedjam", *BASELINES])
    for name, value in {"windows": 432, "test": 432, "image-size": 64, "epochs": 6, "device": "cpu"}.items():
        parser.add_argument(f"--{name}", type=type(value), default=value)
    args = parser.parse_args()
    print(__doc__)
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part, count, seed in (("data", args.windows, 21), ("test", args.test, 22), ("few", 36, 23)):
            simulate(folder / part, count, seed, "paper")
        accuracies(args, Dataset(folder / "data"), Dataset(folder / "test"), folder)
        costs(Dataset(folder / "few"), folder)
