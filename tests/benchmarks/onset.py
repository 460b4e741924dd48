"""How soon a jammer raises its event, and whether a creeping one and a very fast sweep are found (semi-synthetic).

Targets, at default settings: a continuous jammer 10 dB above the background raises its event within 200 ms; one that
rises by 1 dB a minute is found by the time it is 10 dB up; a full-band 9 µs sweep is found from the first sample, also
when it clips an 8-bit receiver.
"""

from dataclasses import replace

import numpy as np
from _jamming import distinct, options, share
from air import RECORDINGS, Added, RealBackground, at_level, chirp, windows
from gnuradio.phyguard.jamming.detector import Detector
from gnuradio.phyguard.jamming.judge import judge
from gnuradio.phyguard.simulate.receiver import digitise
from jammers import draw
from watching import watch

CONTINUOUS = ("one carrier", "several carriers", "band of noise", "full-band noise", "sweep in the band")


def delay_s(rng, air, kind, model):
    samples, first = air.looped(rng, 1.5), round(rng.uniform(1, 1.25) * air.rate)
    samples[first:] += at_level(draw(rng, kind, samples[first:], air.rate)[1], air.power, 10)
    starts = watch([samples], air.rate, model).starts
    return starts[0]["raised"] - first / air.rate if starts else np.inf


def creep_found_at_db(rng, air, kind, model):
    """From -20 dB up. To save time, each half minute is one window, shown 60 times."""
    detector, added = Detector(model), draw(rng, kind, air.looped(rng), air.rate)[1]
    for step, level_db in enumerate(np.r_[-np.inf, -20:20:0.5]):
        (window,) = windows(air.looped(rng) + at_level(added, air.power, level_db), air.rate)
        if any(detector.judge(replace(window, start_s=30 * step + k / 2))["jammed"] for k in range(60)):
            return level_db
    return np.inf


def main(args):
    delays_s, creeps_db, sweeps = [], [], {False: [], True: []}
    for number, name in enumerate(RECORDINGS):
        air, rng = RealBackground(name), np.random.default_rng([args.seed, number])
        delays_s += [delay_s(rng, air, kind, args.model) for kind in CONTINUOUS * args.trials]
        creeping = ("one carrier", "band of noise", "full-band noise")
        for kind in creeping if air.rate < 5e6 else creeping[number % 3 :][:1]:
            creeps_db.append(creep_found_at_db(rng, air, kind, args.model))
            print(f"creeping {kind} on {name}: found at {creeps_db[-1]:g} dB", flush=True)
        for clipped in (False, True) * 2 * args.trials:
            samples, level_db = air.looped(rng), rng.uniform(10, 30) if clipped else rng.uniform(3, 15)
            sweep = Added(chirp(len(samples), 0, 1, round(9e-6 * air.rate)), 0, 1)
            samples += at_level(sweep, air.power, level_db)
            if clipped:  # the sweep's amplitude is 1.2 to 4 times full scale
                samples = digitise(samples * np.float32(rng.uniform(1.2, 4) / np.abs(samples).mean()), 8)
            sweeps[clipped].append(judge(windows(samples, air.rate)[0], args.model)["label"])
    delays_ms = 1e3 * np.array(delays_s)
    print(f"event raised within 200 ms: {share((delays_ms > 0) & (delays_ms <= 200))}")
    print(f"median {np.median(delays_ms):.0f} ms, worst {delays_ms.max():.0f} ms")
    print(f"creeping jammers found by 10 dB: {share(-np.inf < level_db <= 10 for level_db in creeps_db)}")
    for clipped, labels in sweeps.items():
        found, named = (
            share(label != "benign" for label in labels),
            share(label == "sweep" for label in labels),
        )
        print(f"9 µs sweep{', clipping 8 bits' * clipped}: found {found}, named {named}")


if __name__ == "__main__":
    print(__doc__, distinct(RECORDINGS))
    main(options(__doc__, trials=2))
