"""A network's weights as one vector. Flower makes two calls for each array, so one array travels best."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

Vector = NDArray[np.float32]


def weights_of(network: nn.Module) -> Vector:
    return torch.cat([tensor.flatten() for tensor in _tensors(network).values()]).numpy()


def load_weights(network: nn.Module, weights: NDArray) -> None:
    tensors = _tensors(network)
    parts = torch.tensor(weights).split([tensor.numel() for tensor in tensors.values()])
    for (name, tensor), part in zip(tensors.items(), parts, strict=True):
        tensor.copy_(part.view_as(tensor))
        if name.endswith("running_var"):  # a server's optimiser can overshoot zero
            tensor.clamp_(min=0)


def _tensors(network: nn.Module) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in network.state_dict().items() if tensor.is_floating_point()}
