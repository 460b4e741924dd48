"""What is asked of a radio. No device is opened."""

import argparse

import pytest
from gnuradio.phyguard.cli.options.common import add_recording_options
from gnuradio.phyguard.cli.options.radio import add_radio_options, radio_from
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.flowgraphs.radio import Radio
from hypothesis import given, strategies


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("", "type=b200,num_recv_frames=256,master_clock_rate=40000000"),
        ("serial=31F2", "type=b200,serial=31F2,num_recv_frames=256,master_clock_rate=40000000"),
        ("type=,master_clock_rate=60e6", "type=b200,master_clock_rate=60e6,num_recv_frames=256"),
        ("type=x300, num_recv_frames=64, skip_dram", "type=x300,num_recv_frames=64,skip_dram"),
        ("mgmt_addr=127.0.0.1", "type=mpm,mgmt_addr=127.0.0.1,num_recv_frames=256"),
        ("addr=127.0.0.1", "addr=127.0.0.1,num_recv_frames=256"),
    ],
)
def test_uhd_always_gets_a_type_or_an_address(given, used):
    assert Radio(args=given).device_args == used


@pytest.mark.parametrize(
    ("channels", "rate", "clock", "offset"),
    [
        (1, 1, 32, 0.25),
        (1, 10, 40, 2.5),
        (1, 20, 40, 5),
        (1, 30.72, 61.44, 7.68),
        (1, 31, 31, 0),
        (1, 56, 56, 0),
        (2, 10, 20, 2.5),
        (2, 15.36, 30.72, 3.84),
        (2, 20, 20, 0),
    ],
)
def test_a_b200s_clock_and_offset(channels, rate, clock, offset):
    radio = Radio(rate_hz=rate * 1e6, channels=channels)
    assert (radio.clock_hz, radio.dc_offset_hz()) == pytest.approx((clock * 1e6, offset * 1e6))


@given(strategies.floats(32e3, 61.44e6), strategies.sampled_from([1, 2]))
def test_no_rate_wraps_and_an_offset_is_kept_wherever_the_rate_can_be_doubled(total_hz, channels):
    radio = Radio(rate_hz=total_hz / channels, channels=channels)
    assert radio.dc_offset_hz() + radio.rate_hz / 2 <= radio.clock_hz / 2 <= 30.72e6 / channels
    assert (radio.dc_offset_hz() > 0) == (total_hz <= 30.72e6)


def test_a_clock_that_is_not_ours_decides_the_offset():
    assert Radio(args="master_clock_rate=20e6").dc_offset_hz() == 0
    x300 = Radio(args="type=x300", rate_hz=50e6)
    assert (x300.dc_offset_hz(200e6), x300.dc_offset_hz(50e6)) == (2e6, 0)
    assert Radio(lo_offset_hz=0).dc_offset_hz() == Radio("soapy", "driver=rtlsdr").dc_offset_hz() == 0
    assert Radio(lo_offset_hz=-10e6).dc_offset_hz() == -10e6


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lo_offset_hz": -11e6}, "would wrap.*40 MHz leaves room for at most 10 MHz"),
        ({"lo_offset_hz": 5e6, "channels": 2}, "would wrap.*20 MHz leaves room for none"),
        ({"rate_hz": 40e6, "channels": 2}, "at most 30.72 MS/s on 2 channels"),
        ({"args": "master_clock_rate=40M"}, "write it in Hz"),
        ({"driver": "soapy"}, "driver=rtlsdr"),
    ],
)
def test_errors_name_the_cause(settings, message):
    with pytest.raises(InputError, match=message):
        Radio(**settings)


def test_options_make_a_radio():
    parser = argparse.ArgumentParser()
    add_recording_options(parser)
    add_radio_options(parser)
    args = parser.parse_args(["--rate", "10M", "--freq", "5.18G", "--gain", "25"])
    assert radio_from(args, 2) == Radio("uhd", "", 10e6, 5.18e9, 25, "", 2)
    with pytest.raises(InputError, match="--freq"):
        radio_from(parser.parse_args([]))
