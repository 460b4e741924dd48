"""A day of clean air with drifting load and gain (simulated rows and KPIs). Target: at most one event.

The day is shared among one random site for each kind of traffic. The detector starts with nothing. The
load wanders from a tenth of the usual to saturation, and the receiver's gain by 1.5 dB either way.
"""

import numpy as np
from _jamming import options
from gnuradio.phyguard.core.events import EventTracker
from gnuradio.phyguard.jamming.detector import Detector
from gnuradio.phyguard.simulate.examples import with_kpis
from gnuradio.phyguard.simulate.link import Link, Trouble
from gnuradio.phyguard.simulate.site import CHANNELS, draw_site


def verdicts(rng, channel, seconds, model):
    site = draw_site(rng, channel, 20e6, 1024, 0.25)
    detector = Detector(model)
    link, trouble = Link(rng, channel == "wifi"), Trouble()
    for start_s in np.arange(0, seconds, 0.5):
        turn = 2 * np.pi * start_s / seconds
        load = min(1.0, site.load * (10 if np.sin(3 * turn) < 0 else 1.2 / site.load) ** np.sin(3 * turn))
        trouble = Trouble.draw(rng) if start_s % 60 == 0 else trouble
        window = with_kpis(rng, site.window(rng, load, start_s), link, load, trouble, None)
        window.power *= np.float32(10 ** (0.15 * np.sin(2 * turn)))
        yield detector.judge(window)


def main(args):
    total = 0
    for number, channel in enumerate(CHANNELS):
        rng, tracker = np.random.default_rng([args.seed, number]), EventTracker()
        count = alarms = events = 0
        for verdict in verdicts(rng, channel, 3600 * args.hours / len(CHANNELS), args.model):
            count, alarms = count + 1, alarms + verdict["jammed"]
            events += sum(event["event"] == "start" for event in tracker.update(verdict))
        print(f"{channel:<11} {count} windows, {alarms} jammed verdicts, {events} events", flush=True)
        total += events
    print(f"{total} events in {args.hours:g} hours")


if __name__ == "__main__":
    print(__doc__)
    main(options(__doc__, hours=24.0))
