"""What a node does with its own windows: train a round, and score models."""

import copy
import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...core.errors import InputError
from ...jamming.network import classify
from ...models.labels import KNOWN_LABELS
from ...models.model import Model
from ...models.spec import ModelSpec
from ...recordings.datasets.example import Example
from ...recordings.datasets.reader import Dataset
from ...report.confusion import Confusion
from ...simulate.augment import with_jammer
from ...training.assess import assess
from ...training.augment import Inputs
from ...training.loop import Loss, fit
from ...training.networks import build_network
from ...training.prepare import Prepared, prepare, prepare_simulated
from ...training.rehearsal import Rehearsal
from ...training.run import default_schedule
from ..settings import NodeSettings
from .outline import needs_jammers
from .partition import Partition
from .weights import Vector, load_weights, weights_of

_ABSENT_CLASS_HANDICAP = 3.0
_MOST_TO_SCORE = 2000


@dataclass(frozen=True)
class _Data:
    dataset: Dataset
    simulated_jammers: bool
    parts: list[Prepared]


class Learner:
    """A node's data as it was when run ``run_id`` first asked for it."""

    def __init__(self, settings: NodeSettings, spec_json: str, run_id: int) -> None:
        torch.set_num_threads(settings.threads)
        self._cache = Path(settings.cache or Path(settings.folder, "cache"))
        index, *partition = settings.share
        data = _open(
            settings.data, settings.no_transmitter, self._cache, Partition(*partition), spec_json, run_id
        )
        self._dataset, self._simulated_jammers = data.dataset, data.simulated_jammers
        self._own = data.parts[index]
        self._spec = self._own.data.spec

    def train(self, weights: NDArray, config: Mapping[str, Any]) -> tuple[Vector, dict[str, Any]]:
        """Return the change of the weights, and how they did on the held-out windows before it."""
        own, spec = self._own, self._spec
        if not len(own.train):
            raise InputError(f"{self._dataset.name} leaves this node no window to train on")
        network = build_network(spec)
        load_weights(network, weights)
        began = weights_of(network)
        figures = counts(assess(network, spec, own.data, _thinned(own.held_out)))
        usual = default_schedule(spec, len(own.train), config["continued"], config["seed"])
        batch_size = config["batch-size"]
        schedule = replace(
            usual,
            epochs=config["epochs"]
            or math.ceil(config["least-steps"] / math.ceil(len(own.train) / batch_size)),
            batch_size=batch_size,
            learning_rate=(config["learning-rate"] or usual.learning_rate) * config["rate-share"],
        )
        loss = self._loss(network, config)
        if config["proximal-mu"]:
            loss = _with_proximal_term(loss, network, config["proximal-mu"])
        figures["loss"] = fit(network, own.data, own.train, schedule, loss, quiet=True)
        return weights_of(network) - began, {"num-examples": len(own.train), **figures}

    def score(self, models: Sequence[Model]) -> list[Confusion]:
        """Judge the same held-out windows with each model, just as a flowgraph would."""
        scores = [Confusion() for _ in models]
        for example in self._held_out():
            for model, score in zip(models, scores, strict=True):
                score.add(example.label, classify(example.window, model, example.site)[0])
        return scores

    def _held_out(self) -> Iterator[Example]:
        rng = np.random.default_rng(0)
        for example in self._dataset.examples(_thinned(np.unique(self._own.sources[self._own.held_out]))):
            yield example
            if self._simulated_jammers and example.window.has_spectrum:
                yield with_jammer(example, rng)

    def _loss(self, network: nn.Module, config: Mapping[str, Any]) -> Loss:
        own, labels = self._own, self._spec.labels
        absent = set(labels) - {labels[k] for k in np.unique(own.label_ids[own.train])}
        if config["continued"]:
            count = config["rehearse"]
            simulated = prepare_simulated(self._spec, self._cache, count) if count else None
            spared = absent - set(KNOWN_LABELS if simulated else ())
            return Rehearsal(copy.deepcopy(network), self._spec, simulated, spared)
        # Plain cross-entropy would spend the round on pushing down the classes that only other nodes have.
        handicap = torch.tensor([_ABSENT_CLASS_HANDICAP * (label in absent) for label in labels])
        return lambda network, inputs, truth: nn.functional.cross_entropy(network(**inputs) - handicap, truth)


def counts(score: Confusion) -> dict[str, Any]:
    return {name: getattr(score, name) for name in ("windows", "correct", "benign_windows", "false_alarms")}


@functools.lru_cache(1)
def _open(
    paths: tuple[str, ...],
    no_transmitter: bool,
    cache: Path,
    partition: Partition,
    spec_json: str,
    run_id: int,
) -> _Data:
    dataset, spec = Dataset(*paths), ModelSpec.from_json(spec_json, "the run's model")
    dataset.check_model(spec, "the run's model")
    simulated_jammers = needs_jammers(dataset, no_transmitter)
    whole = prepare(dataset, spec, cache, simulated_jammers)
    sides = partition.deal(whole.label_ids, whole.train, whole.held_out)
    return _Data(dataset, simulated_jammers, [replace(whole, train=a, held_out=b) for a, b in sides])


def _thinned(indices: NDArray) -> NDArray:
    return np.sort(np.random.default_rng(0).permutation(indices)[:_MOST_TO_SCORE])


def _with_proximal_term(loss: Loss, network: nn.Module, mu: float) -> Loss:
    """FedProx: add mu/2 |w - w0|², where w0 is what the round began with."""
    anchor = nn.utils.parameters_to_vector(network.parameters()).detach().clone()

    def total(network: nn.Module, inputs: Inputs, labels: Tensor) -> Tensor:
        drift = nn.utils.parameters_to_vector(network.parameters()) - anchor
        return loss(network, inputs, labels) + mu / 2 * drift.square().sum()

    return total
