"""The drivers are mocks: no device is opened."""

import argparse
import sys
from unittest.mock import MagicMock, call

import pytest
from gnuradio.phyguard.cli.options.common import add_recording_options
from gnuradio.phyguard.cli.options.radio import add_radio_options, radio_from
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.flowgraphs.radio import Radio, default_lo_offset, open_radio


@pytest.fixture(autouse=True)
def driver(monkeypatch):
    mock = MagicMock()
    mock.tune_request = lambda *values: values
    mock.time_spec = float
    mock.usrp_source.return_value.get_samp_rate.return_value = 20e6
    mock.usrp_source.return_value.get_time_now.return_value.get_real_secs.return_value = 2.0
    mock.source.return_value.get_sample_rate.return_value = 2e6
    for name in ("uhd", "soapy"):
        monkeypatch.setitem(sys.modules, f"gnuradio.{name}", mock)
    return mock


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ("", "type=b200,num_recv_frames=256"),
        ("serial=31F2", "type=b200,serial=31F2,num_recv_frames=256"),
        ("type=x300, num_recv_frames=64", "type=x300,num_recv_frames=64"),
        ("addr=127.0.0.1", "addr=127.0.0.1,num_recv_frames=256"),
    ],
)
def test_uhd_always_gets_a_type_or_an_address(driver, given, used):
    open_radio(Radio(args=given))
    assert driver.usrp_source.call_args.args[0] == used


def test_two_channels_are_tuned_alike_and_start_together(driver):
    source = open_radio(Radio(channels=2, antenna="RX2", gain_db=30))
    assert source.set_center_freq.mock_calls == [call((2.437e9, 5e6), 0), call((2.437e9, 5e6), 1)]
    assert source.set_gain.mock_calls == [call(30, 0), call(30, 1)]
    source.set_start_time.assert_called_once_with(3.0)


def test_lo_offset():
    assert (default_lo_offset(30.72e6), default_lo_offset(50e6)) == (7.68e6, 2e6)
    assert Radio(lo_offset_hz=0).lo_offset_hz == Radio("soapy", "driver=rtlsdr").lo_offset_hz == 0


def test_soapy_runs_at_a_fixed_gain():
    source = open_radio(Radio("soapy", "driver=rtlsdr", 2e6, 868e6, 20))
    source.set_gain_mode.assert_called_once_with(0, False)
    source.set_frequency.assert_called_once_with(0, 868e6)


def test_errors_name_the_cause(driver):
    with pytest.raises(InputError, match="gives 20 MS/s when asked for 70 MS/s"):
        open_radio(Radio(rate_hz=70e6))
    with pytest.raises(InputError, match="driver=rtlsdr"):
        Radio("soapy")
    driver.usrp_source.side_effect = RuntimeError("No devices found for ----->\nDevice Address:")
    with pytest.raises(InputError, match=r"type=b200.*No devices found for -----> Device"):
        open_radio(Radio())


def test_options_make_a_radio():
    parser = argparse.ArgumentParser()
    add_recording_options(parser)
    add_radio_options(parser)
    args = parser.parse_args(["--rate", "10M", "--freq", "5.18G", "--gain", "25"])
    assert radio_from(args, 2) == Radio("uhd", "", 10e6, 5.18e9, 25, "", 2, 2.5e6)
    with pytest.raises(InputError, match="--freq"):
        radio_from(parser.parse_args([]))
