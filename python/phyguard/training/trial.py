"""Short trainings on simulated windows, which measure a machine and keep nothing."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..core.errors import ModelError
from ..models.model import read_model_file
from .augment import Inputs
from .default_model import SPEC
from .export import from_onnx
from .inputs import InputFile
from .loop import Schedule, cross_entropy, fit
from .networks import build_network
from .prepare import prepare_simulated
from .rehearsal import Rehearsal
from .run import default_schedule

_WINDOWS = 64
_COMPARED = Schedule(epochs=10, batch_size=32, learning_rate=1e-3)
"""It draws no random number on the device, whose generator differs from the CPU's."""
_LOSS_TOLERANCE, _WEIGHT_TOLERANCE = 0.02, 0.2
"""Recent GPUs round a convolution's inputs to 10 bits (TF32), and Adam magnifies that in small gradients."""


def has_cuda() -> bool:
    return torch.cuda.is_available()


def keep_training(model: Path, folder: Path, batch_size: int, on_step: Callable[[int], None]) -> None:
    """Continue a model on the CPU with rehearsal, as a node's round does. ``on_step`` gets each step's windows."""
    network, spec = from_onnx(read_model_file(model), str(model))
    data = prepare_simulated(spec, folder, _WINDOWS)
    rehearsal = Rehearsal(copy.deepcopy(network), spec, data)

    def loss(network: nn.Module, inputs: Inputs, labels: Tensor) -> Tensor:
        on_step(len(labels))
        return rehearsal(network, inputs, labels.clamp(min=0))  # the model may lack some simulated labels

    schedule = replace(default_schedule(spec, _WINDOWS, continued=True), batch_size=batch_size)
    while True:
        fit(network, data, np.resize(np.arange(_WINDOWS), 16 * _WINDOWS), schedule, loss, quiet=True)


@dataclass(frozen=True)
class _Outcome:
    losses: Tensor
    change: Tensor
    """Of all weights."""
    windows_per_s: float


def compare_training(
    device: str, folder: Path, alter: Callable[[nn.Module], object] = lambda network: None
) -> dict[str, Any]:
    """Train the compact network from the same weights on the same batches, on the CPU and on ``device``.

    Both errors are shares of the CPU's result. ``alter`` may give the second network a fault to be found.
    """
    data = prepare_simulated(SPEC, folder, _WINDOWS)
    torch.manual_seed(0)
    network = build_network(SPEC)
    other = copy.deepcopy(network).to(device)
    alter(other)
    expected = _train(network, data)
    try:
        found = _train(other, data)
    except ModelError:  # it diverged, so it has learned nothing
        found = _Outcome(0 * expected.losses, 0 * expected.change, 0)
    loss_error = float((found.losses / expected.losses - 1).abs().max())
    weight_error = float((found.change - expected.change).norm() / expected.change.norm())
    return {
        "check": "training",
        "device": device,
        "agrees": loss_error <= _LOSS_TOLERANCE and weight_error <= _WEIGHT_TOLERANCE,
        "errors": {"loss": loss_error, "weights": weight_error},
        "windows_per_s": round(found.windows_per_s),
        "cpu_windows_per_s": round(expected.windows_per_s),
    }


def _train(network: nn.Module, data: InputFile) -> _Outcome:
    before = nn.utils.parameters_to_vector(network.parameters()).detach()
    losses, times_s = [], []

    def loss(network: nn.Module, inputs: Inputs, labels: Tensor) -> Tensor:
        times_s.append(time.perf_counter())  # ``fit`` waits for the device at each step
        losses.append(cross_entropy(network, inputs, labels))
        return losses[-1]

    fit(network, data, np.arange(_WINDOWS), _COMPARED, loss, quiet=True)
    change = nn.utils.parameters_to_vector(network.parameters()).detach() - before
    step_s = float(np.median(np.diff(times_s)))  # the first steps load the device's kernels
    return _Outcome(torch.stack(losses).detach().cpu(), change.cpu(), _COMPARED.batch_size / step_s)
