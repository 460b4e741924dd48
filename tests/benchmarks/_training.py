"""What the training benchmarks share: commands run as users run them, with their cost."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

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
