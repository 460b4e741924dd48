"""The FedJam paper's Tables II and III on simulated windows, and a comparison of the strategies.

As in the paper, every client trains one epoch a round, the accuracy is that on a test set at the server, and each
cell is the mean of three seeds.
"""

import argparse
import itertools
import statistics
import tempfile
from functools import partial
from pathlib import Path

from _training import kept_results, simulated
from gnuradio.phyguard.fleet.app.rounds import Coordinator, network_of
from gnuradio.phyguard.fleet.learning.partition import Partition
from gnuradio.phyguard.fleet.runtime.in_process import InProcessNodes
from gnuradio.phyguard.fleet.settings import STRATEGIES, Plan, WaitLimits
from gnuradio.phyguard.fleet.storage.runs import Run
from gnuradio.phyguard.training.assess import assess
from gnuradio.phyguard.training.prepare import prepare

CLIENTS = 10, 25, 50
PAPER = {0: (99.2, 96.7, 92.6), 2: (96.4, 91.3, 86.6), 3: (99.0, 96.2, 90.6)}
"""By classes a client, where 0 is IID: the accuracy with 10, 25 and 50 clients."""


def datasets(args):
    return simulated(args.folder, args.windows, 11), simulated(args.folder, 2000, 12)


def federate(args, classes, clients, strategy, seed):
    """Return the accuracy in percent after the third round and after the last."""
    train, test = datasets(args)
    plan = Plan(args.rounds, strategy, from_scratch=True, epochs=1, seed=seed)
    with tempfile.TemporaryDirectory() as folder:
        run, accuracies = Run.open(Path(folder), plan, None), []

        def measure(record):
            if record["round"] in (3, plan.rounds):
                network, spec = network_of(run)
                prepared = prepare(test, spec, test.paths[0].with_suffix(".cache"))
                accuracies.append(100 * assess(network, spec, prepared.data, test.usable).accuracy)

        nodes = InProcessNodes(
            train.paths, Partition(clients, classes, seed), train.paths[0].with_suffix(".cache")
        )
        Coordinator(run, nodes, WaitLimits(quorum=clients)).train(measure)
    return accuracies[0], accuracies[-1]


def cells(args):
    """Yield the classes a client, the clients and the strategy of each figure."""
    for part in args.parts:
        if part == "strategies":
            yield from ((2, 10, strategy) for strategy in STRATEGIES if strategy != "fedavg")
        else:
            yield from ((0 if part == "iid" else int(part), clients, "fedavg") for clients in args.clients)


def main(args):
    train, test = datasets(args)
    print(
        f"simulated, preset paper: {len(train)} windows, {args.rounds} rounds, tested on {len(test)} others"
    )
    jobs = {}
    for cell, seed in itertools.product(cells(args), args.seeds):
        name = "-".join(map(str, ["fleet", args.windows, args.rounds, *cell, seed]))
        jobs[args.folder / f"{name}.json"] = partial(federate, args, *cell, seed)
    results = kept_results(jobs, args.jobs)
    for classes, clients, strategy in cells(args):
        early, last = zip(*itertools.islice(results, len(args.seeds)), strict=True)
        mean, paper = statistics.mean(last), PAPER[classes][CLIENTS.index(clients)]
        print(
            f"{f'{classes} classes' if classes else 'IID':9} {clients} clients, {strategy}: {mean:.2f}% "
            f"(paper {paper}: {'met' if mean >= paper else 'MISSED'}); "
            f"seeds {' '.join(f'{value:.2f}' for value in last)}; after 3 rounds {statistics.mean(early):.1f}%",
            flush=True,
        )


if __name__ == "__main__":
    parts = ["iid", "3", "2", "strategies"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--clients", nargs="+", type=int, choices=CLIENTS, default=CLIENTS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--windows", type=int, default=12000)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, on one core each")
    parser.add_argument("--folder", type=Path, help="keeps the datasets and finished runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.folder = arguments.folder or Path(scratch)
        arguments.folder.mkdir(parents=True, exist_ok=True)
        main(arguments)
