import time

import numpy as np
import pytest
from gnuradio.phyguard.jamming.rows import ROW
from gnuradio.phyguard.jamming.stream.timeline import Timeline

HOST_S = 5000.0


def follow(timeline, first_s, last_s, speed=1.0, host_s=HOST_S):
    for stream_s in np.arange(first_s, last_s, 0.02):
        timeline.arrived(stream_s, host_s + (stream_s - first_s) / speed)
    return timeline


def stamped(timeline, stream_s):
    row = np.zeros(1, ROW)
    row["index"] = round(stream_s * 500)
    return timeline.stamp(row)[0]


@pytest.mark.parametrize(("speed", "live"), [(1, True), (20, False), (0.3, False)])
def test_a_stream_is_live_only_if_it_keeps_real_time(speed, live):
    assert follow(Timeline(), 0.02, 3, speed).is_live == live


def test_a_file_that_is_held_back_stays_a_file_and_a_radio_that_stalls_stays_a_radio():
    file = follow(Timeline(), 0.02, 1, 50)
    for stream_s in np.arange(1, 10, 0.02):
        file.arrived(stream_s, HOST_S + stream_s)
        assert not file.is_live
    assert follow(follow(Timeline(), 0.02, 3), 3, 3.1, host_s=HOST_S + 60).is_live


def test_a_gap_advances_the_stream_and_setting_the_clock_does_not():
    timeline = Timeline()
    assert timeline.place(5, 0.25, 0.0, 1e-6) == 0
    assert timeline.place(6, 0.5, 1.0, 1e-6) == 1.25
    assert timeline.place(1_800_000_000, 0.0, 2.0, 1e-6) == 2.0
    assert timeline.place(1_800_000_001, 0.5, 3.0, 1e-6) == 3.5
    assert timeline.place(0, 0.0, 4.0, 1e-6) == 4.0
    assert timeline.gaps == 4


@pytest.mark.parametrize("jump_s", [-3600, -37, 37, 3600])
@pytest.mark.parametrize("lost_s", [0, 0.7])
def test_live_the_host_tells_what_a_jump_of_the_radios_clock_hides(jump_s, lost_s):
    timeline = Timeline()
    timeline.place(10_000, 0.0, 0.0, 1e-6)
    follow(timeline, 0, 3)
    now_s = HOST_S + 3 + lost_s
    assert timeline.place(10_003 + jump_s, lost_s, 3.0, 1e-6, now_s) == pytest.approx(3 + lost_s)
    assert timeline.place(10_064 + jump_s, lost_s, 4 + lost_s, 1e-6, now_s + 61) == pytest.approx(64 + lost_s)
    assert timeline.is_live


def test_setting_the_hosts_clock_moves_only_utc(monkeypatch):
    timeline, clock = follow(Timeline(), 0, 3), time.time
    before = stamped(timeline, 2)
    monkeypatch.setattr(time, "time", lambda: clock() - 3600)
    after = stamped(timeline, 2)
    assert after["host_s"] - before["host_s"] == pytest.approx(-3600, abs=0.1)
    assert (after["steady_s"], after["live"]) == (before["steady_s"], True)
