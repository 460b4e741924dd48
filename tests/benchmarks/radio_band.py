"""Whether `monitor` finds a tone where it is, through the real gr-uhd on the stand-in, which is not a radio.

Simulated: one tone at a time, 10 dB above the band's noise, beside a DC line. Targets: each tone in the band is
reported at its frequency, and none outside is reported. It takes about five minutes.
"""

import argparse
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from standin import StandIn, module
from standin.tones import ToneTrial
from standin.worker import Worker

OUTSIDE = (-1.2, -0.9, -0.7, -0.6, -0.52, 0.52, 0.6, 0.7, 0.9, 1.2)
NEAR = 1 / 256


def measure(standin, rate_hz, inside):
    trial, errors, missed = ToneTrial(standin, rate_hz), [], []
    for place in inside:
        found = trial.reported(place)
        if len(found) == 1 and abs(found[0] - place) <= NEAR:
            errors.append(abs(found[0] - place) * rate_hz)
        else:
            missed.append(place)
        trial.reported()
    ghosts = [place for place in OUTSIDE if trial.reported(place)]
    trial.job.stop()
    print(
        f"{rate_hz / 1e6:g} MS/s: {len(errors)} of {len(inside)} inside found, within "
        f"{max(errors, default=0) / 1e3:.0f} kHz; missed at {missed} of the rate; "
        f"{len(ghosts)} of {len(OUTSIDE)} outside reported",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rates", type=float, nargs="+", default=[10e6, 20e6, 30.72e6, 56e6])
    args = parser.parse_args()
    if reason := module.why_not():
        sys.exit(f"the stand-in cannot run: {reason}")
    places = [-0.49, *(np.arange(-9, 10) / 20).tolist(), 0.49]
    with tempfile.TemporaryDirectory() as folder, closing(Worker(module.launcher(folder))) as worker:
        for rate_hz in args.rates:
            measure(StandIn(worker, folder), rate_hz, places)
