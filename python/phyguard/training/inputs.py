"""Model inputs, worked out once and kept on disk, so that memory does not grow with the data."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..jamming.inputs.model_input import model_input
from ..models.spec import ModelSpec
from ..recordings.datasets.example import Example

Batch = tuple[dict[str, Tensor], Tensor]


class InputFile:
    """A scratch file of fixed-size records: the inputs at half precision, and the label's index or -1."""

    def __init__(self, path: Path, spec: ModelSpec) -> None:
        self.path, self.spec = path, spec
        # An image's colours are whole numbers up to 255.
        fields = [(name, "u1" if len(s) == 3 else "f2", tuple(s)) for name, s in spec.input_shapes.items()]
        self._record = np.dtype([*fields, ("label", "i2")])
        self.record_bytes = self._record.itemsize
        path.touch()

    def __len__(self) -> int:
        return self.path.stat().st_size // self._record.itemsize

    def extend(self, examples: Iterable[Example]) -> None:
        record = np.zeros((), self._record)
        with self.path.open("ab") as file:
            for example in examples:
                for name, values in model_input(example.window, self.spec, example.site).items():
                    record[name] = torch.from_numpy(values).half().numpy()  # NumPy's own conversion is slow
                known = example.label in self.spec.labels
                record["label"] = self.spec.labels.index(example.label) if known else -1
                file.write(record.tobytes())

    def batches(
        self, order: NDArray[np.integer], size: int, device: torch.device | str = "cpu"
    ) -> Iterator[Batch]:
        """Yield the records with these indices, ``size`` at a time."""
        with self.path.open("rb", buffering=0) as file:
            for first in range(0, len(order), size):
                chosen = order[first : first + size]
                records = np.empty(len(chosen), self._record)
                for buffer, index in zip(
                    records.view(np.uint8).reshape(len(chosen), -1), chosen, strict=True
                ):
                    os.preadv(file.fileno(), [buffer], int(index) * self._record.itemsize)
                inputs = {
                    name: torch.from_numpy(records[name]).to(device).float()
                    for name in self.spec.input_shapes
                }
                yield inputs, torch.from_numpy(records["label"].astype(np.int64)).to(device)
