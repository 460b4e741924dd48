"""The default spoof detector on real Wi-Fi cards, split by run, beside a plain comparison of amplitudes.

A forged packet is another sender's real one, at the time and the power of the true packet that it replaces.
"""

import argparse
import logging
import sys
from functools import cache, partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import numpy as np
from csi_attacks import AFTER, ATTACK_LENGTH, FORGE_EVERY, LastFive, attacks, forged
from csi_scenes import alarms, atheros_streams, open_real
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.core.events import EventTracker
from gnuradio.phyguard.csi.detector import Detector
from gnuradio.phyguard.csi.training import train
from support import SHARED_DATA

CHIPS, UNSEEN_CHIPS = ("c3", "esp32", "s3"), ("c5",)
EVENINGS = ("2020-01-02T21-09-35", "2020-01-02T21-34-18")
BASELINE_MARGINS = (1, 1.5, 2.5)
COLUMNS = ("clean", "single", "flagged", "during", "after", "mingled", "mingled_true", "after_mingled")

real = cache(partial(open_real, SHARED_DATA))


def robot(places):
    """The first run at a place trains. The spoofer is the robot at the next place, in another run."""
    for place in places:
        other = f"robot/place{place % 4 + 1}_run"
        tests = [
            (real(f"robot/place{place}_run{run}.dat"), real(f"{other}{run - 1}.dat")) for run in (2, 3, 4)
        ]
        yield real(f"robot/place{place}_run1.dat"), tests


def esp32(chips):
    """The spoofer is each other chip's recording with people."""
    for chip in chips:
        others = [real(f"esp32/{other}_people.npz") for other in (*CHIPS, *UNSEEN_CHIPS) if other != chip]
        yield real(f"esp32/{chip}_quiet.npz"), [(real(f"esp32/{chip}_people.npz"), other) for other in others]


def atheros(names):
    """The spoofer is the access point's second stream."""
    for evening in EVENINGS:
        yield atheros_streams(SHARED_DATA, evening)[0], [atheros_streams(SHARED_DATA, name) for name in names]


def rates(cases, make_judge, count):
    found, rng = [], np.random.default_rng(0)
    for training, tests in cases:
        judge = make_judge(training)
        for true, other in tests:
            starts = rng.integers(40, len(true) - ATTACK_LENGTH - AFTER, count)
            found.append(attacks(judge, true, other, starts) | {"clean": judge(true)})
    return {name: np.concatenate([one[name] for one in found]).mean() for name in found[0]}


def errors(found):
    """False alarms and missed single packets, weighted alike."""
    return found["clean"] + 1 - found["single"]


def compare(title, cases, count):
    """The baseline gets whichever limit proves best on the test data."""
    ours = rates(cases, lambda training: partial(alarms, Detector(train([training]))), count)
    margin = min(BASELINE_MARGINS, key=lambda m: errors(rates(cases, partial(LastFive, margin=m), 1)))
    plain = rates(cases, partial(LastFive, margin=margin), count)
    print(f"{title}: {count * sum(len(tests) for _, tests in cases)} attacks of each kind")
    for name, found in (("default", ours), ("last five", plain)):
        print(
            f"  {name:10}" + "".join(f"{found[key]:14.1%}" for key in COLUMNS) + f"{errors(found):10.1%}",
            flush=True,
        )


def events(cases):
    """Print how many recordings raise an event: as they are, and with every 20th packet forged."""
    raised = []
    for training, tests in cases:
        detector = Detector(train([training]))
        for true, other in {id(true): (true, other) for true, other in tests}.values():
            rarely = forged(true, other, np.arange(40, len(true), FORGE_EVERY))
            raised.append([any(map(EventTracker().update, detector.run(track))) for track in (true, rarely)])
    clean, attacked = np.sum(raised, axis=0)
    print(f"Events, in {len(raised)} recordings: {clean} as recorded, {attacked} with single forged packets")


def sparse_robot():
    for place in range(1, 5):
        try:
            print(
                f"  place {place}: {train([real(f'robot/place{place}_run1.dat')[::8]]).detection_rate:.0%} found"
            )
        except InputError as error:
            print(f"  place {place}: {str(error).partition('. ')[0]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attacks", type=int, default=4, help="of each kind, on each pair of recordings")
    count = parser.parse_args().attacks
    logging.getLogger("phyguard").setLevel(logging.ERROR)
    print(" " * 12 + "".join(f"{name:>14}" for name in COLUMNS) + f"{'errors':>10}")
    compare("Robot, places 1 and 2", list(robot((1, 2))), count)
    compare("Robot, places 3 and 4 (unseen in design)", list(robot((3, 4))), count)
    compare("ESP32: C3, ESP32 and S3", list(esp32(CHIPS)), count // 2)
    compare("ESP32: C5 (unseen in design)", list(esp32(UNSEEN_CHIPS)), count // 2)
    compare("Atheros, 12:39", list(atheros(["2020-01-03T12-39-38"])), count // 2)
    unseen = ["2020-01-03T12-53-25", "2020-01-03T17-46-57"]
    compare("Atheros, 12:53 and 17:46 (unseen in design)", list(atheros(unseen)), count // 2)
    events([*robot(range(1, 5)), *esp32(CHIPS + UNSEEN_CHIPS), *atheros(["2020-01-03T12-39-38", *unseen])])
    print("Training on every eighth packet of the robot")
    sparse_robot()


if __name__ == "__main__":
    main()
