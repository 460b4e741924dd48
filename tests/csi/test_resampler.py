from itertools import pairwise

import numpy as np
import pytest
from gnuradio.phyguard.csi.estimation.resampler import Resampler


def tone(hz, rate_hz, count):
    return np.exp(2j * np.pi * hz / rate_hz * np.arange(count)).astype(np.complex64)


@pytest.mark.parametrize("rate_hz", [20.48e6, 125e6 / 6, 30.72e6, 40e6, 245.76e6])
def test_the_outermost_subcarrier_keeps_its_level_and_time_however_the_stream_is_cut(rate_hz):
    samples, resampler = tone(-8.125e6, rate_hz, 20_000), Resampler(rate_hz, 20e6, 1)
    for cuts in ((0, 20_000), (0, 0, 1, 2, 33, 7001, 20_000)):
        pieces = [resampler.push([samples[start:stop]])[0] for start, stop in pairwise(cuts)]
        out = np.concatenate([*pieces, *resampler.flush()])
        assert len(out) == pytest.approx(20_000 * 20e6 / rate_hz, abs=1)
        np.testing.assert_allclose(out[20:-20], tone(-8.125e6, 20e6, len(out))[20:-20], atol=3e-3)


def test_a_neighbour_that_would_fold_onto_a_subcarrier_is_60_db_down():
    (out,) = Resampler(30.72e6, 20e6, 1).push([tone(11.875e6, 30.72e6, 5000)])
    assert np.abs(out[20:]).max() < 1e-3
