import math

import pytest
import torch
from gnuradio.phyguard.training.trial import compare_training, has_cuda
from torch import nn


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("inputs")


def round_as_tf32(network):
    """Convolutions see 10 bits of each input, as on a recent GPU."""

    def rounded(x):
        return x + ((x.detach().contiguous().view(torch.int32) & ~0x1FFF).view(torch.float32) - x).detach()

    for layer in network.modules():
        if isinstance(layer, nn.Conv1d):
            layer.forward = lambda x, own=layer: own._conv_forward(rounded(x), rounded(own.weight), own.bias)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_training_agrees_with_the_cpus(device, folder):
    if device == "cuda" and not has_cuda():
        pytest.skip("torch finds no CUDA device here")
    check = compare_training(device, folder)
    assert check["agrees"] and check["windows_per_s"] > 0, check


def test_a_gpus_rounding_passes(folder):
    check = compare_training("cpu", folder, round_as_tf32)
    assert check["agrees"] and check["errors"]["weights"] > 1e-3, check


@pytest.mark.parametrize(
    "fault",
    [
        lambda network: network.spectrum.wide.requires_grad_(False),
        lambda network: network.output.register_forward_hook(lambda layer, x, y: y * math.nan),
    ],
    ids=["a layer without gradients", "not a number"],
)
def test_a_fault_is_found(fault, folder):
    assert compare_training("cpu", folder, fault)["agrees"] is False
