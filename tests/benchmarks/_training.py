"""What the training benchmarks share: commands with their cost, datasets, and long runs side by side."""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from gnuradio.phyguard.recordings.datasets.reader import Dataset
from support import PHYGUARD


def phyguard(*argv):
    """Run a command on one thread. Return its result, and its CPU and wall seconds."""
    command = [*PHYGUARD, *map(str, argv), "--json"]
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    began_s = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        out = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"phyguard {' '.join(command[3:])} failed")
    return SimpleNamespace(
        result=json.loads(out),
        cpu_s=usage.ru_utime + usage.ru_stime,
        wall_s=time.monotonic() - began_s,
    )


def simulate(path, windows, seed, preset):
    return phyguard(
        "dataset", "simulate", "--windows", windows, "--seed", seed, "--preset", preset, "-o", path
    )


def simulated(folder, windows, seed):
    """A dataset of the preset ``paper``, which is made only once in a folder."""
    if not (path := folder / f"paper-{windows}-{seed}").exists():
        simulate(path, windows, seed, "paper")
    return Dataset(path)


def kept_results(jobs, at_once):
    """Yield each job's result, in order. ``jobs`` maps a JSON file to the call that fills it, if it is missing."""
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(at_once, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(_kept_result, jobs, jobs.values())


def _kept_result(path, job):
    if not path.exists():
        path.write_text(json.dumps(job()))
    return json.loads(path.read_text())
