"""CPU and memory of phyguard monitor at 20 MS/s on simulated jamming, plain and with the service's parts."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from gnuradio.phyguard.recordings.iq.sigmf.writer import write_sigmf
from gnuradio.phyguard.simulate.iq import Scene
from gnuradio.phyguard.simulate.jammers import typical_jammer
from support import PHYGUARD

SHORT_S, LONG_S = 3, 13


def write_air(folder):
    """A million jammed samples, to be looped at 20 MS/s."""
    samples = Scene.draw(0, "lte_fdd", 10e6).next([typical_jammer("wideband", 10e6, 10)]).samples
    return write_sigmf(folder / "air", [samples], 20e6, sample_format="cf32")


def measure(*options):
    command = [*PHYGUARD, "monitor", "--json", *map(str, options)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    verdicts = [json.loads(line) for line in process.stdout]
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, verdicts


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    plain = (write_air(folder), "--repeat")
    served = (*plain, "--log", folder / "log", "--metrics", 0, "--zmq", 0)
    for name, options in {
        "plain (target: under 300 MB)": plain,
        "with a log, metrics and ZeroMQ": served,
        "with capture too": (*served, "--capture", folder / "iq"),
    }.items():
        start_cpu_s, *_ = measure(*options, "--duration", SHORT_S)  # the difference leaves the start out
        cpu_s, memory_mb, verdicts = measure(*options, "--duration", LONG_S)
        cores = (cpu_s - start_cpu_s) / (LONG_S - SHORT_S)
        print(
            f"{name}: {cores:.2f} cores, {memory_mb:.0f} MB, {len(verdicts)} verdicts, {verdicts[-1]['shed']} shed"
        )
