"""AdamW, and the state of an unfinished training run as plain arrays."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from ..core.files import atomic_write

_STATE = ("exp_avg", "exp_avg_sq", "step")


class Optimiser:
    """Calls torch's fused AdamW as a function. Its class would import the compiler, for a second and 140 MB."""

    def __init__(self, network: nn.Module, beta2: float, weight_decay: float) -> None:
        self._network, self._beta2, self._weight_decay = network, beta2, weight_decay
        self._weights: list[Tensor] = list(network.parameters())
        self._states = [(torch.zeros_like(w), torch.zeros_like(w), w.new_zeros(())) for w in self._weights]

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Apply the gradients, and clear them."""
        pairs = zip(self._weights, self._states, strict=True)
        moved = [(weight, weight.grad, *state) for weight, state in pairs if weight.grad is not None]
        weights, gradients, means, squares, steps = map(list, zip(*moved, strict=True))
        adamw(
            *(weights, gradients, means, squares, [], steps),
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=self._beta2,
            lr=learning_rate,
            weight_decay=self._weight_decay,
            eps=1e-8,
            maximize=False,
        )
        self._network.zero_grad()

    def save(self, path: Path, epochs_done: int) -> None:
        with atomic_write(path) as file:
            np.savez(
                file, epochs=epochs_done, **{name: t.cpu().numpy() for name, t in self._tensors().items()}
            )

    def load(self, path: Path) -> int:
        """Restore the network too, and return the number of epochs done."""
        with np.load(path) as stored:
            for name, tensor in self._tensors().items():
                if name in stored:  # a weight that never had a gradient may have no state
                    tensor.copy_(torch.from_numpy(stored[name]))
            return int(stored["epochs"])

    def _tensors(self) -> dict[str, Tensor]:
        tensors = {f"network/{name}": tensor for name, tensor in self._network.state_dict().items()}
        for number, state in enumerate(self._states):
            tensors |= {f"{number}/{name}": tensor for name, tensor in zip(_STATE, state, strict=True)}
        return tensors
