"""Judges a dataset's windows as the classifier block would, and compares the verdicts with the labels."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.errors import InputError
from ..jamming.inputs.image import Screenshot
from ..jamming.network import classify
from ..jamming.site import SiteProfile
from ..jamming.window import Window
from ..models.model import Model
from ..recordings.datasets.example import Example
from ..recordings.datasets.schedule import snake_case
from .confusion import Confusion, text_table

MODALITY = "modality"
_MOST_VALUES, _CONFIDENCE_BINS = 12, 10


class Evaluation:
    """Args:
    by: what to break the figures down by: ``modality``, ``label``, or any of ``notes``.
    notes: the names of the windows' notes.
    site: a profile to use instead of those stored with the windows.
    """

    def __init__(
        self,
        model: Model,
        by: Sequence[str] = (),
        notes: Collection[str] = (),
        site: SiteProfile | None = None,
    ) -> None:
        self._model, self._site = model, site
        self.confusion = Confusion()
        self._keys = {name: _find_note(name, {*notes, MODALITY, "label"}) for name in map(snake_case, by)}
        self._parts: dict[str, dict[Any, Confusion]] = {name: defaultdict(Confusion) for name in self._keys}
        self._calibration = np.zeros((_CONFIDENCE_BINS, 3))  # windows, summed confidence, right ones

    def add(self, example: Example) -> None:
        window, site = example.window, self._site or example.site
        site = None if site and site.mismatch_with(window) else site
        label, confidence, modalities = classify(window, self._model, site)
        self.confusion.add(example.label, label)
        if confidence is not None:
            level = min(int(confidence * _CONFIDENCE_BINS), _CONFIDENCE_BINS - 1)
            self._calibration[level] += 1, confidence, label == example.label
        notes = {"label": example.label, MODALITY: "+".join(modalities) or None} | example.notes
        for name, parts in self._parts.items():
            parts[notes.get(self._keys[name])].add(example.label, label)
        if MODALITY in self._parts and len(modalities) == 2:
            for name, half in _each_modality(window):
                self._parts[MODALITY][name].add(example.label, classify(half, self._model, site)[0])

    def result(self) -> dict[str, Any]:
        windows, confidence, right = self._calibration.T
        return {
            **self.confusion.figures(),
            "calibration_error": float(np.abs(confidence - right).sum() / windows.sum())
            if windows.any()
            else None,
            "labels": list(self.confusion.labels),
            "confusion": self.confusion.matrix,
            "model": self._model.id,
            "by": {
                name: [{"value": value, **part.figures()} for value, part in _binned(parts)]
                for name, parts in self._parts.items()
            },
        }


def _find_note(name: str, known: set[str]) -> str:
    """A schedule's column comes before a receiver setting of the same name, and a unit may be left out."""
    plain = name.removeprefix("rx_")
    spellings = [
        f"{stem}{unit}" for stem in (f"jammer_{name}", name, plain) for unit in ("", "_db", "_hz", "_size")
    ]
    if found := next((key for key in [*spellings[:1], name, *spellings] if key in known), None):
        return found
    offer = ", ".join(sorted(known - {"group"}))
    raise InputError(f"no window has {name!r} to break results down by: choose from {offer}")


def _each_modality(window: Window) -> Iterator[tuple[str, Window]]:
    yield "spectrogram", replace(window, kpi=np.full_like(window.kpi, np.nan))
    if isinstance(window, Screenshot):
        yield "kpi", replace(window, image=window.image[:, :0])
    else:
        yield "kpi", replace(window, frames=0 * window.frames)


def _binned(parts: Mapping[Any, Confusion]) -> list[tuple[Any, Confusion]]:
    """Return the parts in order of value. Many different numbers are gathered into round ranges."""
    numbers = sorted(value for value in parts if isinstance(value, int | float))
    others = [
        (value, parts[value]) for value in sorted(set(parts) - {*numbers}, key=lambda v: (v is None, str(v)))
    ]
    if len(numbers) <= _MOST_VALUES:
        return [*((value, parts[value]) for value in numbers), *others]
    rough = (numbers[-1] - numbers[0]) / (_MOST_VALUES - 1)
    step = min(s for k in (1, 2, 5, 10) if (s := k * 10.0 ** math.floor(math.log10(rough))) >= rough)
    ranges: dict[str, Confusion] = defaultdict(Confusion)
    for value in numbers:
        low = math.floor(value / step + 1e-9) * step
        ranges[f"{low:.12g} to {low + step:.12g}"].counts += parts[value].counts
    return [*ranges.items(), *others]


def figures_text(figures: Mapping[str, Any]) -> str:
    parts = [f"accuracy {figures['accuracy']:.2%} on {figures['windows']} windows"]
    if figures["benign_windows"]:
        rate = figures["false_alarm_rate"]
        parts.append(f"false alarms {rate:.2%} ({figures['false_alarms']} of {figures['benign_windows']})")
    if figures["detection_rate"] is not None:
        parts.append(f"jammers found {figures['detection_rate']:.2%}")
    return ", ".join(parts)


def breakdown_text(name: str, parts: Sequence[Mapping[str, Any]]) -> str:
    rows = [[name, "windows", "accuracy", "false alarms", "found"]]
    for part in parts:
        rates = (part[key] for key in ("accuracy", "false_alarm_rate", "detection_rate"))
        value = "(none)" if part["value"] is None else str(part["value"]).removesuffix(".0")
        rows.append([value, str(part["windows"]), *("" if rate is None else f"{rate:.1%}" for rate in rates)])
    return text_table(rows)


def as_csv(result: Mapping[str, Any]) -> str:
    """Return a row for all windows, then one for each part of each breakdown."""
    names, text = list(Confusion().figures()), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["by", "value", *names])
    for by, parts in [("all", [{**result, "value": None}]), *result["by"].items()]:
        writer.writerows([by, _inert(part["value"]), *(part[name] for name in names)] for part in parts)
    return text.getvalue()


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value
