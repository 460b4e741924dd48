"""Loads and runs an ONNX model of ours."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from ..core.errors import InputError, ModelError
from ..core.files import PathLike, read_at_most
from ..core.log import log
from .spec import METADATA_KEY, ModelSpec, model_id

DEFAULT_MODEL = Path(__file__).with_name("default.onnx")
PROVIDERS = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
"""In order of preference."""
MOST_MODEL_BYTES = 500_000_000


def read_model_file(path: PathLike) -> bytes:
    """Return the bytes of a model or a release."""
    try:
        return read_at_most(path, MOST_MODEL_BYTES, "a model", "check the path")
    except InputError as error:
        raise ModelError(str(error)) from None


class Model:
    """A warmed-up inference session.

    Attributes:
        id: its ``model_id``.
        provider: the key in ``PROVIDERS`` of what really runs it.
    """

    def __init__(self, data: bytes, source: str, provider: str = "auto") -> None:
        if provider not in ("auto", *PROVIDERS):
            raise ModelError(f"provider is {provider!r}: it must be auto, {', '.join(PROVIDERS)}")
        self.source = source
        self.id = model_id(data)
        available = onnxruntime.get_available_providers()
        wanted = [
            name for name, full in PROVIDERS.items() if provider in ("auto", name) and full in available
        ]
        for name in [*(name for name in wanted if name != "cpu"), "cpu"]:
            try:
                self._start(data, name)
            except ModelError:
                raise
            except Exception as error:  # ONNX Runtime's errors share no base class
                if name == "cpu":
                    raise ModelError(f"{source} is not a usable ONNX model: {error}") from error
                log.warning("%s cannot run %s: %s", name, source, error)
            else:
                # A provider that fails to load only warns and falls back, so ask what is left.
                if self._session.get_providers()[0] == PROVIDERS[name]:
                    break
        self.provider = name
        if provider not in ("auto", name):
            raise ModelError(
                f"{provider} cannot run {source} here: run phyguard doctor, or leave the provider on auto"
            )

    @classmethod
    def load(cls, path: PathLike | None = None, provider: str = "auto") -> "Model":
        """Load a file, or the default model."""
        path = Path(path or DEFAULT_MODEL)
        if not path.is_file():
            raise ModelError(f"the model {path} does not exist")
        return cls(read_model_file(path), str(path), provider)

    def probabilities(self, inputs: Mapping[str, NDArray]) -> NDArray[np.float64]:
        """Return batch × labels for batched inputs."""
        (logits,) = self._session.run(["logits"], dict(inputs))
        if logits.shape[1:] != (len(self.spec.labels),) or not np.isfinite(logits).all():
            raise ModelError(f"{self.source} does not give one finite score for each of its labels")
        odds = np.exp((logits - logits.max(axis=1, keepdims=True)).astype(float) / self.spec.temperature)
        return odds / odds.sum(axis=1, keepdims=True)

    def _start(self, data: bytes, provider: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # idle worker threads would spin beside the radio
        options.log_severity_level = 4
        chain: list = list(PROVIDERS.values())[list(PROVIDERS).index(provider) :]
        if provider == "tensorrt":
            # The engine cache is not keyed on the weights, so each model gets its own.
            cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "phyguard", self.id)
            cache.mkdir(parents=True, exist_ok=True)
            chain[0] = (chain[0], {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)})
        self._session = onnxruntime.InferenceSession(data, options, providers=chain, enable_fallback=False)
        self.spec = ModelSpec.from_json(
            self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY), self.source
        )
        self.probabilities(
            {name: np.zeros((1, *shape), np.float32) for name, shape in self.spec.input_shapes.items()}
        )
