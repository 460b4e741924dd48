import itertools
from dataclasses import replace

import numpy as np
import pytest
from air import power_outside_dc, windows
from gnuradio.phyguard.core.units import to_db
from gnuradio.phyguard.jamming.levels import HIGH, LOW, MEAN, measure_levels
from gnuradio.phyguard.models.labels import KINDS
from gnuradio.phyguard.simulate.emission import SLOT_S
from gnuradio.phyguard.simulate.examples import PRESETS, simulate_examples
from gnuradio.phyguard.simulate.iq import Scene
from gnuradio.phyguard.simulate.jammer_rows import add_jammer
from gnuradio.phyguard.simulate.jammers import Jammer, typical_jammer
from gnuradio.phyguard.simulate.site import CHANNELS

RATE = 2e6


def samples_of(scene, jammers=()):
    return np.concatenate([scene.next(jammers).samples for _ in range(5)])


def assert_alike(drawn, measured, within_db):
    a, b = measure_levels(drawn), measure_levels(measured)
    difference_db = to_db(a.power / b.power)[[LOW, HIGH, MEAN]]
    difference_db -= np.median(difference_db[0])
    assert np.median(np.abs(difference_db), axis=1).max() < within_db
    ratio = (a.kurtosis[0] + 0.1) / (b.kurtosis[0] + 0.1)
    assert np.quantile(np.maximum(ratio, 1 / ratio), 0.8) < 1.4
    assert np.median(drawn.envelope[:, 0]) == pytest.approx(np.median(measured.envelope[:, 0]), rel=0.2)


@pytest.mark.parametrize("channel", CHANNELS)
def test_drawn_rows_match_the_rows_of_iq(channel):
    scene, rng = Scene.draw(6, channel, RATE), np.random.default_rng(0)
    emissions = scene.site.emissions(rng, 0.0, round(0.5 / SLOT_S), 0.5)

    def same_traffic(rng, start_s, slots, load):
        first = round(start_s / SLOT_S)
        # IQ renders everything but carriers as plain noise.
        plain = [replace(e, spread=1.0, envelope=2.0) if e.carriers is None else e for e in emissions]
        return [replace(e, activity=e.activity[:, first : first + slots]) for e in plain]

    scene.site.emissions = same_traffic
    assert_alike(scene.site.window(rng, 0.5), windows(samples_of(scene), RATE)[0], 0.5)


@pytest.mark.parametrize(
    "jammer",
    [
        *(typical_jammer(kind, RATE, 5) for kind in KINDS),
        Jammer("single_tone", "carrier", 0.2, 0, 5),
        Jammer("single_tone", "subcarriers", 0.2, 0.03, 5),
        *(Jammer("sweep", "chirp", 0.05, 0.8, 5, period_s) for period_s in (2e-5, 2.3e-4, 1.7e-3)),
    ],
)
def test_a_jammer_added_to_rows_matches_one_added_to_iq(jammer):
    clean, jammed = (windows(samples_of(Scene.draw(6, "idle", RATE), on), RATE)[0] for on in ([], [jammer]))
    no_fading = np.random.default_rng(0)
    assert_alike(add_jammer(clean, jammer, no_fading), jammed, 0.8)


def test_a_jammers_level_is_its_power_over_the_background():
    clean, jammed = (
        power_outside_dc(samples_of(Scene.draw(2, "lte_fdd", RATE), on))
        for on in ([], [typical_jammer("wideband", RATE, 7)])
    )
    assert to_db(jammed / clean - 1) == pytest.approx(7, abs=0.7)


@pytest.mark.parametrize("preset", PRESETS)
def test_examples_follow_their_seed_and_are_finite(preset):
    first, again, other = (list(itertools.islice(simulate_examples(seed, preset), 25)) for seed in (5, 5, 6))
    assert {example.label for example in first} >= {"benign", "single_tone", "pulse", "wideband"}
    for a, b, c in zip(first, again, other, strict=True):
        np.testing.assert_array_equal(a.window.power, b.window.power)
        assert not np.array_equal(a.window.power, c.window.power)
        assert np.isfinite(a.window.power).all() and np.isfinite(a.window.kurtosis).all()
