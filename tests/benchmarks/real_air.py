"""Real air with no site profile and no KPIs (semi-synthetic: real recordings, looped, with jammers added).

Targets: at most 1% false alarms; 3-15 dB above the background, 98% found and 95% named; gain changes nothing.
"""

import numpy as np
from _jamming import distinct, options, share
from air import KINDS, RECORDINGS, RealBackground, at_level, jammer, windows
from gnuradio.phyguard.jamming.judge import judge


def trials(seed, count):
    """Yield the recording's name, the true label, the window, and now and then that window at another gain."""
    for number, name in enumerate(RECORDINGS[:6]):
        air = RealBackground(name)
        rng = np.random.default_rng([seed, number])
        for trial in range(count):
            for kind in ("benign", *KINDS):
                samples, power = air.background(rng, gaps=name == "wifi_11n" and trial % 2)
                if kind != "benign":
                    samples += at_level(jammer(rng, kind, len(samples), air.rate), power, rng.uniform(3, 15))
                fft_size = (None, 256, None, 512, None, 1024, None)[trial % 7]
                gain = np.float32(10 ** rng.uniform(-3, 3))
                louder = None if trial % 4 else windows(samples * gain, air.rate, fft_size)[0]
                yield name, kind, windows(samples, air.rate, fft_size)[0], louder


def report(model, cases):
    results, steady = [], []
    for name, kind, window, louder in cases:
        label = judge(window, model)["label"]
        results.append((name, kind, label))
        if louder:
            steady.append(judge(louder, model)["label"] == label)
    for title, column, keys in (("recording", 0, RECORDINGS[:6]), ("jammer", 1, KINDS), ("", None, ["all"])):
        print(f"\n{title:<16}{'false alarms':<20}{'found':<20}named")
        for key in keys:
            chosen = [row for row in results if column is None or row[column] == key]
            clean = [label != "benign" for _, kind, label in chosen if kind == "benign"]
            jammed = [(kind, label) for _, kind, label in chosen if kind != "benign"]
            found, named = share(label != "benign" for _, label in jammed), share(a == b for a, b in jammed)
            print(f"{key:<16}{share(clean) if clean else '':<20}{found:<20}{named}")
    print(f"\nsame verdict with the gain changed by up to 60 dB either way: {share(steady)}")


if __name__ == "__main__":
    args = options(__doc__, trials=35)
    print(__doc__, distinct(RECORDINGS[:6]))
    report(args.model, trials(args.seed, args.trials))
