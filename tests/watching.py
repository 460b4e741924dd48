"""Runs samples through the plain classes, wired as the flowgraph wires the blocks."""

from dataclasses import dataclass, field

from gnuradio.phyguard.core.events import EventTracker
from gnuradio.phyguard.jamming.detector import Detector
from gnuradio.phyguard.jamming.rows import default_fft_size
from gnuradio.phyguard.jamming.synchronizer import Synchronizer
from gnuradio.phyguard.jamming.waterfall import Waterfall


@dataclass
class Watched:
    detector: Detector
    verdicts: list = field(default_factory=list)
    alerts: list = field(default_factory=list)
    events: list = field(default_factory=list)
    gain_steps: list = field(default_factory=list)

    @property
    def labels(self):
        return [verdict["label"] for verdict in self.verdicts]

    @property
    def starts(self):
        return [event for event in self.events if event["event"] == "start"]


def watch(parts, rate, model, hop_s=None, **detector):
    """Each part is samples, or a function that is called with the detector at that point."""
    waterfall, synchronizer = Waterfall(rate, default_fft_size(rate)), Synchronizer(hop_s=hop_s, early=True)
    seen, tracker = Watched(Detector(model, **detector)), EventTracker()
    for part in parts:
        if callable(part):
            part(seen.detector)
            continue
        for at in range(0, len(part), 1 << 20):
            for window in synchronizer.push(waterfall.push(part[at : at + (1 << 20)])):
                if not window.early:
                    seen.verdicts.append(seen.detector.judge(window))
                    seen.events += tracker.update(seen.verdicts[-1])
                    seen.gain_steps += filter(None, [seen.detector.gain_step])
                elif alert := seen.detector.alert(window):
                    seen.alerts.append(alert)
                    seen.events += tracker.alert(alert)
    seen.detector.close()
    return seen
