"""One radio on several channels, through the real gr-uhd and gr-soapy on the stand-in."""

import json
from collections import Counter
from types import SimpleNamespace

import pytest
from gnuradio.phyguard.jamming.sites import Site
from gnuradio.phyguard.recordings.iq import open_recording
from gnuradio.phyguard.service.outputs.metrics.collector import SensorCollector

QUIET = "noise -40", "dc -45"
CHANNELS_HZ = [1e9 + 5e6 * k for k in range(5)]
FIVE = "--freq", ",".join(map(str, CHANNELS_HZ)), "--rate", "2M"


def events_in(path):
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if event["event"] != "health"]


@pytest.mark.parametrize(("driver", "product"), [("uhd", "B210"), ("soapy", "HackRF")])
def test_a_jammer_raises_an_event_for_its_channel_alone(standin, tmp_path, driver, product):
    quiet = ["noise -30"] if product == "HackRF" else QUIET
    standin.play(*quiet)
    outputs = "--json", "--events", "events", "--capture", "iq"
    job = standin.start("monitor", *standin.options(driver, product=product), *FIVE, *outputs)
    job.until(lambda: job.records and job.records[-1]["end"] > 2)
    standin.play(*quiet, "tone 1009.7e6 -10")
    job.until(lambda: events_in(tmp_path / "events"))
    raised = len(job.records)
    job.until(lambda: len(job.records) > raised + 20)
    assert job.stop().status == 0, job.log

    start, end = events_in(tmp_path / "events")
    assert (start["kind"], start["frequency_hz"], end["event"]) == ("single_tone", 1.01e9, "end")
    assert start["interference"]["frequency_hz"] == pytest.approx(1009.7e6, abs=8e3)
    assert {verdict["frequency_hz"] for verdict in job.records if verdict["jammed"]} == {1.01e9}
    visits = Counter()
    for verdict in job.records[raised:]:
        visits[verdict["frequency_hz"]] += verdict["visits"]
    assert sorted(visits) == CHANNELS_HZ and visits.most_common(1)[0][0] == 1.01e9
    assert (
        "overflows" not in job.log or product == "HackRF"
    )  # a slow host looks like them, without timestamps
    capture = open_recording(next((tmp_path / "iq").glob("*.sigmf-meta")))
    levels = abs(capture.read())
    silent = int((levels > 0).argmax())  # an overflow puts off the stand-in's silence after a retune
    assert capture.frequency_hz == 1.01e9 and silent < 0.002 * capture.rate_hz
    assert levels[silent:].min() > 0.1


def test_the_alarm_metric_stays_on_while_any_channel_has_an_event():
    collector = SensorCollector(SimpleNamespace(chain="jamming"), None)
    shown = []
    for edge in ("start", "start", "end", "end"):
        collector.event({"event": edge, "kind": "pulse"})
        shown.append(collector._active.collect()[0].samples[0].value)
    assert shown == [1, 1, 1, 0]


def test_site_learns_a_band_and_its_neighbour(standin, tmp_path):
    standin.play(*QUIET, "tone 1004.4e6 -25")
    scan = *standin.options(), "--scan", "1000M:1005.4M", "--rate", "2M"
    assert standin.run("site", "-o", "lab.site", "--duration", 8, *scan).status == 0
    profiles = Site.load(tmp_path / "lab.site").profiles
    assert [profile.frequency_hz for profile in profiles] == [1000.9e6, 1002.7e6, 1004.5e6]
    job = standin.run(
        "monitor", *scan, "--site", "lab.site", "--duration", 1.5, "--keep-background", "kept", "--json"
    )
    assert len(list((tmp_path / "kept").iterdir())) == 3
    assert {(verdict["frequency_hz"], verdict["label"]) for verdict in job.records} == {
        (profile.frequency_hz, "benign") for profile in profiles
    }


@pytest.mark.parametrize(("driver", "product"), [("uhd", "B210"), ("soapy", "HackRF")])
def test_a_channel_out_of_reach_is_refused_at_the_start(standin, driver, product):
    job = standin.run("monitor", *standin.options(driver, product=product), "--freq", "1G,7G", "--rate", "2M")
    assert (job.status, "7 GHz" in job.log, job.out) == (2, True, ""), job.log


@pytest.mark.parametrize(
    ("command", "kept"),
    [(("record", "--label", "benign"), "out holds the 2 windows so far"), (("site",), "nothing was saved")],
)
def test_record_and_site_notice_a_stall(standin, command, kept):
    radio = *standin.options(fault="stall", fault_at=1_100_000), "--freq", "1G", "--rate", "1M"
    job = standin.run(*command, *radio, "--stall-timeout", 1, "-o", "out")
    assert (job.status, "has sent no samples for 1 s" in job.log, kept in job.log) == (1, True, True), job.log
