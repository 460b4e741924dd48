"""The default method on the links that people own: one antenna, movement, several shapes, breaks and restarts."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from csi_attacks import attacks, forged
from csi_scenes import STATIONS, alarms, atheros_streams, joined, open_real, small_array
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.csi.detector import Detector
from gnuradio.phyguard.csi.model import SpoofModel
from gnuradio.phyguard.csi.protection import Protection
from gnuradio.phyguard.csi.snapshots import Snapshots, Tuning
from gnuradio.phyguard.csi.training import train
from gnuradio.phyguard.recordings.csi import write_csi

ARRAY, EPOCH_S = small_array(1), 1.7e9


def sender(seed, count=150, speed=0.0, start_s=EPOCH_S, first=0):
    """Six echoes on one antenna at 100 packets a second. Each turns by up to ``speed`` radians a packet."""
    rng, rows = np.random.default_rng(seed), first + np.arange(count)
    echoes = rng.standard_normal(12).view(complex) * 0.8 ** np.arange(6)
    turned = echoes * np.exp(1j * np.outer(speed * rows, rng.uniform(-1, 1, 6)))
    csi = turned @ ARRAY.delayed(40e-9 * np.arange(6))
    csi *= 1 / np.sqrt((np.abs(csi) ** 2).mean(1, keepdims=True))
    csi += 0.02 * np.random.default_rng([seed, first, int(start_s)]).standard_normal((count, 104)).view(
        complex
    )
    return Snapshots("air", ARRAY, csi[:, None].astype(np.complex64), start_s + rows / 100)


@cache
def model_of(speed):
    return train([replace(sender(1, 300, speed), address=STATIONS[0])])


def states(verdicts):
    return [verdict["reason"] if verdict["spoofed"] is None else verdict["spoofed"] for verdict in verdicts]


def test_a_transmitter_may_stand_and_then_move():
    scene = joined(sender(1, 60), sender(1, 400, 0.04))
    rows = np.arange(30, 460, 25)
    assert not model_of(0.0).moving
    assert np.flatnonzero(alarms(model_of(0.0), forged(scene, sender(2), rows))).tolist() == rows.tolist()


def test_the_alarm_ends_when_a_moving_transmitter_is_back():
    model, true = model_of(0.04), sender(1, 450, 0.04, first=300)
    found = attacks(lambda track: alarms(model, track), true, sender(2, 450, 0.04), [100])
    rates = {name: values.mean() for name, values in found.items()}
    assert model.moving
    assert min(rates[name] for name in ("single", "during", "mingled")) > 0.95
    assert max(rates[name] for name in ("between", "after", "mingled_true", "after_mingled")) < 0.02


def test_two_shapes_that_take_turns_are_learned_and_a_third_is_not(caplog):
    def alternating(first):
        rows = np.flatnonzero(np.random.default_rng(first).random(200) < 0.4)
        return forged(sender(1, 200, first=first), sender(2, 200, first=first), rows)

    model, rows = train([alternating(0)]), np.arange(15, 200, 20)
    assert "2 channel shapes take turns" in caplog.text
    assert not model.moving
    assert np.flatnonzero(alarms(model, forged(alternating(200), sender(3), rows))).tolist() == rows.tolist()


@pytest.mark.parametrize("rows", [np.arange(60, 70), np.arange(10), np.arange(5, 130, 13)])
def test_an_intruder_in_training_is_named_and_not_learned(caplog, rows):
    model = train([forged(sender(1, 130), sender(2), rows)])
    assert "a second sender: 10 of 130 snapshots" in caplog.text
    assert alarms(model, joined(sender(1, 20), sender(2, 20))).tolist() == [False] * 20 + [True] * 20


def test_training_refuses_packets_that_are_too_sparse():
    assert model_of(0.04).detection_rate > 0.9
    with pytest.raises(InputError, match=r"nearly blind.*More packets a second than 100, more antennas"):
        train([sender(1, 300, 0.8)])


@pytest.mark.parametrize(
    ("start_s", "state"), [(EPOCH_S + 50, True), (0, True), (EPOCH_S + 3600, "unverified")]
)
def test_a_stranger_is_unverified_only_after_a_long_gap(start_s, state):
    assert set(states(Detector(model_of(0.0)).run(sender(2, 30, start_s=start_s)))) == {state}


def test_an_unverified_track_is_followed_until_it_is_trusted_or_the_trained_one_is_heard():
    later, health = EPOCH_S + 3600, []
    scene = forged(sender(2, 60, start_s=later), sender(3), np.array([40]))
    protection = Protection([model_of(0.0)], health.append)
    assert states(protection.run(scene)) == ["unverified"] * 40 + [True] + ["unverified"] * 19
    protection.trust(STATIONS[1])
    assert states(protection.run(sender(2, 1, start_s=later, first=60))) == ["unverified"]
    protection.trust(STATIONS[0])
    assert states(protection.run(sender(2, 5, start_s=later, first=61))) == [False] * 5
    assert [(h["kind"], h["active"], h["address"]) for h in health] == [
        ("unverified", active, STATIONS[0]) for active in (True, False)
    ]
    scene = forged(scene, sender(1), np.arange(20, 60, 2))
    assert states(Detector(model_of(0.0)).run(scene)) == ["unverified"] * 20 + [False, True] * 20


@pytest.mark.parametrize(("lost", "then"), [(0, [True] * 30 + [False] * 30), (2000, ["unverified"] * 30)])
def test_a_restart_in_mid_attack_swaps_nobody(tmp_path, lost, then):
    model, state = model_of(0.04), tmp_path / "state"
    before = forged(sender(1, 80, 0.04), sender(2, 80, 0.04), np.arange(50, 80))
    first = 80 + lost
    after = forged(sender(1, 60, 0.04, first=first), sender(2, 60, 0.04, first=first), np.arange(30))
    assert states(Protection([model], state=state).run(before)) == [False] * 50 + [True] * 30
    assert states(Protection([model], state=state).run(after))[: len(then)] == then
    assert states(Protection([model]).run(after))[:30] == [False] * 30  # what the file is for


def test_a_state_file_replaces_no_other_and_a_damaged_one_is_refused(tmp_path):
    model, state = model_of(0.0), tmp_path / "state.npz"
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="is not a spoof state"):
        Protection([model], state=tmp_path / "model")
    list(Protection([model], state=state).run(sender(1, 5)))
    np.savez(
        state, **{key: np.ones(3) if key.endswith("tail") else one for key, one in np.load(state).items()}
    )
    with pytest.raises(InputError, match="damaged spoof state"):
        Protection([model], state=state)


def test_each_address_has_its_own_model_and_a_neighbour_is_not_judged():
    models = [model_of(0.0), train([replace(sender(2), address=STATIONS[1])])]
    scene = forged(forged(sender(1, 30), sender(2), np.arange(1, 30, 3)), sender(3), np.arange(2, 30, 3))
    scene = replace(forged(scene, sender(1), np.array([28])), senders=np.array(STATIONS * 10))
    verdicts = list(Protection(models).run(scene))
    assert states(verdicts) == [False, False, "other_address"] * 9 + [False, True, "other_address"]
    assert [(verdict["index"], verdict["address"]) for verdict in verdicts] == list(enumerate(STATIONS * 10))
    with pytest.raises(InputError, match="an address of its own"):
        Protection([models[0], models[0]])


def test_the_command_stores_the_address_and_the_time(cli, tmp_path):
    write_csi(tmp_path / "air.npz", replace(sender(1), address=STATIONS[2]))
    (record,) = cli("csi", "train", tmp_path / "air.npz", "-o", tmp_path / "model", "--json").records
    model = SpoofModel.load(tmp_path / "model")
    assert (record["address"], record["heard"][:19]) == (STATIONS[2], "2023-11-14T22:13:21")
    assert (model.address, model.heard_s) == (STATIONS[2], EPOCH_S + 1.49)
    assert record["detection_rate"] > 0.9


def test_real_robot(shared_data):
    training, true, other = (
        open_real(shared_data, f"robot/place{n}.dat") for n in ("1_run1", "1_run2", "2_run1")
    )
    detector = Detector(train([training]))
    found = attacks(lambda track: alarms(detector, track), true[500:], other[500:], [300])
    assert alarms(detector, true).mean() <= 0.02
    assert min(found["single"].mean(), found["during"].mean()) >= 0.85
    assert found["after"].mean() <= 0.1


def test_rare_forgeries_never_take_a_moving_transmitters_place(shared_data):
    names = "2_run1", "2_run2", "3_run1"
    training, true, other = (open_real(shared_data, f"robot/place{name}.dat") for name in names)
    rows = np.arange(31, len(true), 20)
    found = alarms(train([training]), forged(true, other, rows))
    assert found[rows].mean() >= 0.85
    assert np.delete(found, rows).mean() <= 0.02


def test_real_room_with_people(shared_data):
    quiet, people = (open_real(shared_data, f"esp32/c3_{name}.npz") for name in ("quiet", "people"))
    assert alarms(train([quiet]), people).mean() <= 0.02


@pytest.mark.parametrize(("trained", "tested"), [("21-09-35", "12-39-38"), ("21-34-18", "17-46-57")])
def test_real_access_point_on_the_next_day(shared_data, trained, tested):
    """At 17:46 the receiver's phases have turned so that the spoofer has the trained ones."""
    evening, _ = atheros_streams(shared_data, f"2020-01-02T{trained}")
    true, other = atheros_streams(shared_data, f"2020-01-03T{tested}")
    rows = np.arange(20, len(true), 20)
    found = alarms(train([evening]), forged(true, other, rows))
    assert found[rows].mean() >= 0.9
    assert np.delete(found, rows).mean() <= 0.02


@pytest.mark.parametrize("heard", [0, 50])
def test_after_a_long_gap_nothing_vouches_for_a_moving_transmitter_on_one_antenna(heard):
    later = forged(sender(2, 100, 0.04, EPOCH_S + 3600), sender(3, 100, 0.04), np.array([60]))
    track = joined(sender(1, heard, 0.04, first=300), later) if heard else later
    times_s = np.r_[EPOCH_S + 3 + np.arange(heard) / 100, later.times()]
    found = states(Detector(model_of(0.04)).run(replace(track, time_s=times_s)))
    assert found == [False] * heard + ["unverified"] * 60 + [True] + ["unverified"] * 39


def test_on_another_frequency_a_sender_is_unverified_until_it_is_trusted():
    model, stranger = replace(model_of(0.0), frequency_hz=ARRAY.carrier_hz), sender(2, 40, first=300)
    detector, away = Detector(model), Tuning(frequency_hz=ARRAY.carrier_hz + 25e6)
    assert states(detector.judge(stranger.csi[:20], stranger.times()[:20], away, 0)) == ["unverified"] * 20
    detector.trust_next()
    assert states(detector.judge(stranger.csi[20:], stranger.times()[20:], away, 0)) == [False] * 20
