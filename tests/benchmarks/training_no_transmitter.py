"""Training with no transmitter on the first half of a real recording, tested on the second half.

Semi-synthetic: the halves are looped. The test's jammers are added in IQ, 3 to 15 dB above the background, by
code that shares nothing with the simulator. There is no site profile.
Targets: at most 1% false alarms, and 95% of added jammers found.
"""

import tempfile
from pathlib import Path

import numpy as np
from _jamming import options, share
from _training import phyguard
from air import KINDS, RealBackground, at_level, jammer, windows
from gnuradio.phyguard.jamming.judge import judge
from gnuradio.phyguard.models.model import Model
from gnuradio.phyguard.recordings.datasets.example import Example
from gnuradio.phyguard.recordings.datasets.writer import DatasetWriter


def record(air, path, rng, count=20):
    with DatasetWriter(path) as writer:
        for number in range(count):
            (window,) = windows(air.looped(rng), air.rate)
            window.start_s = number / 2
            writer.add(Example(window, "benign"))


def trials(air, rng, count):
    for number in range(count):
        samples, kind = air.looped(rng), KINDS[number % len(KINDS)]
        yield "benign", windows(samples, air.rate)[0]
        samples += at_level(jammer(rng, kind, len(samples), air.rate), air.power, rng.uniform(3, 15))
        yield kind, windows(samples, air.rate)[0]


if __name__ == "__main__":
    args = options(__doc__, trials=100, train_half=0, recordings="lte_beside_carriers,nbiot_uplink")
    print(__doc__)
    for name in args.recordings.split(","):
        rng = np.random.default_rng(args.seed)
        with tempfile.TemporaryDirectory() as folder:
            site, path = Path(folder, "site"), Path(folder, "model.onnx")
            record(RealBackground(name, args.train_half), site, rng)
            run = phyguard("train", site, "--no-transmitter", "--from", args.model.source, "-o", path)
            models = {"before": args.model, "after": Model.load(path)}
        verdicts = [
            (kind, {title: judge(window, model)["label"] for title, model in models.items()})
            for kind, window in trials(RealBackground(name, 1 - args.train_half), rng, args.trials)
        ]
        print(f"{name}: trained in {run.cpu_s:.0f} s of CPU")
        for title in models:
            alarms = share(said[title] != "benign" for kind, said in verdicts if kind == "benign")
            jammed = [(kind, said[title]) for kind, said in verdicts if kind != "benign"]
            found, named = share(said != "benign" for _, said in jammed), share(a == b for a, b in jammed)
            print(f"  {title:<7} false alarms {alarms}  found {found}  named {named}", flush=True)
