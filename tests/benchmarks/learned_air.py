"""Jammers that appear after 2 s of clean air, at default settings (semi-synthetic: real recordings, looped).

Targets: 98% of jammers of every kind at 5-15 dB found, and 95% of the paper's kinds at -6 to 0 dB, with no false alarm.
Each trial is the first window of its jammer.
"""

from collections import defaultdict

import numpy as np
from _jamming import distinct, options, share
from air import KINDS, RECORDINGS, RealBackground, at_level, jammer, windows
from gnuradio.phyguard.jamming.detector import Detector
from jammers import EVERY_KIND, draw
from watching import watch

BACKGROUNDS = (*((name, False) for name in RECORDINGS), ("wifi_11n", True))
WEAK = "the paper's kinds, -6 to 0 dB"


def trials(rng, air, gaps, count, model):
    """Yield the row of the table, the true label and level, and the verdict."""
    clean = watch((air.background(rng, gaps=gaps)[0] for _ in range(4)), air.rate, model)
    yield from (("clean", "benign", None, verdict) for verdict in clean.verdicts)
    for kind in ("clean", "clean", *EVERY_KIND, *KINDS, *KINDS) * count:
        (samples, power), label, level_db = air.background(rng, gaps=gaps), "benign", None
        if kind in KINDS:
            label, added, level_db = kind, jammer(rng, kind, len(samples), air.rate), rng.uniform(-6, 0)
        elif kind != "clean":
            (label, added), level_db = draw(rng, kind, samples, air.rate), rng.uniform(5, 15)
        if level_db is not None:
            samples += at_level(added, power, level_db)
        (window,) = windows(samples, air.rate)
        verdict = Detector(model, clean.detector.profile_for(window)).judge(window)
        yield WEAK if kind in KINDS else kind, label, level_db, verdict


def main(args):
    rows = defaultdict(list)
    for number, (name, gaps) in enumerate(BACKGROUNDS):
        rng = np.random.default_rng([args.seed, number])
        for kind, label, level_db, verdict in trials(
            rng, RealBackground(name), gaps, args.trials, args.model
        ):
            rows[kind].append((label, verdict))
            if verdict["jammed"] == (label == "benign"):
                print(
                    f"wrong on {name}: {kind}, {label} at {level_db or 0:.0f} dB is {verdict['label']}",
                    flush=True,
                )
    everything, clean = [trial for row in rows.values() for trial in row], rows.pop("clean")
    rows["every kind, 5 to 15 dB"] = [trial for kind in EVERY_KIND for trial in rows[kind]]
    print(f"\nfalse alarms: {share(verdict['jammed'] for _, verdict in clean)}\n{'':32}{'found':20}named")
    for kind, row in rows.items():
        print(
            f"{kind:32}{share(v['jammed'] for _, v in row):20}{share(v['label'] == label for label, v in row)}"
        )
    claimed, jammed = np.array([(verdict["p_jammed"], label != "benign") for label, verdict in everything]).T
    print("\np_jammed      its mean   truly jammed")
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1.01)):
        if (inside := (low <= claimed) & (claimed < high)).any():
            print(f"{low:.1f} to {high:.1f}    {claimed[inside].mean():.3f}      {share(jammed[inside] > 0)}")


if __name__ == "__main__":
    print(__doc__, distinct(RECORDINGS))
    main(options(__doc__, trials=6))
