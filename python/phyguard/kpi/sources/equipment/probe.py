"""The UDP probe for round-trip time, jitter and loss, and the responder that echoes it."""

import errno
import os
import select
import socket
import struct
import threading
import time
from collections import deque
from contextlib import suppress
from itertools import takewhile

from ....core.addresses import split_address
from ....core.errors import InputError
from ..dumps import IDLE_S, Connection, Dump, Reading, Skipped
from ..flood import RateLimit
from ..udp import udp_socket

PORT = 47474
TIMEOUT_S = 1.0
"""A probe that has not come back after this long is lost."""

_PACKET = struct.Struct("!4s8sQ")  # a mark with the format's version, the prober's token, the probe's number
_PROBE, _ECHO = b"PGp1", b"PGe1"
_NO_ROUTE = (
    errno.ENETUNREACH,
    errno.EHOSTUNREACH,
    errno.ENETDOWN,
    errno.EHOSTDOWN,
    errno.EADDRNOTAVAIL,
    errno.ENOBUFS,
    errno.EAGAIN,
)


class ProbeStatistics:
    """Keeps the books on probes. Loss is over the last ``memory`` probes whose fate is known."""

    def __init__(self, memory: int = 10) -> None:
        self.answered = False
        self._sent_s: dict[int, float] = {}
        self._lost: deque[bool] = deque(maxlen=memory)
        self._rtt_ms: float | None = None
        self._jitter_ms: float | None = None

    def sent(self, number: int, now_s: float) -> None:
        self._sent_s[number] = now_s

    def echoed(self, number: int, now_s: float) -> Reading | None:
        """Return the KPIs after an echo, or None for one that is repeated or too late."""
        if number not in self._sent_s:
            return None
        # Overtaken by three, a probe is lost: waiting longer would report an outage after its end.
        for overtaken in list(takewhile(lambda n: n <= number - 3, self._sent_s)):
            del self._sent_s[overtaken]
            if self.answered:
                self._settle(True)
        self.answered = True
        before, self._rtt_ms = self._rtt_ms, (now_s - self._sent_s.pop(number)) * 1e3
        if before is not None:  # RFC 3550's estimator, but started from the first difference and not from 0
            step = abs(self._rtt_ms - before)
            self._jitter_ms = (
                step if self._jitter_ms is None else self._jitter_ms + (step - self._jitter_ms) / 16
            )
        jitter_ms = None if self._jitter_ms is None else round(self._jitter_ms, 4)
        return {"rtt_ms": round(self._rtt_ms, 4), "jitter_ms": jitter_ms, **self._settle(False)}

    def expired(self, now_s: float) -> Reading | None:
        """Give up on probes that are overdue, and return the KPIs if there were any."""
        reading = None
        for number in list(takewhile(lambda n: now_s - self._sent_s[n] > TIMEOUT_S, self._sent_s)):
            del self._sent_s[number]
            # Until the first echo, silence may be a wrong address or a firewall: no evidence on the link.
            reading = self._settle(True) if self.answered else None
        return reading

    def _settle(self, lost: bool) -> Reading:
        self._lost.append(lost)
        return {"packet_loss": sum(self._lost) / len(self._lost)}


def connect(address: str, interval_s: float) -> Connection:
    if not address:
        raise InputError("the probe needs the address of a host that runs 'phyguard kpi --echo'")
    return _probe(*split_address(address, PORT), interval_s)


def _probe(host: str, port: int, interval_s: float) -> Connection:
    """Probe a responder, and yield a dump for each echo or loss."""
    statistics, token, number = ProbeStatistics(), os.urandom(8), 0
    rate_limit = RateLimit()
    with udp_socket(host, port, listen=False) as udp:
        udp.setblocking(False)
        due_s = time.monotonic()
        while True:
            reading = None
            try:
                if (now_s := time.monotonic()) >= due_s:
                    number, due_s = number + 1, max(due_s + interval_s, now_s)
                    statistics.sent(number, now_s)
                    udp.send(_PACKET.pack(_PROBE, token, number))
                wait_s = min(IDLE_S, max(0.0, due_s - time.monotonic()))
                if select.select([udp], [], [], wait_s)[0]:
                    packet = udp.recv(64)
                    if len(packet) == _PACKET.size and packet[4:12] == token:
                        reading = statistics.echoed(_PACKET.unpack(packet)[2], time.monotonic())
                    if not reading and not rate_limit.admits():
                        yield Skipped(1)
                        time.sleep(0.001)
            except ConnectionRefusedError:  # the host answered, so the link works
                raise InputError("nothing answers on that port: run 'phyguard kpi --echo' there") from None
            except OSError as error:
                if error.errno not in _NO_ROUTE:  # with no route, the link is down and the probe is lost
                    raise
            if reading := reading or statistics.expired(time.monotonic()):
                yield Dump(None, [reading])
            yield min(IDLE_S, interval_s)


def respond(udp: socket.socket, stop: threading.Event) -> None:
    """Echo probes until ``stop``. An echo is no larger than its probe, and is never echoed in turn."""
    udp.settimeout(0.1)
    while not stop.is_set():
        with suppress(OSError):  # a timeout, or a prober that has gone
            packet, sender = udp.recvfrom(64)
            if len(packet) == _PACKET.size and packet.startswith(_PROBE):
                udp.sendto(_ECHO + packet[4:], sender)
