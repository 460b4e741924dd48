import numpy as np
import pytest
from csi_scenes import STATIONS, three_stations
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.csi.estimation.estimator import Estimator
from gnuradio.phyguard.recordings.iq import open_recording
from wifi_frames import receive


def frames_of(estimator, samples, piece=5000):
    pieces = (list(samples[:, at : at + piece]) for at in range(0, samples.shape[1], piece))
    return [frame for channels in pieces for frame in estimator.push(channels)] + estimator.flush()


def likeness(measured, true):
    """1 if the channels differ only by what both antennas share on each subcarrier."""
    return np.abs((measured * true.conj()).sum(0)).sum() / np.linalg.norm(measured) / np.linalg.norm(true)


@pytest.mark.parametrize("piece", [333, 10**6])
def test_follows_one_of_three_interleaved_stations_at_every_rate(piece):
    samples, starts, channels = three_stations()
    estimator = Estimator(20e6, 2, address="02-00-00-00-00-03")
    frames = frames_of(estimator, samples, piece)
    assert [frame.start for frame in frames] == starts[2::3]
    assert min(likeness(frame.csi, channels[2]) for frame in frames) > 0.999 > likeness(*channels[1:])
    assert np.abs(frames[0].csi) == pytest.approx(np.abs(channels[2]), abs=0.1)
    assert estimator.stations.heard == dict.fromkeys(STATIONS, 10)


def test_frames_too_weak_to_read_are_counted_and_never_misattributed():
    samples, starts, _ = three_stations(96, snr_db=6)
    estimator = Estimator(20e6, 2, address="any")
    frames = frames_of(estimator, samples)
    assert len(frames) == len(starts)
    assert all(frame.transmitter in (None, STATIONS[i % 3]) for i, frame in enumerate(frames))
    assert 20 < estimator.stations.unattributed == sum(frame.transmitter is None for frame in frames) < 70


def test_a_tone_hides_no_frame_and_makes_none():
    samples, starts, _ = three_stations(6)
    samples += 0.1 * np.exp(0.5j * np.pi * np.arange(samples.shape[1]))
    samples[0, 10] = np.nan
    assert [frame.start for frame in frames_of(Estimator(20e6, 2, address="any"), samples)] == starts


@pytest.mark.parametrize("repeats", [1, 2])
def test_own_preamble_with_a_frequency_offset(repeats):
    sequence = np.tile(np.exp(-1j * np.pi * 25 * np.arange(128) ** 2 / 128), repeats)
    taps = np.array([[1, 0.2j], [0.7j, -0.1]])
    samples, starts = receive([(sequence, taps, 1e-3)] * 5, 700, 30, np.random.default_rng(0))
    frames = frames_of(Estimator(1e6, 2, sequence), samples, 600)
    assert [frame.start for frame in frames] == starts
    assert min(likeness(frame.csi, np.fft.fftshift(np.fft.fft(taps, 128), 1)) for frame in frames) > 0.995


def test_bad_settings():
    with pytest.raises(InputError, match="not 15 MS/s"):
        Estimator(15e6, 2)
    with pytest.raises(InputError, match="not a MAC address"):
        Estimator(20e6, 2, address="02:00")


def test_real_frames(shared_data):
    estimator = Estimator(20e6, 1)
    frames = frames_of(estimator, open_recording(shared_data / "csi" / "wifi_11a_frames").read()[None])
    assert estimator.stations.heard == {"e8:de:27:90:6e:42": 10}
    assert estimator.stations.unattributed == 9  # the acknowledgements
    assert min(likeness(frame.csi, frames[0].csi) for frame in frames) > 0.99
