"""The compact dual encoder."""

import torch
from torch import Tensor, nn

from ..models.spec import ModelSpec
from .fusion import has_kpis


class SpectrumEncoder(nn.Module):
    """Convolves along frequency. What it finds across the whole band is fed back before the last layers."""

    width = 256

    def __init__(self, channels: int, context: int) -> None:
        super().__init__()
        self.stem = nn.Conv1d(channels, 48, 1)
        self.context = nn.Linear(context, 48)
        self.fine = nn.Conv1d(48, 48, 4, stride=2, padding=1)
        self.middle = nn.Conv1d(48, 64, 4, stride=2, padding=1)
        self.band = nn.Linear(128, 64)
        self.coarse = nn.Conv1d(64, 64, 4, stride=4)
        self.wide = nn.Conv1d(64, 64, 5, padding=2)

    def forward(self, spectrum: Tensor, context: Tensor) -> Tensor:
        x = torch.relu(self.stem(spectrum) + self.context(context)[..., None])
        x = torch.relu(self.middle(torch.relu(self.fine(x))))
        local = _pool(x)
        x = torch.relu(self.coarse(x) + self.band(local)[..., None])
        x = x + torch.relu(self.wide(x))
        return torch.cat([local, _pool(x)], dim=1)


class KpiEncoder(nn.Module):
    width = 64

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.mix = nn.Conv1d(channels, 48, 1)
        self.time = nn.Conv1d(48, 32, 4, stride=2, padding=1)

    def forward(self, kpi: Tensor) -> Tensor:
        return _pool(torch.relu(self.time(torch.relu(self.mix(kpi)))))


class CompactNetwork(nn.Module):
    """It keeps no batch statistics, which would not survive averaging over sensors that see different classes."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        shapes = spec.input_shapes
        self.spectrum = SpectrumEncoder(shapes["spectrum"][0], shapes["context"][0])
        self.kpi = KpiEncoder(shapes["kpi"][0])
        self.hidden = nn.Linear(SpectrumEncoder.width + KpiEncoder.width + shapes["context"][0], 80)
        self.output = nn.Linear(80, len(spec.labels))
        for layer in self.modules():
            if isinstance(layer, nn.Conv1d):
                nn.init.kaiming_normal_(layer.weight, a=0.7)

    def forward(self, spectrum: Tensor, context: Tensor, kpi: Tensor) -> Tensor:
        has_spectrum = context[:, :1]
        has_kpi = has_kpis(kpi)
        fused = [self.spectrum(spectrum, context) * has_spectrum, self.kpi(kpi) * has_kpi, context]
        return self.output(torch.relu(self.hidden(torch.cat(fused, dim=1))))


def _pool(x: Tensor) -> Tensor:
    return torch.cat([x.mean(dim=2), x.max(dim=2).values], dim=1)
