"""A sensor's Prometheus metrics."""

import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import ThreadingHTTPServer
from typing import TYPE_CHECKING, Any

import prometheus_client as prometheus
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from .. import __version__
from ..core.addresses import join_address
from ..core.clock import parse_utc, wall_offset_s
from ..core.errors import InputError
from ..core.log import log
from ..models.labels import KNOWN_LABELS, NO_DATA
from ._monitor_outputs import Outputs
from .printing import Record

if TYPE_CHECKING:
    from ..flowgraphs.service import Sensor

_LABELS = {
    "jamming": (NO_DATA, *KNOWN_LABELS),
    "spoofing": ("genuine", "no_data", "spoofed"),
}
_READINGS = {
    "samples": (CounterMetricFamily, "samples", "Samples from the radio, on each channel"),
    "overflows": (CounterMetricFamily, "overflows", "Times that the radio's samples were lost"),
    "shed": (CounterMetricFamily, "shed_windows", "Windows or snapshots dropped by a chain that was behind"),
    "kpi_age_s": (
        GaugeMetricFamily,
        "kpi_age_seconds",
        "Since the newest live KPI sample, or since the start",
    ),
    "kpi_late": (CounterMetricFamily, "kpi_late_samples", "KPI samples that came after their rows had gone"),
    "kpi_dropped": (CounterMetricFamily, "kpi_dropped_samples", "KPI samples dropped in a flood"),
    "capture_bytes": (
        GaugeMetricFamily,
        "capture_bytes",
        "Size of the captures that count towards the quota",
    ),
}
_LATENCIES_S = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)
_CLOCK_STEP_S, _SETTLING_S = 0.1, 6.0
"""After the host's clock has stepped, UTC stamps take a while to follow it."""
_MOST_CLIENTS, _CLIENT_PATIENCE_S = 16, 5.0


class _Server(ThreadingHTTPServer):
    """Clients that connect and then say or read nothing cannot use up the sensor's threads and files."""

    request_queue_size = 64

    def __init__(self, host: str, port: int, registry: prometheus.CollectorRegistry) -> None:
        self.address_family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        self._clients: list[socket.socket] = []
        super().__init__(address, prometheus.MetricsHandler.factory(registry))  # type: ignore[arg-type]

    def process_request(self, request: Any, client_address: Any) -> None:
        request.settimeout(_CLIENT_PATIENCE_S)
        self._clients = [client for client in self._clients if client.fileno() >= 0] + [request]
        if len(self._clients) > _MOST_CLIENTS:
            with suppress(OSError):
                self._clients.pop(0).shutdown(socket.SHUT_RDWR)
        super().process_request(request, client_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(error := sys.exc_info()[1], OSError):
            log.warning("metrics could not be served: %s", error)


class _Metrics(Collector):
    def __init__(self, chain: str, sensor: "Sensor", outputs: Outputs) -> None:
        self._chain, self._sensor, self._outputs = chain, sensor, outputs
        self._clock_s, self._settled_s = wall_offset_s(), 0.0
        self.registry = prometheus.CollectorRegistry()
        ours: dict = {"namespace": "phyguard", "registry": self.registry}
        self._verdicts = prometheus.Counter("verdicts", "Verdicts given", ["label"], **ours)
        self._events = prometheus.Counter("events", "Events begun", ["kind"], **ours)
        self._active = prometheus.Gauge("event_active", "1 from an event's start to its end", **ours)
        self._problems = prometheus.Gauge("health_problem", "1 while it lasts", ["kind", "source"], **ours)
        self._newest = prometheus.Gauge("last_verdict_timestamp_seconds", "0 before the first", **ours)
        self._latency = prometheus.Histogram(
            "verdict_latency_seconds",
            "From a whole window or packet to its verdict",
            buckets=_LATENCIES_S,
            **ours,
        )
        # A counter that first appears at 1 shows no increase, so an alert would miss the first event.
        for label in _LABELS[chain]:
            self._verdicts.labels(label)
        for kind in _LABELS[chain][2:] if chain == "jamming" else ("jump", "unfamiliar"):
            self._events.labels(kind)
        prometheus.ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def verdict(self, verdict: Record) -> None:
        if self._chain == "jamming":
            label, latency_s = verdict["label"], verdict.get("latency_ms", 0) / 1e3
        else:
            label = {False: "genuine", None: "no_data", True: "spoofed"}[verdict["spoofed"]]
            latency_s = self._since(verdict["utc"])
        self._verdicts.labels(label).inc()
        if latency_s is not None:
            self._latency.observe(latency_s)
        self._newest.set_to_current_time()

    def _since(self, utc: str) -> float | None:
        """Return None while a step of the host's clock would count as latency."""
        now_s, steady_s = time.time(), time.monotonic()
        if abs((clock_s := wall_offset_s()) - self._clock_s) > _CLOCK_STEP_S:
            self._clock_s, self._settled_s = clock_s, steady_s + _SETTLING_S
        return None if steady_s < self._settled_s else max(0.0, now_s - parse_utc(utc))

    def event(self, event: Record) -> None:
        if event["event"] == "health":
            self._problems.labels(event["kind"], event.get("source", "")).set(event["active"])
            return
        self._active.set(event["event"] == "start")
        if event["event"] == "start":
            self._events.labels(event["kind"]).inc()

    def collect(self) -> Iterator[Metric]:
        readings = self._sensor.readings()
        for key, (family, name, meaning) in _READINGS.items():
            if key in readings:
                yield family(f"phyguard_{name}", meaning, readings[key])
        about = {"sensor": self._outputs.sensor, "chain": self._chain, "version": __version__}
        about |= {key: readings[key] for key in ("model", "provider")}
        info = GaugeMetricFamily(
            "phyguard_info", "The sensor, and the model that runs now", labels=list(about)
        )
        info.add_metric(list(about.values()), 1)
        yield info
        lost = {outbox.name: outbox.lost for outbox in self._outputs.outboxes}
        yield _counts("phyguard_lost_records", "Records that an output could not take", "output", lost)
        if "captures" in readings:
            yield _counts(
                "phyguard_captures", "Events whose IQ was asked for", "outcome", readings["captures"]
            )


def _counts(name: str, meaning: str, label: str, counts: dict[str, int]) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family


@contextmanager
def serving(address: tuple[str, int], chain: str, sensor: "Sensor", outputs: Outputs) -> Iterator[None]:
    """Answer scrapes at ``address`` meanwhile."""
    prometheus.disable_created_metrics()
    metrics, (host, port) = _Metrics(chain, sensor, outputs), address
    try:
        server = _Server(host, port, metrics.registry)
    except OSError as error:
        raise InputError(
            f"cannot serve metrics on {host}:{port} ({error.strerror}): change --metrics"
        ) from error
    threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
    # First, so that whoever has seen a record finds it counted.
    outputs.verdict_listeners.insert(0, metrics.verdict)
    outputs.event_listeners.insert(0, metrics.event)
    log.info("metrics are at http://%s/metrics", join_address(host, server.server_port))
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
