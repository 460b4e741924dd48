"""The training loop."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from tqdm import tqdm

from ..core.errors import ModelError
from ..core.files import atomic_write
from ..core.log import log
from ..models.spec import STATISTICS
from .augment import Inputs, drop_modalities, vary_images
from .inputs import InputFile

Loss = Callable[[nn.Module, Inputs, Tensor], Tensor]
"""Runs the network on a batch of inputs, and returns what to minimise given their labels."""


@dataclass(frozen=True)
class Schedule:
    epochs: int = 12
    batch_size: int = 64
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    seed: int = 0
    constant_rate: bool = False
    """No warm-up and no decay, as suits one round of a federation."""
    final_rate: float = 0.0
    beta2: float = 0.98
    modality_dropout: float = 0.0
    """The share of windows shown without their spectrum; see ``drop_modalities``."""
    most_shift: int = 0
    """Spectra are moved by up to this many cells either way, which makes a small dataset go further."""
    keep_norms: bool = False
    """Leave batch statistics as they are, so that data of a few classes cannot skew them."""

    def rate_share(self, step: int, steps: int) -> float:
        """Return the share of ``learning_rate`` to use: a short warm-up, then a cosine decay."""
        if self.constant_rate:
            return 1.0
        floor, cosine = self.final_rate / self.learning_rate, (1 + math.cos(math.pi * step / steps)) / 2
        return min(1, (step + 1) / (0.03 * steps)) * (floor + (1 - floor) * cosine)


def cross_entropy(network: nn.Module, inputs: Inputs, labels: Tensor) -> Tensor:
    return nn.functional.cross_entropy(network(**inputs), labels)


def fit(
    network: nn.Module,
    data: InputFile,
    indices: NDArray[np.integer],
    schedule: Schedule,
    loss: Loss = cross_entropy,
    checkpoint: Path | None = None,
    quiet: bool = False,
) -> float:
    """Train with AdamW on the records with these indices, and return the last epoch's mean loss.

    ``checkpoint`` is saved after each epoch. If it exists, training goes on from it, to the same result.
    """
    optimiser = torch.optim.AdamW(
        network.parameters(), betas=(0.9, schedule.beta2), weight_decay=schedule.weight_decay, fused=True
    )
    done = _load_checkpoint(checkpoint, network, optimiser) if checkpoint and checkpoint.exists() else 0
    per_epoch, mean = math.ceil(len(indices) / schedule.batch_size), math.nan
    steps = schedule.epochs * per_epoch
    network.train().zero_grad()
    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)]
    for layer in norms:
        layer.train(not schedule.keep_norms)
    for epoch in range(done, schedule.epochs):
        rng = np.random.default_rng([schedule.seed, epoch])
        torch.manual_seed(hash((schedule.seed, epoch)))
        batches = data.batches(rng.permutation(indices), schedule.batch_size, device_of(network))
        losses = []
        for step, (inputs, labels) in enumerate(
            tqdm(batches, f"epoch {epoch + 1}", per_epoch, leave=False, disable=quiet or None, delay=3)
        ):
            if rng.random() < 0.5:
                inputs["spectrum"] = inputs["spectrum"].flip(-1)
            if schedule.most_shift:
                cells = int(rng.integers(-schedule.most_shift, schedule.most_shift + 1))
                inputs["spectrum"] = inputs["spectrum"].roll(cells, -1)
            if data.spec.spectrum_input != STATISTICS:
                inputs["spectrum"] = vary_images(inputs["spectrum"])
            if schedule.modality_dropout:
                drop_modalities(inputs, schedule.modality_dropout)
            value = loss(network, inputs, labels)
            value.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            share = schedule.rate_share(epoch * per_epoch + step, steps)
            optimiser.param_groups[0]["lr"] = schedule.learning_rate * share
            optimiser.step()
            optimiser.zero_grad()
            losses.append(value.item())
        if not math.isfinite(mean := float(np.mean(losses))):
            raise ModelError(f"training diverged in epoch {epoch + 1}: lower the learning rate")
        if checkpoint:
            save_checkpoint(checkpoint, network, optimiser, epoch + 1)
        if not quiet:
            log.info("epoch %d of %d: loss %.4f", epoch + 1, schedule.epochs, mean)
    if norms and not schedule.keep_norms:
        _settle_norms(network, norms, data, np.random.default_rng(schedule.seed).permutation(indices))
    return mean


def save_checkpoint(
    path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, epochs_done: int
) -> None:
    buffer = io.BytesIO()  # torch would report a full disk as an error of its own
    torch.save(
        {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "epochs": epochs_done}, buffer
    )
    with atomic_write(path) as file:
        file.write(buffer.getbuffer())


def _load_checkpoint(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Restore both, and return the number of epochs done."""
    stored = torch.load(path, device_of(network), weights_only=True)
    network.load_state_dict(stored["network"])
    optimiser.load_state_dict(stored["optimiser"])
    return stored["epochs"]


@torch.no_grad()
def _settle_norms(network: nn.Module, norms: list, data: InputFile, indices: NDArray[np.integer]) -> None:
    """Measure batch statistics on plain inputs. The running ones lag far behind after a short training."""
    momenta = [layer.momentum for layer in norms]
    for layer in norms:
        layer.reset_running_stats()
        layer.momentum = None
    for inputs, _ in data.batches(
        np.resize(indices, 64 * min(8, len(indices) // 64 + 1)), 64, device_of(network)
    ):
        network(**inputs)
    for layer, momentum in zip(norms, momenta, strict=True):
        layer.momentum = momentum


@torch.no_grad()
def predict(network: nn.Module, data: InputFile, indices: NDArray[np.integer]) -> tuple[Tensor, Tensor]:
    """Return the logits and the true labels of these records."""
    network.eval()
    batches = data.batches(indices, 64, device_of(network))
    logits, labels = zip(*((network(**inputs), labels) for inputs, labels in batches), strict=True)
    return torch.cat(logits).cpu(), torch.cat(labels).cpu()


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """Return the divisor of the logits under which held-out labels are most probable.

    A few windows that are all right do not prove certainty, so one error among them is allowed for.
    """
    doubt = 1 / (len(labels) + 2)

    def cost(temperature: float) -> float:
        return nn.functional.cross_entropy(logits / temperature, labels, label_smoothing=doubt).item()

    best = min(np.geomspace(0.5, 5, 41).tolist(), key=cost)
    return round(best, 3)


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device
