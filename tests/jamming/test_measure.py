import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from air import carrier, chirp, windows
from gnuradio.phyguard.jamming.judge import judge
from gnuradio.phyguard.jamming.site import learn_site
from gnuradio.phyguard.models.model import Model
from gnuradio.phyguard.simulate.examples import simulate_examples

COUNT = 500_000


def awkward_windows():
    impulse = np.zeros(COUNT, np.complex64)
    impulse[::9000] = 1
    noiseless = carrier(COUNT, 0.25), carrier(COUNT, 0.001), chirp(COUNT, 0, 1, 64), impulse
    yield from (windows(samples, 1e6)[0] for samples in noiseless)
    for example in itertools.islice(simulate_examples(9, "wide"), 24):
        yield example.window
        yield replace(example.window, frames=example.window.frames * (np.arange(250) < 8))


@pytest.mark.filterwarnings("error")
def test_any_window_gives_measurements_within_bounds():
    model = Model.load()
    for window in (window for window in awkward_windows() if window.has_spectrum):
        itself = learn_site([replace(window, coverage=1.0)], least_s=0)
        for site in (None, itself):
            verdict = judge(window, model, site)
            json.dumps(verdict, allow_nan=False)
            assert not (site and verdict["jammed"]), verdict
            for found in verdict["interferers"]:
                assert abs(found["offset_hz"]) <= window.rate_hz / 2 + 1
                assert 0 < found["bandwidth_hz"] <= window.rate_hz + 1
                assert 0 <= found["duty_cycle"] <= 1


def test_a_sweep_that_fills_the_band_has_no_level_without_a_profile():
    (window,) = windows(chirp(COUNT, 0, 1, 173), 1e6)
    found = judge(window, Model.load())["interference"]
    assert (found["bandwidth_hz"], found["excess_db"]) == (1e6, None)
