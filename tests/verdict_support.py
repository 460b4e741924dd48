"""Verdicts such as the detectors give, for tests of events."""

from gnuradio.phyguard.core.clock import format_utc
from gnuradio.phyguard.core.events import EventTracker

START_UTC_S = 1747906400.0


def jamming_verdicts(jammers, duration_s, hop_s=0.5, blind=(0, 0)):
    """Return 0.5 s windows, each jammed if it touches one of ``jammers``: (start, end, label)."""
    verdicts = []
    for count in range(round((duration_s - 0.5) / hop_s) + 1):
        start = round(count * hop_s, 6)
        label = next(
            (kind for on, off, kind in jammers if on < round(start + 0.5, 6) and off > start), "benign"
        )
        label = "no_data" if blind[0] <= start < blind[1] else label
        jammed = None if label == "no_data" else label != "benign"
        found = {"offset_hz": -2e5, "frequency_hz": None, "bandwidth_hz": 1e5, "excess_db": 9.0 + count % 3}
        verdicts.append(
            {
                "start": start,
                "end": start + 0.5,
                "utc": format_utc(START_UTC_S + start),
                "label": label,
                "jammed": jammed,
                "confidence": 0.9,
                "sensor": "roof",
                "interference": found if jammed else None,
            }
        )
    return verdicts


def jamming_alert(start, end, label="pulse"):
    (verdict,) = jamming_verdicts([(0, 1, label)], 0.5)
    return verdict | {"start": start, "end": end, "utc": format_utc(START_UTC_S + start)}


def events_of(verdicts, *alerts):
    """Return what an Event Tracker makes of verdicts and alerts, in the order in which a classifier gives them."""
    tracker = EventTracker()
    calls = [(tracker.update, verdict) for verdict in verdicts] + [(tracker.alert, alert) for alert in alerts]
    calls.sort(key=lambda call: call[1]["end"])
    return [event for take, record in calls for event in take(record)] + tracker.finish()
