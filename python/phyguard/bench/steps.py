"""The steps of ``phyguard bench``, within one time limit."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..core.files import scratch_folder
from ..core.log import log
from ..core.machine import GpuWatch, memory_mb, power_mode
from ..core.units import format_hz
from ..jamming.rows import check_rate
from ..models.model import Model
from . import subprocesses
from .settings import TRIAL_S, BenchSettings
from .trials import RateTrials

RATES_HZ = (1e6, 2e6, 5e6, 10e6, 20e6, 30.72e6, 40e6, 56e6, 61.44e6)
_GPU_CHECKS_S = 15.0
"""Training leaves the checks of a GPU this long, once it has tried one rate."""
_OUT_OF_TIME = "the minute ran out: with --duration or --rate, there is no time limit"

Trial = dict[str, Any]


def measure(settings: BenchSettings, deadline_s: float) -> dict[str, Any]:
    """Take every step that can be finished before ``time.monotonic`` reaches ``deadline_s``."""
    for rate_hz in settings.rates_hz:
        check_rate(rate_hz)
    model = Model.load(settings.model, settings.provider)
    window_s = model.spec.window_s
    duration_s, hop_s = settings.duration_s or max(TRIAL_S, 2 * window_s), settings.hop_s or window_s
    if duration_s < 2 * window_s:
        raise InputError(f"--duration must be at least two windows, which is {2 * window_s:g} s")
    with scratch_folder() as folder, closing(GpuWatch()) as gpu:
        trials = RateTrials(folder, model, hop_s, settings.kpi_rate_hz)
        steps = _Steps(trials, model, folder, gpu, duration_s, deadline_s)
        alone = steps.detect(settings.rates_hz)
        all_held = all(trial["held"] for trial in alone["trials"])
        if not all_held and (load := os.getloadavg()[0]) > (os.cpu_count() or 1):
            log.warning("the load average is %.1f: with other programs stopped, more may hold", load)
        highest_hz = alone["rate_hz"] or 0
        held_hz = sorted({rate_hz for rate_hz in settings.rates_hz or RATES_HZ if rate_hz <= highest_hz})
        training = steps.detect_beside_training(held_hz) if settings.training and held_hz else None
        checks = steps.check_gpu()
        return alone | {
            "window_s": window_s,
            "hop_s": hop_s,
            "kpi_rate_hz": settings.kpi_rate_hz,
            "model": model.id,
            "provider": model.provider,
            "peak_memory_mb": memory_mb(peak=True),
            "training": training,
            "gpu": gpu.name,
            "gpu_checks": checks,
            "power_mode": power_mode(),
            "notes": steps.notes,
        }


def search_rates(
    holds: Callable[[float], bool], rates_hz: Sequence[float] = RATES_HZ, first_hz: float = 20e6
) -> None:
    """Try the likeliest rate first, then close in on the highest that holds."""
    left, rate_hz = list(rates_hz), first_hz
    while left:
        at = left.index(rate_hz)
        left = left[at + 1 :] if holds(rate_hz) else left[:at]
        rate_hz = left[len(left) // 2] if left else 0


def summarise_trials(trials: list[Trial]) -> dict[str, Any]:
    """Return the figures of the highest rate that held, and all trials."""
    trials = sorted(trials, key=lambda trial: trial["rate_hz"])
    best = next((trial for trial in reversed(trials) if trial["held"]), {})
    keys = ("rate_hz", "latency_ms", "worst_latency_ms", "cpu_cores", "gpu_percent", "gpu_memory_mb")
    return {key: best.get(key) for key in keys} | {"trials": trials}


class _Steps:
    """What cannot be measured, or not by ``deadline_s``, is left out and explained in ``notes``."""

    def __init__(
        self,
        trials: RateTrials,
        model: Model,
        folder: Path,
        gpu: GpuWatch,
        duration_s: float,
        deadline_s: float,
    ) -> None:
        self._trials, self._model, self._folder, self._gpu = trials, model, folder, gpu
        self._duration_s, self._deadline_s = duration_s, deadline_s
        self.notes: list[str] = []

    def detect(self, rates_hz: Sequence[float]) -> dict[str, Any]:
        trials: list[Trial] = []

        def holds(rate_hz: float) -> bool:
            trials.append(self._try(rate_hz, self._deadline_s))
            return trials[-1]["held"]

        with self._step("The search for the highest rate"):
            for rate_hz in rates_hz:
                holds(rate_hz)
            if not rates_hz:
                search_rates(holds)
        return summarise_trials(trials)

    def detect_beside_training(self, rates_hz: Sequence[float]) -> dict[str, Any] | None:
        """Try the highest of these rates, and lower ones if it does not hold."""
        if not subprocesses.can_train():
            self.notes.append(f"Training beside detection was not tried: {subprocesses.NO_EXTRA}.")
            return None
        log.info("starting to train, as a fleet's node does")
        trials: list[Trial] = []
        with (
            self._step("Training beside detection"),
            subprocesses.start_training(self._model, self._folder) as child,
        ):
            totals = child.records

            def holds(rate_hz: float) -> bool:
                before, start_s = totals[-1], time.monotonic()
                trial = self._try(rate_hz, self._deadline_s - _GPU_CHECKS_S * bool(trials and self._has_gpu))
                child.wait_until(lambda: True, self._deadline_s)  # a trial beside nothing would prove nothing
                for name, total in (("training_windows_per_s", "windows"), ("training_cpu_cores", "cpu_s")):
                    trial[name] = round((totals[-1][total] - before[total]) / (time.monotonic() - start_s), 3)
                trials.append(trial)
                return trial["held"]

            child.wait_until(lambda: bool(totals), self._deadline_s)
            search_rates(holds, rates_hz, rates_hz[-1])
        if not trials:
            return None
        last = totals[-1]
        return summarise_trials(trials) | {
            "windows_per_s_alone": last["alone"],
            "peak_memory_mb": last["memory_mb"],
        }

    def check_gpu(self) -> list[dict[str, Any]]:
        if not self._has_gpu:
            return []
        log.info("comparing the GPU's results with the CPU's")
        with (
            self._step("The check of the GPU"),
            subprocesses.start_checks(self._model, self._folder) as child,
        ):
            child.wait_until(lambda: False, self._deadline_s)
        return child.records

    @property
    def _has_gpu(self) -> bool:
        return bool(self._gpu.name or subprocesses.gpu_providers())

    def _try(self, rate_hz: float, deadline_s: float) -> Trial:
        start_s, level = time.monotonic(), log.level
        if start_s + self._duration_s > deadline_s:
            raise TimeoutError
        log.info("trying %s for %g s", format_hz(rate_hz, "S/s"), self._duration_s)
        log.setLevel(logging.ERROR)  # what the chain says of the simulated air is beside the point
        try:
            return self._trials.try_rate(rate_hz, self._duration_s, deadline_s) | self._gpu.since(start_s)
        finally:
            log.setLevel(level)

    @contextmanager
    def _step(self, name: str) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            self.notes.append(f"{name} was cut short, since {_OUT_OF_TIME}.")
        except ChildProcessError as error:
            self.notes.append(f"{name} failed: {error}")
