"""The rules of docs/jamming.md, on signals that the simulator did not make."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.signal
from air import carrier, chirp, noise, windows
from gnuradio.filter import firdes
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.jamming.detector import Detector
from gnuradio.phyguard.jamming.site import SiteProfile
from gnuradio.phyguard.kpi.schema import INDEX
from gnuradio.phyguard.models.model import Model
from jammers import EVERY_KIND, draw
from neighbours import LINKS, lte_like, packets, stock_link
from watching import watch

MODEL, RATE, HALF = Model.load(), 1e6, 500_000


def floor(seconds, seed=0):
    rng, count = np.random.default_rng([seed, round(100 * seconds)]), round(seconds * RATE)
    return rng.standard_normal(2 * count, np.float32).view(np.complex64) / np.float32(2**0.5)


@pytest.mark.parametrize("kind", [kind for kind in EVERY_KIND if kind != "reactive"])
def test_every_kind_of_jammer_is_named_after_one_second(kind):
    label, added = draw(np.random.default_rng(4), kind, floor(0.5), RATE)
    seen = watch([floor(1), floor(0.5, 1) + 3 * added.samples, floor(0.5, 2)], RATE, MODEL)
    assert seen.labels == ["benign", "benign", label, "benign"]
    assert [verdict["p_jammed"] > 0.5 for verdict in seen.verdicts] == [False, False, True, False]
    for verdict in seen.verdicts:
        assert sum(verdict["probabilities"].values()) == pytest.approx(1, abs=0.001)
        assert verdict["confidence"] == max(verdict["probabilities"].values())


@pytest.mark.parametrize("hop_s", [0.05, 0.5])
@pytest.mark.parametrize("start_s", [1.013, 1.46])
def test_a_continuous_jammer_raises_its_event_within_200_ms(hop_s, start_s):
    samples, first = floor(2), round(start_s * RATE)
    samples[first:] += 3.2 * noise(np.random.default_rng(0), len(samples) - first, 0.2, 0.3)
    seen = watch([samples], RATE, MODEL, hop_s)
    (start,) = seen.starts
    assert start["kind"] == "wideband" and start["start"] == pytest.approx(start_s, abs=0.015)
    assert 0.1 < start["raised"] - start_s < 0.2
    assert len(seen.verdicts) == round(1.5 / hop_s) + 1


@pytest.mark.parametrize(
    ("label", "period_s", "share"), [("sweep", 0.01, 0.6), ("sweep", 0.004, 0.5), ("pulse", 0.005, 0.1)]
)
def test_round_periods_are_not_taken_for_packets(label, period_s, share):
    """``share`` is the sweep's width, which gives the first one LoRa's slope, or the pulses' duty cycle."""
    period = round(period_s * RATE)
    pulses = carrier(HALF, 0.1) * (np.arange(HALF) % period < share * period)
    added = 3.3 * (pulses if label == "pulse" else chirp(HALF, 0, share, period))
    assert watch([floor(1), floor(0.5) + added], RATE, MODEL).labels[-1] == label


def test_a_wide_jammer_is_measured_across_a_strong_dc_line():
    jammer = noise(np.random.default_rng(0), HALF, -0.05, 0.4)
    found = watch([floor(1) + 100, floor(0.5) + 99 + jammer], RATE, MODEL).verdicts[-1]["interference"]
    assert (found["offset_hz"], found["bandwidth_hz"]) == pytest.approx((-50e3, 400e3), abs=8e3)


@pytest.mark.parametrize("rate", [32e3, 250e3])
def test_a_link_is_benign_and_noise_is_found_at_the_lowest_rates(rate):
    rng, half = np.random.default_rng(3), round(rate / 2)
    samples = 10 * stock_link(rng, "ofdm", 4 * half) + noise(rng, 4 * half)
    samples[3 * half :] += 30 * noise(rng, half, 0.2, 0.3)
    assert watch([samples], rate, MODEL).labels == ["benign"] * 3 + ["wideband"]


def test_a_glitch_raises_no_alert():
    samples = floor(2)
    samples[1_200_000:1_280_000] *= 10
    assert watch([samples], RATE, MODEL).events == []


def test_interferers_are_listed_strongest_first():
    added = (
        10 * carrier(HALF, 0.3)
        + 3 * noise(np.random.default_rng(0), HALF, -0.2, 0.25)
        + 0.04 * carrier(HALF, 0.1)
    )
    verdict = watch([floor(1), floor(0.5) + added], RATE, MODEL).verdicts[-1]
    found = [(one["label"], one["offset_hz"], one["excess_db"]) for one in verdict["interferers"]]
    assert [label for label, *_ in found] == ["single_tone", "wideband"] and verdict["label"] == "single_tone"
    assert [offset_hz for _, offset_hz, _ in found] == pytest.approx([300e3, -200e3], abs=5e3)
    assert [level_db for *_, level_db in found] == pytest.approx([20, 9.5], abs=1)
    assert verdict["interference"] == verdict["interferers"][0]


@pytest.mark.parametrize("kind", LINKS)
def test_a_link_is_benign_from_the_start_and_a_jammer_later(kind, caplog):
    link = 10 * stock_link(np.random.default_rng(1), kind, 4 * HALF)
    caplog.set_level("INFO", "phyguard")
    jammed = floor(2) + link
    jammed[3 * HALF :] += 10 * carrier(HALF, 0.07)
    assert watch([jammed], RATE, MODEL).labels == ["benign"] * 3 + ["single_tone"]
    assert "taken for your link" in caplog.text
    assert watch([floor(1), floor(0.5) + link[:HALF]], RATE, MODEL).verdicts[-1]["jammed"]


@pytest.mark.parametrize("kind", ["lora", "fsk"])
def test_packets_are_benign(kind):
    samples = 10 * packets(np.random.default_rng(2), kind, 3 * HALF, RATE) + floor(1.5)
    seen = watch([floor(1), samples], RATE, MODEL)
    assert set(seen.labels) == {"benign"} and not seen.events


def test_a_strong_dc_line_beside_a_jammer_is_not_the_background_beneath_it():
    jammer = 4 * noise(np.random.default_rng(0), HALF, -0.18, 0.3)
    assert watch([floor(0.5) + jammer + 30], RATE, MODEL).labels == ["wideband"]


def test_slow_qam_is_no_narrow_noise():
    rng = np.random.default_rng(0)
    for _ in range(6):
        symbols = (2 * rng.integers(4, size=(2, HALF // 16)) - 3).T @ [1, 1j]
        shaped = scipy.signal.upfirdn(firdes.root_raised_cosine(16, 16, 1, 0.2, 177), symbols, 16)[:HALF]
        link = (10 * shaped * carrier(HALF, rng.uniform(0.1, 0.4))).astype(np.complex64)
        assert watch([link + floor(0.5)], RATE, MODEL).labels == ["benign"]


def test_a_cell_may_start_but_not_bury_the_usual_one():
    rng, rate = np.random.default_rng(0), 1.92e6
    quiet, cell = floor(1.92), lte_like(rng, 1_920_000)
    parts = [quiet, quiet + 5 * cell, quiet + 5 * cell + 60 * lte_like(rng, 1_920_000)]
    assert [verdict["jammed"] for verdict in watch(parts, rate, MODEL).verdicts] == [False] * 4 + [True] * 2


@pytest.mark.parametrize("step", [0.5, 2])
def test_a_gain_step_over_traffic_is_told_and_a_jammer_is_still_found(step):
    rng, rate = np.random.default_rng(0), 1.92e6
    samples = floor(5.76) + 5 * lte_like(rng, 5_760_000)
    samples[-960_000:] += 3 * carrier(960_000, 0.4)
    samples[2_500_000:] *= step
    seen = watch([samples], rate, MODEL)
    assert seen.labels == ["benign"] * 5 + ["single_tone"]
    assert len(seen.gain_steps) == 1 and ("by +" if step > 1 else "by -") in seen.gain_steps[0]


@pytest.mark.parametrize(
    ("label", "added"), [("wideband", 5 * floor(1, 7)), ("single_tone", 5 * carrier(2 * HALF, 0.001))]
)
def test_what_passed_for_the_receivers_own_is_jamming_once_it_has_stopped(label, added):
    seen = watch([floor(1) + added, floor(1, 1), floor(1, 2) + added], RATE, MODEL)
    assert seen.labels == ["benign"] * 4 + [label] * 2


def level_found_db(added, db_per_minute, highest_db):
    """Each window stands for two seconds, to save time."""
    detector, levels_db = Detector(MODEL), np.arange(-15, highest_db, 0.5)
    for step, level_db in enumerate(levels_db):
        (window,) = windows(floor(0.5, step) + added * np.float32(10 ** (level_db / 20)), RATE)
        for k in range(round(15 / db_per_minute)):
            if detector.judge(replace(window, start_s=step * 30 / db_per_minute + 2 * k))["jammed"]:
                return level_db
    return None


@pytest.mark.parametrize("added", [carrier(HALF, 0.2), floor(0.5, 99)], ids=["carrier", "full band"])
def test_a_creeping_jammer_does_not_become_normal(added):
    assert -15 < level_found_db(added, 3, 10) <= 10


def test_a_slow_drift_is_followed():
    detector, (window,) = Detector(MODEL), windows(floor(0.5), RATE)
    for step, drift_db in enumerate(
        np.r_[np.linspace(0, 3, 60), np.linspace(3, -1, 60), np.linspace(-1, 2, 60)]
    ):
        drifted = replace(window, start_s=step / 2, power=window.power * np.float32(10 ** (drift_db / 10)))
        assert not detector.judge(drifted)["jammed"]


def test_traffic_that_comes_to_an_idle_band_is_soon_typical():
    quiet, cell = floor(1.92), 10 * lte_like(np.random.default_rng(2), 1_920_000)
    late, always = (watch([first, *[quiet + cell] * 2], 1.92e6, MODEL) for first in (quiet, quiet + cell))
    (window,) = windows(quiet[:960_000], 1.92e6)
    assert set(late.labels) == {"benign"}
    learned, usual = (seen.detector.profile_for(window).mean_power.sum() for seen in (late, always))
    assert learned == pytest.approx(usual, rel=0.1)


def test_a_spur_may_drift():
    detector, air = Detector(MODEL), floor(0.5)
    for step in range(60):
        (window,) = windows(air + 0.4 * carrier(HALF, 0.2 + step * 2e-4), RATE)
        assert not detector.judge(replace(window, start_s=step / 2))["jammed"], step


@pytest.mark.parametrize("seed", range(4))
def test_noise_across_the_band_is_no_gain_step(seed):
    seen = watch([floor(1, seed), floor(1, seed + 9) * (3, 10)[seed % 2]], RATE, MODEL)
    assert seen.labels[2:] == ["wideband"] * 2 and not seen.gain_steps


def test_nothing_is_learned_under_alarm_until_it_is_accepted():
    sweep = [floor(1, k) + 4 * chirp(2 * HALF, -0.1, 0.3, 2000) for k in range(4)]
    sweep[3][HALF:] += 10 * carrier(HALF, 0.3)
    seen = watch([floor(1), sweep[0], sweep[1], Detector.accept, sweep[2], sweep[3]], RATE, MODEL)
    assert seen.labels == ["benign"] * 2 + ["sweep"] * 4 + ["benign"] * 3 + ["single_tone"]


def test_a_jammer_that_is_missed_now_and_then_is_not_learned():
    detector, deaf = Detector(MODEL), Model.load()
    deaf.spec = replace(deaf.spec, alarm_probability=1.0)
    (window,) = windows(floor(0.5) + 3 * noise(np.random.default_rng(0), HALF, 0.2, 0.25), RATE)
    for step in range(10):
        detector.model = deaf if step % 3 else MODEL
        assert detector.judge(replace(window, start_s=step / 2))["jammed"] == (detector.model is MODEL)


def test_switched_off_it_judges_each_window_alone():
    assert set(watch([floor(1), floor(0.5) * 10], RATE, MODEL, learn=False).labels) == {"benign"}
    with pytest.raises(InputError, match="cannot be kept"):
        Detector(MODEL, learn=False, keep="somewhere")


def test_each_tuning_has_its_own_background():
    detector, (quiet,), (loud,) = Detector(MODEL), windows(floor(0.5), RATE), windows(10 * floor(0.5), RATE)
    visits = [(quiet, 1e9), (loud, 2e9)] * 3 + [(loud, 1e9)]
    verdicts = [
        detector.judge(replace(w, frequency_hz=hz, start_s=k / 2)) for k, (w, hz) in enumerate(visits)
    ]
    assert [verdict["label"] for verdict in verdicts] == ["benign"] * 6 + ["wideband"]


def test_a_kept_background_finds_a_jammer_that_is_on_at_the_restart(tmp_path):
    watch([floor(1.5)], RATE, MODEL, keep=tmp_path / "kept")
    (path,) = (tmp_path / "kept").iterdir()
    assert SiteProfile.load(path).seconds == pytest.approx(1.5, abs=0.01)
    assert watch([5 * floor(0.5)], RATE, MODEL, keep=path.parent).labels == ["wideband"]
    path.write_text("{")
    with pytest.raises(InputError, match=f"{path.name} is not a site profile"):
        watch([floor(0.5)], RATE, MODEL, keep=path.parent)


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize(
    ("change", "link", "jammed"),
    [
        ({}, "ok", False),
        ({"snr_db": 6, "rsrp_dbm": -100}, "degraded", False),
        ({"snr_db": 6}, "degraded", True),
    ],
)
def test_kpis_alone_give_unknown_only_when_they_point_to_interference(blind, change, link, jammed):
    detector, (window,) = Detector(MODEL), windows(floor(0.5), RATE)
    for step in range(12):
        kpi = np.full_like(window.kpi, np.nan)
        for name, value in ({"snr_db": 26, "rsrp_dbm": -80} | (change if step > 9 else {})).items():
            kpi[:, INDEX[name]] = value
        verdict = detector.judge(
            replace(window, start_s=step / 2, kpi=kpi, frames=window.frames * (not blind))
        )
    assert verdict["link"] == link and verdict["interferers"] == []
    assert verdict["label"] == ("unknown" if jammed else "no_data" if blind else "benign")


def labels_at_snr(folder, snr_db, *starts_s):
    detector, (window,) = Detector(MODEL, keep=folder), windows(floor(0.5), RATE)
    kpi = np.full_like(window.kpi, np.nan)
    kpi[:, INDEX["snr_db"]], kpi[:, INDEX["rsrp_dbm"]] = snr_db, -80
    labels = [detector.judge(replace(window, start_s=at, kpi=kpi))["label"] for at in starts_s]
    detector.close()
    return labels


def test_a_jammer_that_only_kpis_show_is_found_after_a_short_restart(tmp_path, monkeypatch):
    assert set(labels_at_snr(tmp_path, 26, *np.arange(10) / 2)) == {"benign"}
    assert labels_at_snr(tmp_path, 6, 0, 0.5) == ["unknown"] * 2
    # A lasting change still becomes the baseline.
    assert labels_at_snr(tmp_path, 6, 0, 3600, 3600.5, 3601) == ["unknown"] + ["benign"] * 3
    monkeypatch.setattr("time.time", lambda: 4e9)
    assert labels_at_snr(tmp_path, -10, 0, 0.5) == ["benign"] * 2
    next(tmp_path.glob("*.link")).write_text("{}")
    with pytest.raises(InputError, match="link is damaged"):
        labels_at_snr(tmp_path, 26, 0)
