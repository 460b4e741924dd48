import numpy as np
import pytest
from csi_scenes import leuven_track
from gnuradio.phyguard.simulate.room import Room


def test_without_reflections_the_channel_is_the_direct_wave():
    room, places = Room(reflection=0), leuven_track(1)[::100]
    assert np.abs(room.channel(places) / room.array.line_of_sight(places) - 1).max() < 1e-3


def test_channels_decorrelate_like_the_laboratorys():
    channel = Room().channel(leuven_track(1)[:60]).reshape(60, -1)
    channel /= np.linalg.norm(channel, axis=1, keepdims=True)
    at_5_mm, at_50_mm = (np.abs((channel[lag:] * channel[:-lag].conj()).sum(1)).mean() for lag in (1, 10))
    assert at_5_mm == pytest.approx(0.99, abs=0.007)
    assert at_50_mm == pytest.approx(0.85, abs=0.1)
