"""Network addresses as users type them."""

from urllib.parse import urlsplit

from .errors import InputError


def split_address(address: str, default_port: int) -> tuple[str, int]:
    """Return the host and port of ``host``, ``host:port``, ``[::1]:port`` or a bare port, which is on loopback."""
    text = address.rpartition("://")[2]
    try:
        parts = urlsplit(f"//:{text}" if text.isdecimal() else f"//{text}")
        return parts.hostname or "127.0.0.1", default_port if parts.port is None else parts.port
    except ValueError:
        raise InputError(f"{address!r} is not an address such as 127.0.0.1:{default_port}") from None


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
