"""What a model file says of itself: all that is needed to feed it and to read its output."""

import hashlib
import json
import math
import re
from dataclasses import asdict, dataclass, field
from typing import Any

from ..core.errors import DAMAGE, ModelError
from ..kpi.schema import MODEL_KPIS, Kpi
from .labels import BENIGN

METADATA_KEY = "phyguard"
VERSION = 1
STATISTICS, IMAGE, SCREENSHOT = "statistics", "image", "screenshot"
"""Statistics of each frequency; our picture of the rows; or a picture that someone else's display drew."""

MOST_LABELS = MOST_KPIS = 1024
MOST_KPI_STEPS = 4096
MOST_INPUT_VALUES = 1 << 24
_LONGEST_METADATA = 16_000_000


def model_id(model: bytes) -> str:
    """Return what verdicts call this model file: the first eight digits of its SHA-256."""
    return hashlib.sha256(model).hexdigest()[:8]


@dataclass(frozen=True)
class ModelSpec:
    labels: tuple[str, ...]
    kpis: tuple[Kpi, ...] = MODEL_KPIS
    kpi_steps: int = 32
    window_s: float = 0.5
    spectrum_input: str = STATISTICS
    """How a window's spectrum is shown to the network; see ``jamming.inputs.model_input``."""
    uses_site: bool = False
    """Whether training showed it site profiles."""
    network: dict[str, Any] = field(default_factory=lambda: {"arch": "compact"})
    """What rebuilds the network, so that training can continue from the file's weights."""
    temperature: float = 1.0
    """Logits are divided by this, to calibrate confidence."""
    alarm_probability: float = 0.5
    """A window is jammed when the jammer classes together are more probable than this."""
    input_shapes: dict[str, list[int]] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    """How it was trained, for people."""

    def to_json(self) -> str:
        return json.dumps({"version": VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str | None, source: str) -> "ModelSpec":
        if text is None:
            raise ModelError(f"{source} is not a PhyGuard model: it has no '{METADATA_KEY}' metadata")
        if len(text) > _LONGEST_METADATA:
            raise ModelError(f"{source} has over {_LONGEST_METADATA / 1e6:g} MB of metadata: train it again")
        try:
            document = json.loads(text)
            if (version := document.pop("version")) > VERSION:
                raise ModelError(f"{source} is a version {version} model: upgrade gr-phyguard")
            document["labels"] = tuple(document["labels"])
            document["kpis"] = tuple(Kpi(**kpi) for kpi in document["kpis"])
            spec = cls(**document)
            fault = spec._fault()
        except DAMAGE as error:
            raise ModelError(f"{source} has damaged metadata: {repr(error)[:200]}") from error
        if fault:
            raise ModelError(f"{source} has unusable metadata: {fault}; train it again")
        if BENIGN not in spec.labels:
            raise ModelError(f"{source} has no '{BENIGN}' class, so it cannot tell clean air from a jammer")
        return spec

    def _fault(self) -> str | None:
        """Say what is wrong. A value of the wrong type may raise instead."""
        sizes = [size for shape in self.input_shapes.values() for size in (*shape, 1)]
        sizes += [
            self.kpi_steps,
            self.network["image_size"] if self.spectrum_input in (IMAGE, SCREENSHOT) else 1,
        ]
        if not all(type(size) is int and size >= 0 for size in sizes) or not self.kpi_steps:
            return "its sizes are not counts"
        for what, count, most in (
            ("labels", len(self.labels), MOST_LABELS),
            ("KPIs", len(self.kpis), MOST_KPIS),
            ("KPI steps", self.kpi_steps, MOST_KPI_STEPS),
            ("input values", max(*sizes, sum(map(math.prod, self.input_shapes.values()))), MOST_INPUT_VALUES),
        ):
            if count > most:
                return f"it has over {most} {what}, which is the limit"
        texts = (*self.labels, *(kpi.name for kpi in self.kpis), self.spectrum_input, self.network["arch"])
        marks = self.training.get("trained_on", {}).values()
        sound = {
            "names": all(isinstance(text, str) for text in texts)
            and len(set(self.labels)) == len(self.labels),
            "KPI ranges": all(
                math.isfinite(kpi.high - kpi.low) and kpi.low != kpi.high and kpi.log in (False, kpi.low > 0)
                for kpi in self.kpis
            ),
            "window": 0 < self.window_s <= 3600,
            "temperature": 1e-6 <= self.temperature <= 1e6,
            "alarm probability": 0 <= self.alarm_probability <= 1,
            "marks of training windows": all(re.fullmatch("[0-9a-f]+", mask) for mask in marks),
        }
        return next((f"its {what} cannot be right" for what, good in sound.items() if not good), None)
