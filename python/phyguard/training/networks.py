"""Builds the network that a model's description names."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from ..core.errors import ModelError
from ..jamming.inputs.model_input import network_shapes
from ..models.spec import ModelSpec
from .compact import CompactNetwork
from .fedjam import FedJamNetwork
from .fusion import Encoded, Fusion, has_kpis

_TOKEN = 32


class FusedCompactNetwork(CompactNetwork):
    """The compact network with another fusion than concatenation. Its tokens are slices of each vector."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        self.fusion = Fusion(spec.network["fusion"], (self.spectrum.width, _TOKEN), (self.kpi.width, _TOKEN))

    def forward(self, spectrum: Tensor, context: Tensor, kpi: Tensor) -> Tensor:
        vectors = self.spectrum(spectrum, context) * context[:, :1], self.kpi(kpi) * has_kpis(kpi)
        fused = self.fusion(*(Encoded(v, torch.stack(v.split(_TOKEN, dim=1), dim=1)) for v in vectors))
        return self.output(torch.relu(self.hidden(torch.cat([fused, context], dim=1))))


ARCHITECTURES: dict[str, type[nn.Module]] = {"compact": CompactNetwork, "fedjam": FedJamNetwork}


def complete(spec: ModelSpec) -> ModelSpec:
    """Return ``spec`` with its input shapes filled in."""
    return replace(spec, input_shapes=network_shapes(spec))


def build_network(spec: ModelSpec) -> nn.Module:
    """Return an untrained network, which takes the inputs of ``spec`` by name and gives logits."""
    if spec.network["arch"] not in ARCHITECTURES:
        raise ModelError(f"this version cannot build a {spec.network['arch']!r} network")
    kind = ARCHITECTURES[spec.network["arch"]]
    if kind is CompactNetwork and spec.network.get("fusion", "concat") != "concat":
        kind = FusedCompactNetwork
    if spec.kpis:
        return kind(spec)

    class WithoutKpis(kind):  # type: ignore[valid-type, misc]
        """No layer can have zero inputs, so the KPI encoder gets one KPI that is always masked."""

        def forward(self, spectrum: Tensor, context: Tensor, kpi: Tensor) -> Tensor:
            masked = (0 * context[:, :1, None]).expand(-1, 2, spec.kpi_steps)
            return super().forward(spectrum, context, torch.cat([kpi, masked], dim=1))

    return WithoutKpis(replace(spec, input_shapes=spec.input_shapes | {"kpi": [2, spec.kpi_steps]}))


def widen(network: nn.Module, spec: ModelSpec, wider: ModelSpec) -> nn.Module:
    """Return a copy of the network for a description with further labels and KPIs, after its own.

    A new label starts out improbable, and a new KPI without influence.
    """
    copy = build_network(wider)
    weights, fresh = network.state_dict(), copy.state_dict()
    labels, kpis = len(spec.labels), len(spec.kpis)
    weight, bias = weights["output.weight"], weights["output.bias"]
    added = len(wider.labels) - labels
    weights["output.weight"] = torch.cat([weight, weight.mean(dim=0).expand(added, -1)])
    weights["output.bias"] = torch.cat([bias, (bias.mean() - 2).expand(added)])
    mix = torch.zeros_like(fresh["kpi.mix.weight"])
    masks = mix.shape[1] // 2
    mix[:, :kpis], mix[:, masks : masks + kpis] = weights["kpi.mix.weight"][:, : 2 * kpis].tensor_split(
        2, dim=1
    )
    copy.load_state_dict(weights | {"kpi.mix.weight": mix})
    return copy
