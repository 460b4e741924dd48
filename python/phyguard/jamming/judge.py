"""Turns a window into a verdict."""

import math
from typing import Any

import numpy as np

from ..core.clock import format_utc
from ..core.errors import ModelError
from ..kpi.schema import NAMES
from ..models.labels import BENIGN, NO_DATA, UNKNOWN
from ..models.model import Model
from ..models.spec import ModelSpec
from .image import Screenshot
from .levels import MEAN, Levels, measure_levels
from .measure import measure_interference
from .model_input import input_shapes, model_input
from .novelty import novelty
from .site import SiteProfile
from .window import CELLS, Window, window_shape

Verdict = dict[str, Any]

_KPI_ONLY_ALARM = 0.9
_NOVEL = 0.7


def check_fit(model: Model, window_s: float | None = None) -> None:
    """Raise unless the model can judge this version's windows, of this length if one is given."""
    spec = model.spec
    if spec.input_shapes != input_shapes(spec):
        raise ModelError(
            f"{model.source} takes inputs of {spec.input_shapes}, not {input_shapes(spec)}: train it again"
        )
    if window_s is not None and not math.isclose(window_s, spec.window_s):
        raise ModelError(
            f"{model.source} was trained on windows of {spec.window_s:g} s, not {window_s:g} s: "
            "use that length (a shorter hop gives quicker verdicts), or train a model for yours"
        )


def decide(spec: ModelSpec, probabilities: np.ndarray, has_site: bool, threshold: float) -> tuple[str, float]:
    """Return the label and its probability. Only a site profile makes anything ``unknown``."""
    benign, probabilities = spec.labels.index(BENIGN), probabilities.tolist()
    if 1 - probabilities[benign] <= threshold:
        return BENIGN, float(probabilities[benign])
    named = [k for k, label in enumerate(spec.labels) if k != benign and (has_site or label != UNKNOWN)]
    best = max(named or [1 - benign], key=lambda k: probabilities[k])
    return spec.labels[best], float(probabilities[best])


def classify(
    window: Window, model: Model, site: SiteProfile | None = None, levels: Levels | None = None
) -> tuple[str, float | None, list[str]]:
    """Return a window's label, its probability, and the modalities that it rests on."""
    spec, is_picture = model.spec, isinstance(window, Screenshot)
    if not is_picture:
        check_fit(model, window.window_s)
        levels = levels or (measure_levels(window) if window.has_spectrum else None)
    inputs = model_input(window, spec, site, levels)
    modalities = ["spectrogram"] * window.has_spectrum + ["kpi"] * bool(np.count_nonzero(inputs["kpi"]))
    if not modalities:
        return NO_DATA, None, modalities
    (probabilities,) = model.probabilities({name: values[None] for name, values in inputs.items()})
    blind = not (levels or is_picture)
    threshold = max(spec.alarm_probability, _KPI_ONLY_ALARM * blind)
    label, confidence = decide(spec, probabilities, bool(site and levels), threshold)
    if label == BENIGN and blind:
        return NO_DATA, None, modalities  # a blind sensor cannot vouch for the air
    if label == BENIGN and site and levels and (share := novelty(window, levels, site)) >= _NOVEL:
        label, confidence = UNKNOWN, share
    return label, round(confidence, 4), modalities


def judge(
    window: Window, model: Model, site: SiteProfile | None = None, levels: Levels | None = None
) -> Verdict:
    """Return the verdict on one window, from whichever modalities it has. ``levels`` saves measuring them again."""
    levels = levels or (measure_levels(window) if window.has_spectrum else None)
    label, confidence, modalities = classify(window, model, site, levels)
    jammed = None if label == NO_DATA else label != BENIGN
    return {
        "start": window.start_s,
        "end": round(window.start_s + window.window_s, 9),
        "utc": format_utc(window.utc_s),
        "label": label,
        "jammed": jammed,
        "confidence": confidence,
        "modalities": modalities,
        "coverage": round(float(window.coverage), 3),
        "model": model.id,
        "interference": measure_interference(window, levels, label, site) if jammed and levels else None,
        "power_dbfs": round(10 * math.log10(levels.power[MEAN].sum() / CELLS), 1) if levels else None,
        "clipped_share": round(float(window.clipped_share), 5),
        "rate_hz": window.rate_hz,
        "frequency_hz": None if math.isnan(window.frequency_hz) else window.frequency_hz,
        "gain_db": None if math.isnan(window.gain_db) else window.gain_db,
        "kpi": latest_kpis(window) or None,
    }


def warm_up(model: Model, site: SiteProfile | None) -> None:
    """Judge some noise, so that the first real window does not wait for code to be compiled or loaded."""
    rows, _ = window_shape(model.spec.window_s)
    noise = np.random.default_rng(0).exponential(size=(rows, CELLS)).astype(np.float32)
    window = Window(
        noise, noise, noise[:, :2], np.full(rows, 16, np.float32), 1e6, 256, window_s=model.spec.window_s
    )
    judge(window, model, site)
    if site:
        novelty(window, measure_levels(window), site)
    for label in ("pulse", "sweep", "single_tone"):
        measure_interference(window, measure_levels(window), label, site)


def latest_kpis(window: Window) -> dict[str, float]:
    """Return the KPIs that hold at the window's end."""
    values = zip(NAMES, window.kpi[-1].tolist(), strict=True)
    return {name: float(f"{value:.6g}") for name, value in values if math.isfinite(value)}
