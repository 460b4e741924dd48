from dataclasses import replace

import numpy as np
import pytest
from air import KINDS, RECORDINGS, Added, RealBackground, at_level, carrier, chirp, jammer, noise, windows
from gnuradio.phyguard.jamming.judge import judge
from gnuradio.phyguard.jamming.site import learn_site
from gnuradio.phyguard.kpi.schema import INDEX
from gnuradio.phyguard.models.model import Model
from gnuradio.phyguard.simulate.iq import Scene
from gnuradio.phyguard.simulate.receiver import digitise

RATE, COUNT = 2e6, 1_000_000


@pytest.fixture(scope="module")
def model():
    return Model.load()


@pytest.fixture(scope="module")
def cell():
    """A profile of a simulated cell, a further half second of it, and its power."""
    scene = Scene.draw(4, "lte_fdd", RATE)
    samples = np.concatenate([scene.next().samples for _ in range(25)])
    return learn_site(windows(samples[: 4 * COUNT], RATE)), samples[-COUNT:], 1e-4


def verdict(samples, model, site=None, rate=RATE):
    return judge(windows(samples, rate)[0], model, site)


@pytest.mark.parametrize("name", RECORDINGS[:6])
def test_real_air_is_benign_and_jammers_in_it_are_named(shared_data, model, name):
    air, rng = RealBackground(name), np.random.default_rng(8)
    clean = air.looped(rng)
    assert verdict(clean, model, rate=air.rate)["label"] == "benign"
    for kind in KINDS if air.rate < 5e6 else [KINDS[RECORDINGS.index(name) % 4]]:
        added = at_level(jammer(rng, kind, len(clean), air.rate), air.power, 9)
        assert verdict(clean + added, model, rate=air.rate)["label"] == kind


@pytest.mark.parametrize("gain", [1e-4, 1e5])
def test_gain_changes_only_the_input_power(model, cell, gain):
    samples = cell[1] + 0.02 * carrier(COUNT, 0.2)
    usual, scaled = verdict(samples, model), verdict(samples * np.float32(gain), model)
    assert scaled["power_dbfs"] == pytest.approx(usual["power_dbfs"] + 20 * np.log10(gain), abs=0.11)
    assert (scaled["label"], scaled["clipped_share"]) == ("single_tone", 0)
    assert scaled["confidence"] == pytest.approx(usual["confidence"], abs=1e-3)


@pytest.mark.parametrize("with_site", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_measurements(model, cell, kind, with_site):
    site, clean, power = cell
    rng, level_db = np.random.default_rng(3), -3 if with_site else 10
    added = {
        "single_tone": Added(carrier(COUNT, -0.21), -0.21, 0),
        "pulse": Added(noise(rng, COUNT, 0.2, 0.1) * (np.arange(COUNT) % 70_000 < 21_000), 0.2, 0.1, 0.3),
        "wideband": Added(noise(rng, COUNT, -0.2, 0.3), -0.2, 0.3),
        "sweep": Added(chirp(COUNT, 0.15, 0.4, 5111), 0.15, 0.4),
    }[kind]
    result = verdict(clean + at_level(added, power, level_db), model, site if with_site else None)
    found = result["interference"]
    assert result["label"] == kind
    assert found["offset_hz"] == pytest.approx(added.centre * RATE, abs=0.01 * RATE)
    assert found["bandwidth_hz"] == pytest.approx(added.width * RATE, abs=0.025 * RATE)
    assert found["duty_cycle"] == pytest.approx(added.duty, abs=0.05)
    assert found["excess_db"] == pytest.approx(level_db, abs=1.5 if with_site else 3)


@pytest.mark.parametrize("overdrive", [0.2, 3])
def test_a_full_band_9_us_sweep_is_found_even_when_it_clips(model, overdrive):
    count = 5_000_000
    samples = digitise(overdrive * (chirp(count, 0, 1, 90) + 0.3 * noise(np.random.default_rng(0), count)), 8)
    result = verdict(samples.astype(np.complex64), model, rate=10e6)
    assert result["label"] == "sweep"
    assert (result["clipped_share"] > 0.5) == (overdrive > 1)


def test_a_profile_reveals_a_rise_of_the_whole_floor(model):
    rng = np.random.default_rng(5)
    site = learn_site(windows(noise(rng, 4 * COUNT), RATE))
    later = noise(rng, COUNT)
    assert verdict(later * np.float32(1.1), model, site)["label"] == "benign"
    raised = verdict(later * 2, model, site)
    assert raised["label"] == "wideband"
    assert raised["interference"]["bandwidth_hz"] > 0.95 * RATE
    assert raised["interference"]["excess_db"] == pytest.approx(4.8, abs=1)


def test_hopping_is_not_benign_with_a_profile_whatever_the_network_says(model, cell):
    site, clean, power = cell
    samples = clean + at_level(jammer(np.random.default_rng(1), "hopping", COUNT, RATE), power, 10)
    assert verdict(samples, model, site)["jammed"]
    deaf = Model.load()
    deaf.spec = replace(deaf.spec, alarm_probability=1.0)
    assert verdict(samples, deaf, site)["label"] == "unknown"
    assert verdict(clean, deaf, site)["label"] == "benign"


def test_bad_kpis_alone_do_not_outvote_a_clean_spectrum(model, cell):
    (window,) = windows(cell[1], RATE)
    for name, value in {"rtt_ms": 400, "jitter_ms": 150, "packet_loss": 0.2, "channel_busy": 0.97}.items():
        window.kpi[:, INDEX[name]] = value
    result = judge(window, model)
    assert (result["label"], result["modalities"]) == ("benign", ["spectrogram", "kpi"])
    assert result["kpi"]["rtt_ms"] == 400
