"""How long the report of a day of verdicts takes to make and to render, and how large it is."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from browser import CHROMIUM, chromium
from day_log import write_day
from support import PHYGUARD


def timed(step, work):
    def cpu_s():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start_s, before_s = time.monotonic(), cpu_s()
    work()
    print(
        f"{step}: {time.monotonic() - start_s:.1f} s, {cpu_s() - before_s:.1f} s of CPU (target: under 10 s a day)"
    )


def peak_mb(command):
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sensors", type=int, default=1, help="share the day's verdicts among this many")
parser.add_argument("--keep", type=Path, help="a folder for the log, the page and its picture")
parser.add_argument("--days", type=float, default=1)
args = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    folder = args.keep or Path(scratch)
    logs = [folder / f"sensor-{n}.jsonl" for n in range(args.sensors)]
    for n, log in enumerate(logs):
        with ProcessPoolExecutor(1) as apart:  # or the command would start with this process's peak of memory
            jammers = apart.submit(write_day, log, 24 * args.days / args.sensors, log.stem, n).result()
    schedule, page = folder / "schedule.csv", folder / "day.html"
    schedule.write_text("start,end,label\n" + "".join(f"{on},{off},{kind}\n" for on, off, kind in jammers))
    print(f"Synthetic verdicts with 12 KPIs: {sum(log.stat().st_size for log in logs) / 1e6:.0f} MB")
    command = [*PHYGUARD, "report", *logs, "--schedule", schedule, "-o", page]
    timed("phyguard report", lambda: print(f"peak memory: {peak_mb(command):.0f} MB"))
    print(f"page: {page.stat().st_size / 1e6:.2f} MB (target: under 10 MB)")
    if CHROMIUM:
        picture = (f"--screenshot={folder / 'day.png'}", "--window-size=1280,7000", "--hide-scrollbars")
        timed("Chromium, from its start to a screenshot", lambda: chromium(page, *picture))
