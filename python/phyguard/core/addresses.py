"""Network addresses as users type them."""

import ipaddress
import re
from contextlib import suppress
from urllib.parse import urlsplit

from .errors import InputError

Address = tuple[str, int]
"""A host, without the brackets of IPv6, and a port."""

LOOPBACK, EVERY_INTERFACE = "127.0.0.1", "0.0.0.0"


def split_address(text: str, default_port: int | None = None) -> Address:
    """Read ``host``, ``host:port``, ``[::1]:port`` or a bare port, which is on loopback.

    A scheme such as ``tcp://`` is ignored, and the host ``*`` is every interface. With no ``default_port``,
    the text must give one.
    """
    bare = text.strip().rpartition("://")[2]
    with suppress(ValueError):
        parts = urlsplit(f"//:{bare}" if bare.isdecimal() else f"//{bare}")
        host = EVERY_INTERFACE if parts.hostname == "*" else parts.hostname or LOOPBACK
        port = default_port if parts.port is None else parts.port
        if port is not None and re.fullmatch(r"[\w.:%-]+", host):
            return host, port
    if default_port is None:
        raise InputError(f"{text!r} is not PORT or HOST:PORT, such as 9466")
    raise InputError(f"{text!r} is not an address such as {LOOPBACK}:{default_port}")


def server_address(text: str, default_port: int) -> Address:
    """Read an address that other hosts are told to connect to. A port alone will not do, nor will port 0."""
    with suppress(InputError):
        host, port = split_address(text, default_port)
        if port and host in text.lower() and re.fullmatch(r"[\w.:\[\]-]+", text, re.ASCII):
            return host, port
    raise InputError(
        f"{text!r} is not an address such as 192.168.1.10, fleet.lab:{default_port} or [fd00::1]:{default_port}"
    )


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_ip(host: str) -> bool:
    """Whether this is an IPv4 or IPv6 address, and not a name."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
