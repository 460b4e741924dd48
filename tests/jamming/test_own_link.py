"""A link that the user has told the detector of, and the times of jammers that follow each other."""

import numpy as np
import pytest
from air import carrier, noise
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.core.events import EventTracker
from gnuradio.phyguard.jamming.detector import Detector
from gnuradio.phyguard.jamming.sites import Site
from gnuradio.phyguard.jamming.synchronizer import Synchronizer
from gnuradio.phyguard.jamming.waterfall import Waterfall
from gnuradio.phyguard.models.model import Model
from stock_link import qpsk

RATE, SPS = 5e5, 10
WIDTH_HZ = 1.35 * RATE / SPS
TIME_S = np.arange(round(5 * RATE)) / RATE


@pytest.fixture(scope="module")
def model():
    return Model.load()


def during(first_s, last_s):
    return (first_s <= TIME_S) & (last_s > TIME_S)


def link_on(*stays, level=10):
    """Each stay is an offset in Hz, a start and an end."""
    symbols = level * qpsk(len(TIME_S), SPS)
    return sum(symbols * carrier(len(TIME_S), hz / RATE) * during(*span) for hz, *span in stays)


def judged(model, signal, told=(), hop_s=0.5, **options):
    """Return the verdicts and events. ``told`` gives each time from which the detector knows an offset."""
    samples = 0.003 * (noise(np.random.default_rng(0), len(TIME_S)) + signal + 0.5)
    detector, tracker, told, verdicts, events = Detector(model, **options), EventTracker(), list(told), [], []
    for window in Synchronizer(0.5, hop_s, early=True).push(Waterfall(RATE).push(samples)):
        while told and told[0][0] < window.end_s:
            detector.set_link(told.pop(0)[1], WIDTH_HZ)
        if not window.early:
            verdicts.append(detector.judge(window))
            events += tracker.update(verdicts[-1])
        elif alert := detector.alert(window):
            events += tracker.alert(alert)
    detector.close()
    return verdicts, [event for event in events + tracker.finish() if event["event"] == "end"]


def test_untold_a_link_that_hops_is_a_jammer(model):
    _, events = judged(model, link_on((-120e3, 0, 2.2), (130e3, 2.2, 5)))
    assert [event["start"] for event in events] == pytest.approx([2.2], abs=0.02)


@pytest.mark.parametrize(("home_hz", "level", "lag_s"), [(-120e3, 10, 0), (0, 30, 0.8), (-120e3, 1, 0.1)])
def test_a_link_hops_there_and_back_with_no_alarm(model, home_hz, level, lag_s):
    signal = link_on((home_hz, 0, 2.2), (131e3, 2.2, 3.7), (home_hz, 3.7, 5), level=level)
    verdicts, events = judged(model, signal, [(0, home_hz), (2.2 - lag_s, 131e3), (3.7 - lag_s, home_hz)])
    assert [verdict["label"] for verdict in verdicts] == ["benign"] * 10 and not events


def test_a_link_that_comes_on_later_is_no_jammer(model):
    verdicts, events = judged(model, link_on((100e3, 2.3, 5)), [(0, 100e3)])
    assert [verdict["label"] for verdict in verdicts] == ["benign"] * 10 and not events


@pytest.mark.parametrize(("jammer_hz", "hits"), [(-120e3, [1, 1, 0, 0, 0, 0]), (130e3, [0, 0, 1, 1, 1, 1])])
def test_a_jammer_is_still_found_on_either_channel(model, jammer_hz, hits):
    jammer = (
        14 * noise(np.random.default_rng(1), len(TIME_S), jammer_hz / RATE, WIDTH_HZ / RATE) * during(2, 5)
    )
    signal = link_on((-120e3, 0, 3), (130e3, 3, 5)) + jammer
    verdicts, _ = judged(model, signal, [(0, -120e3), (3, 130e3)])
    assert [verdict["jammed"] for verdict in verdicts] == [False] * 4 + [True] * 6
    assert [verdict["on_link"] for verdict in verdicts[4:]] == hits
    assert verdicts[-1]["interference"]["offset_hz"] == pytest.approx(jammer_hz, abs=8e3)


def test_a_frequency_in_place_of_an_offset_is_refused(model):
    with pytest.raises(InputError, match="less the receiver's centre"):
        judged(model, 0, [(0, 2.4e9)])


@pytest.mark.parametrize(("gap_s", "hop_s"), [(0, 0.5), (0.3, 0.1), (0.6, 0.5)])
@pytest.mark.parametrize("second", ["carrier", "pulses"])
def test_a_burst_that_follows_another_starts_on_time(model, second, gap_s, hop_s):
    wide, tone = noise(np.random.default_rng(1), len(TIME_S), -0.2, 0.3), carrier(len(TIME_S), 0.2)
    first, then = (wide, tone) if second == "carrier" else (tone, wide * (TIME_S % 0.02 < 0.008))
    start_s = 2.82 + gap_s
    _, events = judged(model, 3 * (first * during(1.53, 2.82) + then * during(start_s, 5)), hop_s=hop_s)
    hidden = second == "pulses" and hop_s == 0.5  # its first window holds too few to name them
    assert [event["start"] for event in events] == pytest.approx(
        [1.53, np.ceil(2 * start_s) / 2 if hidden else start_s], abs=0.03
    )


def test_a_profile_follows_the_link_to_another_channel(model, tmp_path):
    judged(model, link_on((-120e3, 0, 5)), [(0, -120e3)], keep=tmp_path)
    site = Site.load(next(tmp_path.iterdir()))
    jammer = 5 * noise(np.random.default_rng(1), len(TIME_S), -120e3 / RATE, WIDTH_HZ / RATE) * during(3, 5)
    verdicts, _ = judged(model, link_on((130e3, 0, 5)) + jammer, [(0, 130e3)], site=site)
    assert [verdict["jammed"] for verdict in verdicts] == [False] * 6 + [True] * 4


@pytest.mark.parametrize("hop_s", [0.5, 0.1])
@pytest.mark.parametrize(("start_s", "end_s"), [(2.955, 3.045), (2.85, 3.15), (2.2, 3.62)])
def test_a_burst_is_timed_and_a_glitch_across_two_windows_is_no_event(model, start_s, end_s, hop_s):
    verdicts, events = judged(model, 10 * carrier(len(TIME_S), 0.2) * during(start_s, end_s), hop_s=hop_s)
    assert sum(verdict["jammed"] for verdict in verdicts) >= 2
    times_s = [event[edge] for event in events for edge in ("start", "end")]
    assert times_s == pytest.approx([start_s, end_s] * (end_s - start_s > 0.1), abs=0.01)
