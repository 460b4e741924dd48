"""Tries a sample rate on the whole jamming chain, with a simulated jammer and KPIs played in real time."""

import gc
import math
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..blocks.fedjam_classifier import fedjam_classifier
from ..core.clock import parse_utc, wall_offset_s
from ..core.machine import memory_mb
from ..core.records import JammingVerdict
from ..flowgraphs.jamming import DetectorFlowgraph, Feed
from ..models.model import Model
from ..recordings.iq import open_recording
from ..recordings.iq.sigmf.writer import write_sigmf
from ..simulate.iq import Scene
from ..simulate.jammers import typical_jammer

_MOST_BEHIND_S = 0.1
"""What the Waterfall's input buffer holds. Any further behind, and the radio would have to wait."""
_SIMULATED_RATE_HZ = 10e6
_HOPELESS_S = 1.0
_BATCH_S = 0.02


class RateTrials:
    """Keeps a million samples in ``folder``, to loop at any rate. Jammed air costs most: the jammer is measured."""

    def __init__(self, folder: Path, model: Model, hop_s: float, kpi_rate_hz: float) -> None:
        self._model, self._hop_s, self._kpi_rate_hz = model, hop_s, kpi_rate_hz
        jammer = typical_jammer("wideband", _SIMULATED_RATE_HZ, 10)
        stretch = Scene.draw(0, "lte_fdd", _SIMULATED_RATE_HZ).next([jammer])
        path = write_sigmf(folder / "air", [stretch.samples], _SIMULATED_RATE_HZ, sample_format="cf32")
        self._air = path.with_suffix(".sigmf-data").rename(folder / "air.cf32")
        self._kpis = stretch.kpis.values

    def try_rate(self, rate_hz: float, duration_s: float, deadline_s: float = math.inf) -> dict[str, Any]:
        """Return whether the chain held this rate, and at what cost. Latency runs from a window's last sample.

        Raises TimeoutError once ``time.monotonic`` passes ``deadline_s``.
        """
        gc.collect()  # else the last trial's buffers would count as this one's memory
        latencies_ms: list[float] = []
        with_kpis = most_mb = 0

        def receive(verdict: JammingVerdict) -> None:
            nonlocal with_kpis
            ended_s = parse_utc(verdict["utc"] or "") + verdict["end"] - verdict["start"]
            latencies_ms.append(1e3 * (time.time() - ended_s))
            with_kpis += bool(verdict["kpi"])

        feed = Feed(open_recording(self._air, rate_hz), paced=True, repeat=True, duration_s=duration_s)
        classifier = fedjam_classifier(self._model, on_verdict=receive)
        top = DetectorFlowgraph(feed, classifier, self._hop_s, lambda _: None)
        origin_s, behind_s = math.inf, 0.0

        def watch() -> bool:
            nonlocal origin_s, behind_s, most_mb
            now_s, samples = time.monotonic(), top.waterfall.nitems_read(0)
            if now_s > deadline_s:
                raise TimeoutError
            if 0 < samples < round(duration_s * rate_hz):
                origin_s = min(origin_s, now_s - samples / rate_hz)
                behind_s = max(behind_s, now_s - samples / rate_hz - origin_s)
            most_mb = max(most_mb, memory_mb())
            return behind_s > _HOPELESS_S

        started_s, cpu_s = time.monotonic(), time.process_time()
        with self._sending_kpis(top.tagger):
            if not top.run_to_end(watch) and behind_s <= _HOPELESS_S:
                raise KeyboardInterrupt
        cores = (time.process_time() - cpu_s) / (time.monotonic() - started_s)
        usual_ms = statistics.median(latencies_ms or [math.inf])
        # A classifier that is slower than the hop sheds only once its queue is full, which may be after the trial.
        in_step = usual_ms / 1e3 <= self._hop_s + 2 * _MOST_BEHIND_S
        held = behind_s <= _MOST_BEHIND_S and not classifier.shed and in_step
        return {
            "rate_hz": rate_hz,
            "held": held,
            "behind_ms": round(1e3 * behind_s, 1),
            "shed": classifier.shed,
            "verdicts": len(latencies_ms),
            "verdicts_with_kpis": with_kpis,
            "cpu_cores": round(cores, 3),
            "memory_mb": most_mb,
            "latency_ms": round(usual_ms, 1) if held else None,
            "worst_latency_ms": round(max(latencies_ms), 1) if held else None,
        }

    @contextmanager
    def _sending_kpis(self, tagger: Any) -> Iterator[None]:
        """Send the samples from a thread, in batches, as a KPI Source does."""
        done = threading.Event()

        def send() -> None:
            start_s, sent = time.monotonic(), 0
            while not done.wait(_BATCH_S):
                counts = np.arange(sent, sent := math.ceil((time.monotonic() - start_s) * self._kpi_rate_hz))
                times_s = start_s + wall_offset_s() + counts / self._kpi_rate_hz
                batch = np.column_stack([times_s, self._kpis[counts % len(self._kpis)]])
                if len(batch):
                    tagger.add_samples(batch)

        if self._kpi_rate_hz:
            threading.Thread(target=send, name="KPIs", daemon=True).start()
        try:
            yield
        finally:
            done.set()
