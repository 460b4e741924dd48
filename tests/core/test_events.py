import tracemalloc

import numpy as np
import pytest
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.core.events import EventTracker, describe_event
from gnuradio.phyguard.core.records import health_message
from verdict_support import events_of, jamming_alert, jamming_verdicts

HOPS = pytest.mark.parametrize("hop_s", [0.05, 0.1, 0.25, 0.5])


def track(verdicts):
    tracker = EventTracker()
    return [event for verdict in verdicts for event in tracker.update(verdict)] + tracker.finish()


def spans(events):
    assert [event["event"] for event in events] == ["start", "end"] * (len(events) // 2)
    return [(event["kind"], event["start"], event["end"]) for event in events[1::2]]


@HOPS
def test_a_jammer_gives_one_event_with_its_true_times(hop_s):
    start, end = track(jamming_verdicts([(2, 5, "pulse")], 9, hop_s))
    assert (end["kind"], end["start"], end["end"], end["duration_s"]) == ("pulse", 2, 5, 3)
    assert (start["utc"], end["end_utc"]) == ("2025-05-22T09:33:22.000000Z", "2025-05-22T09:33:25.000000Z")
    assert start["end"] - 2 <= (0.65 if hop_s == 0.05 else 1) + 1e-6
    assert (end["interference"]["excess_db"], end["interference"]["duty_cycle"]) == (10, None)
    assert describe_event(end) == (
        "roof: jamming (pulse) ended at 2025-05-22T09:33:25.000000Z, after 3.00 s: "
        "-200 kHz from the centre, 100 kHz wide, +10.0 dB over the background"
    )


@pytest.mark.parametrize(("hop_s", "at_s"), [(0.05, 1.99), (0.1, 1.99), (0.25, 1.99), (0.5, 2.1)])
def test_glitches_start_nothing(hop_s, at_s):
    assert track(jamming_verdicts([(at_s + n, at_s + n + 0.02, "pulse") for n in (0, 3, 6)], 12, hop_s)) == []


@HOPS
def test_a_dropout_does_not_split_an_event_but_a_pause_does(hop_s):
    jammers = [(1, 3, "sweep"), (4, 6, "sweep"), (9, 11, "sweep")]
    assert spans(track(jamming_verdicts(jammers, 14, hop_s))) == [("sweep", 1, 6), ("sweep", 9, 11)]


def test_a_jammer_found_every_other_window_is_an_event():
    assert spans(track(jamming_verdicts([(n, n + 0.5, "wideband") for n in range(1, 6)], 9))) == [
        ("wideband", 1, 5.5)
    ]


def test_blind_windows_are_neither_jammed_nor_clean():
    assert track(jamming_verdicts([], 9, blind=(0, 9))) == []
    assert track(jamming_verdicts([(1, 1.5, "pulse"), (7, 7.5, "pulse")], 9, blind=(1.5, 7))) == []
    assert spans(track(jamming_verdicts([(1, 3, "pulse"), (8, 9, "pulse")], 12, blind=(3, 8)))) == [
        ("pulse", 1, 9)
    ]


def test_a_lasting_change_of_kind_is_a_new_event_and_a_brief_one_is_not():
    jammers = [(1, 3, "pulse"), (3, 3.5, "wideband"), (3.5, 5, "pulse"), (5, 9, "single_tone")]
    events = track(jamming_verdicts(jammers, 9))
    assert spans(events) == [("pulse", 1, 5), ("single_tone", 5, 9)]
    assert [event["ended_by"] for event in events[1::2]] == ["another kind", "end of stream"]


def test_a_short_recording_is_an_event_only_if_jammed_throughout():
    assert spans(track(jamming_verdicts([(0, 1, "pulse")], 0.5))) == [("pulse", 0, 0.5)]
    assert track(jamming_verdicts([(2.5, 3, "pulse")], 3)) == []


def test_sensors_are_tracked_apart():
    jammed, clean = jamming_verdicts([(1, 3, "pulse")], 6), jamming_verdicts([], 6)
    mixed = [v for a, b in zip(jammed, clean, strict=True) for v in (a, b | {"sensor": "yard"})]
    assert spans(track(mixed)) == [("pulse", 1, 3)]


def test_a_long_event_keeps_little_and_summarises_all_of_itself():
    tracker = EventTracker()
    tracemalloc.start()
    for n in range(20_000):
        tracker.update({"start": n, "end": n + 1, "jammed": True, "label": "pulse", "power_dbfs": n / 1000})
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 300_000
    assert tracker.finish()[0]["power_dbfs"] == pytest.approx(10, abs=0.2)


def packets(spoofed, timed=True):
    return [
        {
            "index": n,
            "time": n / 100 if timed else None,
            "spoofed": s,
            "reason": "jump" if s else None,
            "aoa_deg": 30.0 if s else 0.0,
        }
        for n, s in enumerate(spoofed)
    ]


@pytest.mark.parametrize("timed", [True, False])
def test_a_spoofer_among_true_packets(timed):
    _, end = track(packets([False] * 100 + [True, False, None, False, False] * 40 + [False] * 200, timed))
    assert (end["chain"], end["kind"], end["aoa_deg"], end["ended_by"]) == ("spoofing", "jump", 30, "clean")
    assert (end["start_index"], end["end_index"], end["duration_s"]) == (100, 295, 1.95 if timed else None)
    assert ("at 2.95 s" if timed else "at snapshot 295") in describe_event(end)


def test_stray_spoofed_packets_start_nothing():
    assert track(packets((np.random.default_rng(1).random(20_000) < 0.01).tolist())) == []


def test_what_is_not_a_verdict_is_refused():
    with pytest.raises(InputError, match="not a verdict"):
        EventTracker().update({"time": 1.0, "cqi": 3})


@pytest.mark.parametrize("step_at", [12, 30, 60])
def test_a_clock_stepped_back_changes_no_spoofing_event(step_at):
    tracker, events = EventTracker(), []
    for k in range(400):
        time_s = 1.7e9 + k / 64 - 3600 * (k >= step_at)
        events += [
            (k, event) for event in tracker.update({"index": k, "time": time_s, "spoofed": 10 <= k < 50})
        ]
    (_, start), (ended_at, end) = events
    assert start["start"] == end["start"] and end["duration_s"] == pytest.approx(39 / 64, abs=0.02)
    assert 145 <= ended_at <= 146


@pytest.mark.parametrize(("hop_s", "raised_s"), [(0.05, 2.65), (0.25, 3), (0.5, 3)])
def test_a_start_event_says_when_it_was_raised(hop_s, raised_s):
    start, end = track(jamming_verdicts([(2, 5, "pulse")], 9, hop_s))
    assert start["raised"] == raised_s and "raised" not in end


@pytest.mark.parametrize(("timed", "raised_s"), [(True, 0.14), (False, None)])
def test_a_spoofing_event_is_raised_by_the_confirming_packet(timed, raised_s):
    assert track(packets([False] * 10 + [True] * 20, timed))[0]["raised"] == raised_s


@HOPS
def test_bursts_that_keep_coming_are_one_event(hop_s):
    ((_, start_s, _),) = spans(
        track(jamming_verdicts([(n, n + 0.1, "pulse") for n in range(1, 8)], 12, hop_s))
    )
    assert start_s == 1


@HOPS
def test_another_kind_after_a_short_pause_has_its_own_start(hop_s):
    events = track(jamming_verdicts([(1, 3, "pulse"), (4, 7, "sweep")], 9, hop_s))
    assert spans(events) == [("pulse", 1, 3), ("sweep", 4, 7)]


@HOPS
def test_an_alert_starts_the_event_and_verdicts_carry_it_on(hop_s):
    # The windows that hold less than a quarter of a second of the jammer miss it.
    verdicts = jamming_verdicts([(2.56, 5, "pulse")], 9, hop_s)
    start, end = events_of(verdicts, jamming_alert(2.31, 2.43))
    assert (start["start"], start["raised"], start["utc"]) == (2.31, 2.43, "2025-05-22T09:33:22.310000Z")
    assert (end["start"], end["end"], end["ended_by"]) == (2.31, 5, "clean")
    assert "jamming (pulse) started at 2025-05-22T09:33:22.31" in describe_event(start)


@HOPS
def test_an_alert_alone_ends_where_it_did_after_the_release_time(hop_s):
    tracker = EventTracker()
    verdicts = jamming_verdicts([], 9, hop_s)
    assert len(tracker.alert(jamming_alert(2.31, 2.43))) == 1
    ((at_s, (end,)),) = [(v["end"], e) for v in verdicts if v["end"] > 2.43 and (e := tracker.update(v))]
    assert (end["start"], end["end"], end["ended_by"]) == (2.31, 2.43, "clean")
    assert 3.93 <= at_s < 3.93 + hop_s


def test_an_alert_needs_the_confirm_time():
    assert EventTracker().alert(jamming_alert(2.2, 2.298)) == []
    assert len(EventTracker().alert(jamming_alert(2.2, 2.3))) == 1
    assert EventTracker(confirm_s=0.3).alert(jamming_alert(2.2, 2.39)) == []
    with pytest.raises(InputError, match="not an alert"):
        EventTracker().alert(packets([True])[0])


@HOPS
def test_windows_correct_an_alerts_label_within_the_same_event(hop_s):
    verdicts = jamming_verdicts([(2.1, 6, "sweep")], 9, hop_s)
    assert spans(events_of(verdicts, jamming_alert(2.1, 2.22, "wideband"))) == [("sweep", 2.1, 6)]


def test_an_alert_keeps_an_open_event_open_and_dates_another_kind():
    verdicts = jamming_verdicts([(1, 3, "pulse"), (4.5, 7, "pulse")], 9)
    assert len(spans(track(verdicts))) == 2
    assert spans(events_of(verdicts, jamming_alert(4.35, 4.47))) == [("pulse", 1, 7)]
    verdicts = jamming_verdicts([(1, 3, "pulse"), (3.8, 7, "sweep")], 9)
    events = events_of(verdicts, jamming_alert(3.8, 3.92, "sweep"))
    assert spans(events) == [("pulse", 1, 3), ("sweep", 3.8, 7)]


@pytest.mark.parametrize("kind", ["gain_step", "link_degraded"])
def test_a_health_message_of_any_kind_is_described_by_its_text(kind):
    assert describe_event(health_message(kind, True, "something changed", start=2.0)) == "something changed"


def with_jumps(count, forged, jump=5.0, state=False):
    """A hundred a second. Those that are not forged are genuine, or with a ``state`` of None, unverified."""
    usual = {"spoofed": state, "reason": "unverified" if state is None else None, "jump": 0.3}
    alarm = {"spoofed": True, "reason": "jump", "jump": jump}
    return [{"index": k, "time": k / 100, **(alarm if k in forged else usual)} for k in range(count)]


def attacks_in(verdicts):
    tracker = EventTracker()
    events = [event for verdict in verdicts for event in tracker.update(verdict)] + tracker.finish()
    return [(event["start_index"], event["end_index"], event["ended_by"]) for event in events[1::2]]


@pytest.mark.parametrize("state", [False, None])
@pytest.mark.parametrize(("jump", "expected"), [(5.0, [(100, 580, "clean")]), (1.2, [])])
def test_rare_alarms_are_an_event_only_if_they_jump_far(state, jump, expected):
    assert attacks_in(with_jumps(1000, range(100, 600, 20), jump, state)) == expected


def test_becoming_unverified_does_not_end_an_attack():
    verdicts = with_jumps(100, range(50, 100)) + with_jumps(1000, (), state=None)[100:]
    assert attacks_in(verdicts) == [(50, 99, "end of stream")]
