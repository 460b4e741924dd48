import pytest
from gnuradio.phyguard.core.addresses import join_address, server_address, split_address
from gnuradio.phyguard.core.errors import InputError


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("9466", ("127.0.0.1", 9466)),
        (" :0 ", ("127.0.0.1", 0)),
        ("tcp://*:5566", ("0.0.0.0", 5566)),
        ("http://sensor-1.lab:80", ("sensor-1.lab", 80)),
        ("[::1]:65535", ("::1", 65535)),
    ],
)
def test_an_address_reads_the_same_once_written(text, address):
    assert split_address(text) == split_address(join_address(*address)) == address


@pytest.mark.parametrize("text", ["", "localhost", "65536", "-1", "host:port", "a b:1", "::1:80", "[::1:80"])
def test_what_is_no_address_is_refused(text):
    with pytest.raises(InputError, match="is not PORT or HOST:PORT"):
        split_address(text)


def test_a_server_needs_a_host_and_may_leave_out_its_port():
    assert server_address("Fleet.lab", 9092) == ("fleet.lab", 9092)
    assert server_address("[fd00::1]:1", 9092) == ("fd00::1", 1)
    for text in ("", "9092", ":9092", "fleet.lab:0", "*:9092", "https://fleet.lab", "me@fleet.lab"):
        with pytest.raises(InputError, match=r"such as 192\.168\.1\.10, fleet\.lab:9092"):
            server_address(text, 9092)
