import numpy as np
import pytest
from gnuradio.phyguard.service.watchdog import RadioLost, Watchdog


def test_lost_samples_are_overflows_but_jitter_and_drift_are_not():
    watchdog, rng = Watchdog(1e6, 5), np.random.default_rng(0)
    for now_s in np.arange(1, 600, 0.1):
        stream_s = now_s * (1 - 1e-4) - rng.exponential(0.004) - 0.03 * (now_s > 200) - 0.5 * (now_s > 400)
        watchdog.check(round(stream_s * 1e6), now_s)
    assert watchdog.inferred_overflows == 2


def test_a_suspended_process_is_no_stall_but_silence_is():
    watchdog = Watchdog(1e6, 2)
    for now_s in (0, 1000, 1000.5, 1001):
        watchdog.check(100, now_s)
    with pytest.raises(RadioLost, match="no samples for 2 s"):
        watchdog.check(100, 1001.5)


def test_the_first_sample_gets_five_seconds_more():
    watchdog = Watchdog(1e6, 2)
    for step in range(14):
        watchdog.check(0, step / 2)
    with pytest.raises(RadioLost, match="never sent a sample"):
        watchdog.check(0, 7)
