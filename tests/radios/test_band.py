"""The whole band is heard, through the real gr-uhd on the stand-in."""

import numpy as np
import pytest
from csi_scenes import STATIONS, wifi_loop
from gnuradio.phyguard.jamming.site import SiteProfile
from gnuradio.phyguard.recordings.csi import open_tracks
from standin.tones import ToneTrial


@pytest.mark.parametrize(("rate_hz", "middle"), [(10e6, 0), (20e6, 0), (30.72e6, 0), (56e6, 0.05)])
def test_tones_in_the_band_are_found_where_they_are_and_no_others(standin, rate_hz, middle):
    trial = ToneTrial(standin, rate_hz)
    assert not any(verdict["jammed"] for verdict in trial.job.records)  # the DC line is no jammer
    for place in (-0.45, middle, 0.45):
        assert trial.reported(place, -0.6, 0.6, 0.7) == pytest.approx([place], abs=1 / 256)
    assert trial.job.stop().status == 0


BY_HAND = """
import sys, time, numpy as np
from gnuradio import blocks, gr, uhd
count = int(sys.argv[2])
source = uhd.usrp_source(sys.argv[1], uhd.stream_args(cpu_format="fc32", channels=list(range(count))))
source.set_samp_rate(float(sys.argv[3]))
source.set_center_freq(uhd.tune_request(2.437e9, 5e6), 0)
source.set_gain(40)
"""
PEAKS = """
power = np.abs(np.fft.fft(source.finite_acquisition(1000) * np.hanning(1000)))
print(sorted({round(mhz) for mhz in np.fft.fftfreq(1000, 1 / 20)[power > 10].tolist()}))
"""


def test_the_stand_in_wraps_when_uhd_is_left_to_choose_the_clock(standin):
    standin.play("tone 2.430e9 -20", "tone 2.449e9 -20", "dc -20")
    assert standin.ask(BY_HAND + PEAKS, standin.args(), 1, 20e6) == [-8, 5]
    assert standin.ask(BY_HAND + PEAKS, standin.args(master_clock_rate=40e6), 1, 20e6) == [-7, 5]


def test_the_stand_in_sends_nothing_after_a_start_time_that_a_new_clock_made_late(standin):
    start = """
source.set_start_time(source.get_time_now() + uhd.time_spec(1.0))
top = gr.top_block()
sink = blocks.null_sink(8)
for channel in range(count):
    top.connect((source, channel), (sink, channel))
top.start()
"""
    report = """
while "rx error" not in open("stdout").read() + open("stderr").read():
    time.sleep(0.05)
top.stop(), top.wait()
print("\\n", source.nitems_written(0))
"""
    assert standin.ask(BY_HAND + start + report, standin.args(), 2, 10e6) == 0


def test_site_notes_where_dc_really_lies(standin, tmp_path):
    options = "--rate", "2M", "--freq", "5999.8M"  # the oscillator stops at 6 GHz
    job = standin.run("site", "-o", "lab.site", "--duration", 2, *standin.options(), *options)
    assert job.status == 0, job.log
    assert SiteProfile.load(tmp_path / "lab.site").dc_offset_hz == pytest.approx(0.2e6, abs=1)


@pytest.mark.parametrize(
    ("options", "product", "message"),
    [
        (("--rate", "25M", "--freq", "1G", "--lo-offset", "55M"), "N310", "would wrap the band"),
        (("--rate", "20M", "--freq", "6.02G"), "B210", "oscillator stops at 6 GHz"),
    ],
)
def test_a_tuning_that_the_open_radio_cannot_hear_is_refused(standin, options, product, message):
    job = standin.run("record", "-o", "set", "--label", "benign", *standin.options(product=product), *options)
    assert (job.status, message in job.log) == (1, True), job.log


@pytest.mark.parametrize("rate_hz", [20e6, 10e6])
def test_csi_record_hears_every_subcarrier_on_two_channels(standin, tmp_path, rate_hz):
    samples, channel = wifi_loop()
    standin.loop(samples, rate_hz, 2.437e9)
    tuning = "--freq", "2.437G", "--rate", rate_hz, "--address", STATIONS[0]
    job = standin.run("csi", "record", *standin.options(), *tuning, "--count", 20, "-o", "out.npz")
    assert job.status == 0, job.log
    (track,) = open_tracks(tmp_path / "out.npz")
    np.testing.assert_allclose(np.abs(track.csi[:]).mean(axis=0), np.abs(channel), rtol=0.1)
