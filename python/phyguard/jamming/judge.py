"""Turns a window into a verdict."""

import math

from ..core.clock import format_utc
from ..core.records import Interferer, JammingVerdict
from ..kpi.own import names_with
from ..models.labels import BENIGN
from ..models.model import Model
from .evidence.assessment import Assessment, assess
from .evidence.weighing import Suspect
from .extent import extent_of
from .levels import MEAN
from .site import SiteProfile
from .window import CELLS, Window, cell_offsets


def judge(window: Window, model: Model, site: SiteProfile | None = None) -> JammingVerdict:
    """Return the verdict on one window by itself. ``detector.Detector`` also learns from the windows before."""
    return verdict_of(window, model, assess(window, model, site))


def verdict_of(window: Window, model: Model, found: Assessment) -> JammingVerdict:
    probabilities, levels = found.probabilities, found.levels
    interferers = [_measured(window, label, suspect) for label, suspect in found.interferers]
    verdict: JammingVerdict = {
        "start": window.start_s,
        "end": round(window.end_s, 9),
        "utc": format_utc(window.utc_s),
        "label": found.label,
        "jammed": found.jammed,
        "confidence": probabilities[found.label] if probabilities else None,
        "p_jammed": round(1 - probabilities[BENIGN], 4) if probabilities else None,
        "probabilities": probabilities,
        "modalities": found.modalities,
        "coverage": round(float(window.coverage), 3),
        "model": model.id,
        "interference": interferers[0] if interferers else None,
        "interferers": interferers,
        "link": found.link.link,
        "power_dbfs": round(10 * math.log10(levels.power[MEAN].sum() / CELLS), 1) if levels else None,
        "clipped_share": round(float(window.clipped_share), 5),
        "rate_hz": window.rate_hz,
        "frequency_hz": None if math.isnan(window.frequency_hz) else window.frequency_hz,
        "gain_db": None if math.isnan(window.gain_db) else window.gain_db,
        "kpi": latest_kpis(window) or None,
    }
    if levels and interferers:
        onset_s, ceased_s = extent_of(window, levels, found.interferers[0][1].signal)
        if onset_s:
            verdict["onset"] = onset_s
        if ceased_s and len(interferers) == 1:
            verdict["ceased"] = ceased_s
    if window.visits:
        verdict["visits"] = window.visits
    return verdict


def _measured(window: Window, label: str, suspect: Suspect) -> Interferer:
    signal = suspect.signal
    offset_hz = (float(cell_offsets(window.fft_size)[0]) + signal.centre / CELLS) * window.rate_hz
    return {
        "label": label,
        "offset_hz": round(offset_hz),
        "frequency_hz": None if math.isnan(window.frequency_hz) else round(window.frequency_hz + offset_hz),
        "bandwidth_hz": round(signal.cells / CELLS * window.rate_hz),
        "duty_cycle": round(signal.duty * signal.share, 2),
        "excess_db": None if suspect.level_db is None else round(suspect.level_db, 1),
    }


def latest_kpis(window: Window) -> dict[str, float]:
    """Return the KPIs that hold at the window's end."""
    values = zip(names_with(window.own_kpis), window.kpi[-1].tolist(), strict=True)
    return {name: float(f"{value:.6g}") for name, value in values if math.isfinite(value)}
