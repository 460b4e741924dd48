"""UDP sockets."""

import socket
import struct
import time
from contextlib import suppress
from typing import Any

_SO_TIMESTAMP, _SO_RXQ_OVFL = 29, 40  # Linux's, which Python does not name
_TIMEVAL, _COUNTER = struct.Struct("ll"), struct.Struct("I")
_MOST_AT_ONCE = 1024


def udp_socket(host: str, port: int, listen: bool) -> socket.socket:
    """Return a UDP socket that is bound, or connected, to an address."""
    target: Any
    family, kind, protocol, _, target = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    udp = socket.socket(family, kind, protocol)
    try:
        (udp.bind if listen else udp.connect)(target)
    except OSError:
        udp.close()
        raise
    return udp


class DatagramReader:
    """Reads what has gathered on a UDP socket. The kernel says when each datagram came, and how many it lost."""

    def __init__(self, udp: socket.socket) -> None:
        self._udp, self._dropped = udp, 0
        udp.setblocking(False)
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 18)
        udp.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
        udp.setsockopt(socket.SOL_SOCKET, _SO_RXQ_OVFL, 1)

    def take(self) -> tuple[list[tuple[bytes, float]], int]:
        """Return the datagrams with their arrival by the monotonic clock, and how many were lost before them."""
        received = []
        with suppress(BlockingIOError):
            for _ in range(_MOST_AT_ONCE):
                received.append(self._udp.recvmsg(1 << 16, 64))
        now_s, wall_s, before = time.monotonic(), time.clock_gettime(time.CLOCK_REALTIME), self._dropped
        datagrams = []
        for data, notes, _, _ in received:
            age_s = 0.0
            for _, kind, note in notes:
                if kind == _SO_TIMESTAMP:
                    seconds, microseconds = _TIMEVAL.unpack(note)
                    age_s = wall_s - seconds - microseconds / 1e6
                else:
                    (self._dropped,) = _COUNTER.unpack(note)
            # An age beyond these bounds means that the host's clock was stepped meanwhile.
            datagrams.append((data, now_s - age_s if 0 < age_s < 2 else now_s))
        return datagrams, (self._dropped - before) % (1 << 32)
