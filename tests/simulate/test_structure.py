"""Simulated samples have the structure by which a receiver recognises the real signals."""

import numpy as np
import pytest
import scipy.signal
from air import windows
from gnuradio.phyguard.jamming.levels import MEAN, measure_levels
from gnuradio.phyguard.simulate.emission import SLOT_S
from gnuradio.phyguard.simulate.iq import Scene
from gnuradio.phyguard.simulate.jammers import typical_jammer
from gnuradio.phyguard.simulate.modulation import Fsk, Linear, ofdm_spread
from gnuradio.phyguard.simulate.traffic import draw_traffic
from gnuradio.phyguard.simulate.traffic.span import Span


def sent(channel, rate, seconds, load=1.0, seed=0):
    """Return one source's samples, with no noise and no receiver."""
    rng = np.random.default_rng(seed)
    source = draw_traffic(rng, channel, rate, 256, True, False)
    span = Span(np.zeros(round(seconds * rate), np.complex64), 0, rate, 0.0, np.ones(256), rng)
    source.render(source.emit(rng, 0.0, round(seconds / SLOT_S), load), span)
    return span.samples


def correlation(samples, lag):
    return abs(np.vdot(samples[:-lag], samples[lag:])) / np.vdot(samples, samples).real


def envelope(samples):
    power = np.abs(samples[np.abs(samples) > 0]) ** 2
    return np.mean(power**2) / np.mean(power) ** 2


def strongest_line(values):
    """Return the frequency of the strongest line, in cycles a sample."""
    return np.abs(np.fft.rfft(values - values.mean())).argmax() / len(values)


@pytest.mark.parametrize("load", [0.05, 1.0])
@pytest.mark.parametrize(
    ("channel", "rate", "symbol_s"),
    [
        ("wifi", 20e6, 3.2e-6),
        ("wifi", 30.72e6, 3.2e-6),
        ("lte_fdd", 3.84e6, 1 / 15e3),
        ("lte_tdd", 5e6, 1 / 15e3),
        ("nr_tdd", 7.68e6, 1 / 30e3),
    ],
)
def test_ofdm_has_a_cyclic_prefix_at_every_load(channel, rate, symbol_s, load):
    samples, lag = sent(channel, rate, 0.05, load, seed=1), round(symbol_s * rate)
    elsewhere = max(correlation(samples, round(lag * share)) for share in (0.71, 0.87, 1.19))
    assert correlation(samples, lag) > max(0.05, 3 * elsewhere)


def test_a_full_cell_has_the_spectral_kurtosis_of_qam():
    assert ofdm_spread(64, 1 / 256, 256) == pytest.approx(0.85, abs=0.03)
    kurtosis = []
    for seed in range(5):
        levels = measure_levels(windows(sent("lte_fdd", 3.84e6, 0.5, seed=seed), 3.84e6)[0])
        kurtosis.append(np.average(levels.kurtosis[0], weights=levels.power[MEAN]))
    assert 0.75 < np.median(kurtosis) < 0.95


@pytest.mark.parametrize("order", [2, 4, 16])
def test_psk_and_qam_show_their_symbol_rate_and_match_their_formulas(order):
    modulation = Linear(0.137, order, 0.35)
    samples, statistics = modulation.samples(np.arange(1 << 17)), modulation.statistics(256, 0.0)
    assert strongest_line(np.abs(samples) ** 2) == pytest.approx(0.137, abs=1e-4)
    assert envelope(samples) == pytest.approx(statistics.envelope, rel=0.04)
    density = np.fft.fftshift(
        scipy.signal.welch(samples, nperseg=256, detrend=False, return_onesided=False)[1]
    )
    assert np.abs(density - statistics.shapes[0]).mean() < 0.06


def test_gmsk_turns_a_quarter_circle_a_symbol_with_a_steady_envelope():
    samples = Fsk(0.1, 0.5, 0.5).samples(np.arange(1 << 16))
    steps = np.angle(samples[1:] * samples[:-1].conj())
    assert envelope(samples) == pytest.approx(1, abs=1e-4)
    assert np.abs(steps).max() * 10 == pytest.approx(np.pi / 2, rel=0.03)
    assert strongest_line(steps**2) == pytest.approx(0.1, abs=1e-4)


def test_a_modulation_does_not_depend_on_its_pieces():
    index = np.arange(10**10, 10**10 + 5000)
    for modulation in (Linear(0.137), Fsk(0.137)):
        pieces = [modulation.samples(piece) for piece in np.array_split(index, 7)]
        np.testing.assert_allclose(np.concatenate(pieces), modulation.samples(index), atol=1e-4)


def test_bluetooth_packets_are_gfsk_at_a_megasymbol():
    samples = sent("bluetooth", 8e6, 0.1)
    packet = samples[np.flatnonzero(samples)[0] :][:2900]
    steps = np.angle(packet[1:] * packet[:-1].conj() * np.vdot(packet[1:], packet[:-1]))
    assert envelope(packet) == pytest.approx(1, abs=1e-3)
    assert strongest_line(steps**2) * 8e6 == pytest.approx(1e6, rel=0.01)
    assert np.ptp(steps) / 2 / (2 * np.pi) * 8e6 == pytest.approx(160e3, rel=0.05)


def test_lora_chirps_at_one_slope_and_jumps_with_its_data():
    samples = sent("lora", 1e6, 4.0).astype(complex)
    on = samples[np.flatnonzero(samples)]
    slope = np.angle(on[2:] * on[1:-1].conj() ** 2 * on[:-2]) / (2 * np.pi) * 1e12
    slopes = [width**2 / 2**factor for width in (125e3, 250e3, 500e3) for factor in range(7, 13)]
    assert np.abs(np.median(slope) / np.array(slopes) - 1).min() < 0.02
    jumps = np.flatnonzero(np.abs(slope) > 30 * np.median(slope))
    assert len(set(np.diff(jumps))) > 15  # a plain sweep jumps at one interval


def test_pulses_shorter_than_a_frame_have_sharp_edges():
    jammer = typical_jammer("short_pulse", 1e6, 50)
    power = np.abs(Scene.draw(0, "idle", 1e6).next([jammer]).samples) ** 2
    on = jammer.is_on(np.arange(len(power)) / 1e6)
    assert power[on].mean() > 50 * power[~on].mean()
