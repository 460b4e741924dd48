"""Collects live KPIs from one source, reports when it fails, and reconnects."""

import math
import re
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from ...core.addresses import split_address
from ...core.errors import InputError, describe
from ...core.health import Notify, report_health
from ...core.log import log
from ..stations import Sample
from . import connections, probe
from .dumps import IDLE_S, Connection, Dump, Garbled, Skipped
from .flood import MOST_CORE_SHARE, MOST_REPORTS_PER_S, Allowance
from .sampler import Sampler
from .srsran import live as srsran_live

INTERVALS_S = {"iw-station": 0.1, "iw-survey": 0.1, "proc-wireless": 0.1, "quectel": 0.25, "probe": 0.05}
"""How often a source is asked by default. srsRAN and OAI report at their own pace."""
LEAST_INTERVAL_S, MOST_INTERVAL_S = 0.001, 86400
_RETRY_S = 0.5
_CALM_S = 3.0


class Collector:
    """One live source.

    Args:
        source: ``iw-station``, ``iw-survey``, ``proc-wireless``, ``quectel``, ``srsran``, ``oai`` or ``probe``.
        address: an interface, serial port, file or network address; empty for the source's usual one.
        station: the MAC address or RNTI to follow, where the source has several; empty for a summary.
        interval_s: how often to ask; 0 for the source's default.
        timeout_s: a source that gives nothing for this much longer than that is reported.

    Attributes:
        skipped: how many reports were not read, because they came too fast.
    """

    def __init__(
        self, source: str, address: str = "", station: str = "", interval_s: float = 0, timeout_s: float = 3
    ) -> None:
        if (
            not (interval_s == 0 or LEAST_INTERVAL_S <= interval_s <= MOST_INTERVAL_S)
            or not 0 < timeout_s < math.inf
        ):
            raise InputError(
                f"a KPI source's interval must be from {LEAST_INTERVAL_S} s to a day, and its timeout above zero"
            )
        interval_s = interval_s or INTERVALS_S.get(source, 0)
        self.name = f"{source}:{address}" if address else source
        self._connect = _connector(source, address, interval_s)
        if source not in ("iw-station", "srsran", "oai"):
            station = address if source == "proc-wireless" and "/" not in address else ""
        self._sampler = Sampler(source, station)
        self._timeout_s = timeout_s + interval_s
        self._failing = False
        self._may_rest = source != "probe"  # a rest would count as round-trip time
        self.skipped = 0
        self._flooded_s: float | None = None

    def run(
        self,
        stop: threading.Event,
        on_sample: Callable[[Sample], None],
        on_health: Notify = lambda health: None,
        on_wait: Callable[[float], None] = lambda seconds: None,
    ) -> None:
        """Collect until ``stop``. Each failure, flood and recovery is logged and passed to ``on_health`` once.

        ``on_wait`` is told how long it may be until the next call, so that samples can be sent on in batches.
        """
        cpu, used_s = Allowance(MOST_CORE_SHARE), time.thread_time()
        while not stop.is_set():
            with closing(self._items(stop)) as items:
                for item in items:
                    if isinstance(item, dict):
                        self._report(None, on_health)
                        on_sample(item)
                    elif isinstance(item, str):
                        self._report(item, on_health)
                    elif isinstance(item, Skipped):
                        self._note_flood(item.count, on_health)
                    else:
                        used_s, before_s = time.thread_time(), used_s
                        rest_s = cpu.spend(used_s - before_s) * self._may_rest
                        on_wait(item + rest_s)
                        self._note_flood(0, on_health)
                        _sleep(rest_s, stop)
            on_wait(_RETRY_S)
            _sleep(_RETRY_S, stop)
        if self._flooded_s is not None:
            log.warning("KPI source %s: %s reports were skipped in all", self.name, f"{self.skipped:,}")

    def _items(self, stop: threading.Event) -> Generator[Sample | Skipped | float | str, None, None]:
        """Yield what one connection does, with samples for its dumps, and at last what went wrong with it."""
        self._sampler.forget()
        heard_s, garbled = time.monotonic(), None
        try:
            with closing(self._connect()) as connection:
                for item in connection:
                    now_s = time.monotonic()
                    if stop.is_set():
                        return
                    if isinstance(item, Dump):
                        then_s = item.arrived_s or now_s
                        yield {"time": time.time() - (now_s - then_s), **self._sampler.sample(item, then_s)}
                        heard_s, garbled = time.monotonic(), None
                    elif isinstance(item, Garbled):
                        garbled = item.text
                    else:
                        yield item
                    if now_s - heard_s > self._timeout_s:
                        silent = f"nothing has arrived for {self._timeout_s:.3g} s"
                        raise InputError(
                            silent if garbled is None else f"cannot read {garbled.strip()[:60]!r}"
                        )
        except Exception as error:  # whatever equipment or its library does, the detector carries on
            yield describe(error)

    def _report(self, problem: str | None, on_health: Notify) -> None:
        if bool(problem) != self._failing:
            self._failing = bool(problem)
            text = f": {problem}; trying again" if problem else " is back"
            self._health(on_health, "kpi_source", self._failing, text)

    def _note_flood(self, skipped: int, on_health: Notify) -> None:
        self.skipped += skipped
        if skipped:
            self._flooded_s, before_s = time.monotonic(), self._flooded_s
            if before_s is not None:
                return
            text = f" sends more than can be read ({MOST_REPORTS_PER_S:,} reports a second at most): skipping some"
        elif self._flooded_s is not None and time.monotonic() - self._flooded_s > _CALM_S:
            self._flooded_s, text = None, f" has calmed down: {self.skipped:,} reports were skipped in all"
        else:
            return
        self._health(on_health, "kpi_flood", bool(skipped), text, skipped=self.skipped)

    def _health(self, on_health: Notify, kind: str, active: bool, text: str, **more: Any) -> None:
        report_health(on_health, kind, active, f"KPI source {self.name}{text}", source=self.name, **more)


def _sleep(seconds: float, stop: threading.Event) -> None:
    """On Python 3.10, ``stop.wait`` goes by the wall clock, and would oversleep if that were stepped back."""
    while seconds > 0 and not stop.is_set():
        time.sleep(min(seconds, IDLE_S))
        seconds -= IDLE_S


def _connector(source: str, address: str, interval_s: float) -> Callable[[], Connection]:
    """Return what opens the source. A bad address is an error now; absent equipment is not."""
    if source in ("iw-station", "iw-survey"):
        read = connections.iw_station if source == "iw-station" else connections.iw_survey
        return partial(read, address, interval_s)
    if source == "proc-wireless":
        path = address if "/" in address else "/proc/net/wireless"
        return partial(connections.proc_wireless, Path(path), interval_s)
    if source == "quectel":
        return partial(connections.quectel_modem, address, interval_s)
    if source == "oai":
        return partial(connections.oai_file, _path(address or "nrMAC_stats.log"))
    if source == "probe":
        if not address:
            raise InputError("the probe needs the address of a host that runs 'phyguard kpi --echo'")
        return partial(probe.probe, *split_address(address, probe.PORT), interval_s)
    if source != "srsran":
        raise InputError(f"{source!r} is not a KPI source: they are {', '.join(INTERVALS_S)}, srsran and oai")
    if address.startswith("ws://"):
        return partial(srsran_live.websocket, *split_address(address, 8001))
    if re.fullmatch(r"udp://.*|[^/]*:\d+|[\d.]*", address):
        return partial(srsran_live.udp, *split_address(address, 55555))
    if "://" in address:
        raise InputError(
            f"{address!r} is not an srsRAN address: give udp://HOST:PORT, ws://HOST:PORT or a file"
        )
    return partial(srsran_live.console, _path(address))


def _path(address: str) -> Path:
    try:
        return Path(address).expanduser()
    except (RuntimeError, ValueError):
        raise InputError(f"{address!r} is in the home of an unknown user: give the whole path") from None
