"""Runs a program on one thread for arithmetic, and says what it cost."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from gnuradio import phyguard

_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "QT_QPA_PLATFORM": "offscreen",
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
}
# Linux starts a child's peak memory at its parent's, so a bare interpreter stands between.
_LAUNCHER = """
import os, sys, time
began_s = time.monotonic()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    print(time.monotonic() - began_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, file=file)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    """CPU time is that of all threads and child processes, and memory the peak of the largest process."""

    wall_s: float
    cpu_s: float
    megabytes: float


class Failed(Exception):
    pass


def measure(argv, folder, longest_s=300):
    """Run in ``folder``, where the output is left in the files ``out`` and ``log``."""
    command = ["timeout", "-k", 10, longest_s, *argv]
    launch = [sys.executable, "-S", "-c", _LAUNCHER, "cost", *map(str, command)]
    with (folder / "out").open("w") as out, (folder / "log").open("w") as log:
        done = subprocess.run(
            launch,
            cwd=folder,
            env=os.environ | _ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=log,
        )
    if done.returncode:
        raise Failed(f"{' '.join(map(str, argv))} failed:\n{(folder / 'log').read_text()[-1500:]}")
    return Cost(*map(float, (folder / "cost").read_text().split()))


def measure_afresh(make_argv, folder):
    """Run in an empty folder. A run in which numba compiled, as it does once on a machine, is repeated."""
    package = Path(phyguard.__file__).parent
    for _ in range(2):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        argv, began_s = make_argv(), time.time()
        cost = measure(argv, folder)
        if all(cache.stat().st_mtime < began_s for cache in package.rglob("*.nbi")):
            break
    return cost


def table_line(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def table_head(*cells):
    table_line(*cells)
    print("|---" * len(cells) + "|")
