"""Collects live KPIs from one source, reports when it fails, and reconnects."""

import math
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Any

from ...core.errors import InputError, describe
from ...core.health import Notify, report_health
from ...core.log import log
from ..stations import Sample
from .dumps import IDLE_S, Dump, Garbled, Skipped
from .flood import MOST_CORE_SHARE, MOST_REPORTS_PER_S, RateLimit
from .kinds import kind_of
from .sampler import Sampler

LEAST_INTERVAL_S, MOST_INTERVAL_S = 0.001, 86400
_RETRY_S = 0.5
_CALM_S = 3.0


class Collector:
    """One live source.

    Args:
        source: a key of ``kinds.SOURCES``.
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
        kind = kind_of(source)
        interval_s = interval_s or kind.interval_s
        self.name = f"{source}:{address}" if address else source
        self._connect = partial(kind.connect, address, interval_s)
        self._connect().close()  # a bad address is an error now; absent equipment is not
        if kind.picked_by != "station":
            station = address if kind.picked_by == "interface" and "/" not in address else ""
        self._sampler = Sampler(source, station)
        self._timeout_s = timeout_s + interval_s
        self._failing = False
        self._may_rest = kind.may_rest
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
        cpu, used_s = RateLimit(MOST_CORE_SHARE), time.thread_time()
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
