"""The link baseline tells interference from everything else that happens to a link."""

import pickle

import numpy as np
import pytest
from gnuradio.phyguard.kpi.baseline import LinkBaseline, LinkFinding
from gnuradio.phyguard.kpi.schema import INDEX, NAMES
from link_support import alarms, findings, gnettrack, srsran_alarms

MODEM = {"link_up": 1, "rsrp_dbm": -80, "snr_db": 25, "dl_bler": 0.02, "rx_bytes_per_s": 4e5}
STATION = {"rssi_dbm": -50, "noise_dbm": -92, "snr_db": 42, "tx_packets_per_s": 500, "tx_retries_per_s": 20}
SURVEY = {"channel_busy": 0.2, "channel_rx": 0.15, "channel_tx": 0.03}
GNB = {"cqi": 14, "ul_snr_db": 25, "tx_bytes_per_s": 1e4}
PROBE = {"rtt_ms": 10, "packet_loss": 0}
NO_SNR = {"rsrp_dbm": -80, "rsrq_db": -9, "cqi": 14}


def samples(*parts, rate_hz=10):
    """Each part is its seconds and its KPIs; a pair of values is a ramp. Levels waver by 0.3 dB."""
    rng, blocks = np.random.default_rng(0), []
    for seconds, kpis in parts:
        blocks.append(np.full((count := round(seconds * rate_hz), len(NAMES)), np.nan))
        for name, value in kpis.items():
            waver = 0.3 * rng.standard_normal(count) if value and "_db" in name else 0
            blocks[-1][:, INDEX[name]] = np.linspace(*np.broadcast_to(value, 2), count) + waver
    values = np.concatenate(blocks)
    return (np.arange(len(values)) + 0.5) / rate_hz, values


def grid(**kpis):
    return np.tile(np.array([kpis.get(name, np.nan) for name in NAMES], np.float32), (32, 1))


@pytest.mark.parametrize(("hop_s", "steps"), [(0.5, 32), (0.05, 256), (0.5, 4)])
@pytest.mark.parametrize(
    ("usual", "jammed", "word"),
    [
        (MODEM, {"snr_db": 19}, "SNR"),
        (MODEM, {"snr_db": 0, "rsrp_dbm": -72}, "SNR"),
        (MODEM, {"snr_db": 5, "rsrp_dbm": -88}, "SNR"),
        (STATION, {"noise_dbm": -87, "snr_db": 37}, "noise floor"),
        (
            STATION | {"link_up": 1},
            {"noise_dbm": -70, "link_up": 0, "rssi_dbm": np.nan, "snr_db": np.nan},
            "noise floor",
        ),
        (SURVEY, {"channel_busy": 0.9, "channel_rx": 0.05}, "busy"),
        (GNB, {"ul_snr_db": 10}, "uplink"),
        (NO_SNR, {"cqi": 6}, "CQI"),
        (NO_SNR, {"rsrq_db": -20}, "RSRQ"),
    ],
)
def test_a_jammer_after_one_clean_second_is_found_for_as_long_as_it_lasts(usual, jammed, word, hop_s, steps):
    scene = samples((1, usual), (3, usual | jammed), (2, usual))
    starts_s, found = findings(*scene, hop_s=hop_s, steps=steps)
    for start_s, finding in zip(starts_s, found, strict=True):
        if 1 <= start_s <= 3.5:
            assert finding.p_interference > 0.5 and finding.link == "degraded" and word in finding.reason
        elif 0 < start_s <= 0.5 or start_s >= 4:
            assert finding.p_interference < 0.2 and finding.link == "ok"


@pytest.mark.parametrize(
    ("usual", "change", "link"),
    [
        (MODEM, {"rsrp_dbm": (-80, -100), "snr_db": (25, 5)}, "degraded"),
        (MODEM, {"rsrp_dbm": -95, "snr_db": 10}, "degraded"),
        (MODEM, {"rsrp_dbm": -60}, "ok"),
        (MODEM, {"rx_bytes_per_s": 0, "snr_db": 0, "dl_bler": 0}, "ok"),
        (MODEM, {"rsrp_dbm": 0, "snr_db": 0, "link_up": 0}, "degraded"),
        (MODEM | {"channel_hz": 3.5e9}, {"channel_hz": 1.8e9, "rsrp_dbm": -75, "snr_db": 12}, "ok"),
        (MODEM | {"rsrp_dbm": -118, "snr_db": -3, "dl_bler": 0.3}, {}, "ok"),
        (STATION, {"tx_retries_per_s": 400}, "degraded"),
        (STATION, {"tx_packets_per_s": 1, "tx_retries_per_s": 3}, "ok"),
        (SURVEY, {"channel_busy": 0.95, "channel_rx": 0.85}, "degraded"),
        (GNB, {"cqi": 7, "ul_snr_db": 11}, "degraded"),
        (GNB, {"ul_snr_db": 12, "tx_bytes_per_s": 2e6}, "degraded"),
        (PROBE, {"rtt_ms": 300, "packet_loss": 0.3}, "degraded"),
    ],
)
@pytest.mark.parametrize("rate_hz", [1, 10])
def test_what_else_befalls_a_link_is_not_interference(usual, change, link, rate_hz):
    _, found = findings(*samples((10, usual), (3, usual | change), (3, usual), rate_hz=rate_hz))
    assert max(finding.p_interference for finding in found) < 0.5
    assert found[25].link == link and (found[25].reason is None) == (link == "ok")


def test_a_link_that_swings_needs_a_larger_fall():
    times_s, values = samples((40, MODEM), (2, MODEM | {"snr_db": 2}))
    values[:400, INDEX["snr_db"]] -= 5 * np.sin(np.linspace(0, 25, 400)) ** 2 * np.linspace(0.3, 1.5, 400)
    starts_s, alarmed = alarms(times_s, values)
    assert (alarmed == (starts_s >= 40)).all()


@pytest.mark.parametrize("db_per_minute", [0.5, 1, 60])
def test_a_creeping_jammer_does_not_become_normal(db_per_minute):
    creep = (600 / db_per_minute, MODEM | {"snr_db": (25, 15)})
    _, alarmed = alarms(*samples((2, MODEM), creep), hop_s=min(2, 30 / db_per_minute))
    assert alarmed[len(alarmed) * 7 // 10 :].all()


def test_a_lasting_change_becomes_the_baseline_for_the_next_jammer():
    parts = (10, STATION), (800, {"noise_dbm": -85}), (10, {"noise_dbm": -80})
    starts_s, alarmed = alarms(*samples(*parts), hop_s=2)
    assert alarmed[(starts_s >= 10) & (starts_s < 400)].all()
    assert not alarmed[(starts_s >= 650) & (starts_s < 810)].any()
    assert alarmed[starts_s >= 810].all()


def test_judging_changes_nothing_and_an_operator_can_accept_a_change():
    baseline, jammed = LinkBaseline(), grid(**MODEM | {"snr_db": 15})
    assert baseline.judge(jammed, 0, 0.5) == LinkFinding(None, 0.0, None)
    baseline.learn(grid(**MODEM), 0, 0.5)
    before = pickle.dumps(baseline)
    assert baseline.judge(jammed, 0.5, 1).p_interference > 0.9
    assert baseline.judge(grid(), 0.5, 1) == LinkFinding(None, 0.0, None)
    assert pickle.dumps(baseline) == before
    baseline.accept()
    baseline.learn(jammed, 1, 1.5)
    assert baseline.judge(jammed, 1.5, 2) == LinkFinding("ok", 0.0, None)
    assert baseline.judge(grid(**MODEM | {"snr_db": 2}), 1.5, 2).p_interference > 0.5


@pytest.mark.parametrize("run", ["run1", "run2"])
def test_jammers_of_an_lte_stack_are_found(shared_data, run):
    alarmed = srsran_alarms(shared_data / "srsran", run)
    assert alarmed["jammed"].mean() >= 0.9
    assert not alarmed["clean"].any() and not alarmed["fade"].any()


def test_neither_recovery_nor_a_fade_alarms(shared_data):
    alarmed = srsran_alarms(shared_data / "srsran", "jammed")
    assert alarmed.pop("jammed").sum() == 10
    assert [each.sum() for each in alarmed.values()] == [0, 0, 0]


@pytest.mark.parametrize("name", ["driving_1", "driving_2", "static_1", "static_2"])
def test_real_modems_seldom_alarm(shared_data, name):
    assert alarms(*gnettrack(shared_data / f"kpi/gnettrack_{name}.csv"))[1].mean() <= 0.01
