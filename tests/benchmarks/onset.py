"""How soon a jammer is flagged, and whether a very fast sweep is (semi-synthetic; no profile, no KPIs).

Targets: at a 50 ms hop, a jammer 10 dB above the background is flagged within 200 ms of its start; a full-band
9 µs sweep is found, also when it clips an 8-bit receiver.
"""

import numpy as np
from _jamming import options, share
from air import KINDS, RECORDINGS, Added, RealBackground, at_level, chirp, jammer, windows
from gnuradio.phyguard.jamming.judge import judge
from gnuradio.phyguard.simulate.receiver import digitise


def main(args):
    delays_s, sweeps = [], {False: [], True: []}
    for number, name in enumerate(RECORDINGS[:6]):
        air, rng = RealBackground(name), np.random.default_rng([args.seed, number])
        for kind in KINDS * args.trials:
            samples, first = air.looped(rng, 0.85), round(rng.uniform(0.5, 0.55) * air.rate)
            samples[first:] += at_level(jammer(rng, kind, len(samples) - first, air.rate), air.power, 10)
            verdicts = (judge(window, args.model) for window in windows(samples, air.rate, hop_s=0.05))
            ends_s = (verdict["end"] - first / air.rate for verdict in verdicts if verdict["jammed"])
            delays_s.append(next((end_s for end_s in ends_s if end_s > 0), np.inf))
        for clipped in (False, True) * 2 * args.trials:
            samples, level_db = air.looped(rng), rng.uniform(10, 30) if clipped else rng.uniform(3, 15)
            sweep = Added(chirp(len(samples), 0, 1, round(9e-6 * air.rate)), 0, 1)
            samples += at_level(sweep, air.power, level_db)
            if clipped:  # the sweep's amplitude is 1.2 to 4 times full scale
                samples = digitise(samples * np.float32(rng.uniform(1.2, 4) / np.abs(samples).mean()), 8)
            sweeps[clipped].append(judge(windows(samples, air.rate)[0], args.model)["label"])
    delays_ms = 1e3 * np.array(delays_s)
    print(f"flagged within 200 ms: {share(delays_ms <= 200)}")
    print(
        f"to the end of the first jammed window: median {np.median(delays_ms):.0f} ms, worst {delays_ms.max():.0f} ms"
    )
    for clipped, labels in sweeps.items():
        found, named = (
            share(label != "benign" for label in labels),
            share(label == "sweep" for label in labels),
        )
        print(f"9 µs sweep{', clipping 8 bits' * clipped}: found {found}, named {named}")


if __name__ == "__main__":
    print(__doc__)
    main(options(__doc__, trials=3))
