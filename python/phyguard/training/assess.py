"""Scores a network on cached inputs, deciding as the classifier block does."""

import numpy as np
import torch
from torch import nn

from ..jamming.network import decide
from ..models.labels import NO_DATA
from ..models.spec import ModelSpec
from ..recordings.datasets.split import Indices
from ..report.confusion import Confusion
from .inputs import InputFile
from .loop import device_of


@torch.no_grad()
def assess(network: nn.Module, spec: ModelSpec, data: InputFile, indices: Indices) -> Confusion:
    """Return the confusion matrix of these records, with ``accuracy``, ``false_alarm_rate`` and their counts."""
    network.eval()
    confusion = Confusion(spec.labels)
    for inputs, labels in data.batches(indices, 64, device_of(network)):
        probabilities = torch.softmax(network(**inputs) / spec.temperature, dim=1).cpu().numpy()
        has_site = inputs["context"][:, 1:2].sum(dim=1).cpu().numpy().astype(np.bool_)
        for row, site, label in zip(probabilities, has_site, labels.tolist(), strict=True):
            # Weights that are not finite must never look good.
            said = decide(spec, row, site, spec.alarm_probability)[0] if np.isfinite(row).all() else NO_DATA
            confusion.add(spec.labels[label], said)
    return confusion
