"""The server's side of a training run, on real nodes or on nodes in this process."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any, TypeVar

import numpy as np
import torch
from flwr.app import Array, ArrayRecord, ConfigRecord, RecordDict
from torch import nn

from ...core.errors import PhyGuardError
from ...core.files import atomic_write
from ...core.log import log
from ...jamming.inputs.image import IMAGE_SIZE
from ...models.model import Model
from ...models.spec import ModelSpec, model_id
from ...training.describe import continued_spec, new_spec
from ...training.export import from_onnx, to_onnx
from ...training.fedjam import FedJamNetwork
from ...training.networks import build_network, widen
from ..learning.outline import PooledOutlines, outline_fault
from ..learning.weights import load_weights, weights_of
from ..settings import WaitLimits
from ..storage.runs import Run
from .gate import Score, objection, pooled
from .messaging import Nodes
from .progress import Record
from .strategy import GuardedStrategy, Update, read_update

T = TypeVar("T")

_ATTEMPTS = 3
_LEAST_STEPS = 24
_FINAL_RATE_SHARE = 0.1


class Coordinator:
    """Takes a run from where it stands to a model, and to a verdict on that model."""

    def __init__(self, run: Run, nodes: Nodes, limits: WaitLimits) -> None:
        self._run, self._plan, self._nodes, self._limits = run, run.plan, nodes, limits
        self._models_at: dict[str, list] = {}

    def train(self, on_round: Callable[[Record], None]) -> None:
        run = self._run
        if not run.arrays:
            self._begin()
        strategy = GuardedStrategy(self._plan, run.arrays)
        while len(run.rounds) < self._plan.rounds:
            on_round(self._round(len(run.rounds) + 1, strategy))

    def export(self, trained_on: Mapping[str, str] | None = None) -> bytes:
        """Return the run's model as it stands, which is also kept in the run's folder."""
        run = self._run
        network, spec = network_of(run)
        earlier = Model(run.start, "the starting model", "cpu").spec.training if run.start else {}
        notes = {
            "data": "a fleet's own windows",
            "continued_from": run.start and model_id(run.start),
            "nodes": max(len(record["nodes"]) for record in run.rounds),
            **asdict(self._plan),
            "trained_on": trained_on or earlier.get("trained_on", {}),
        }
        noise = torch.Generator().manual_seed(0)
        sample = {name: torch.rand(4, *shape, generator=noise) for name, shape in spec.input_shapes.items()}
        model = to_onnx(network, replace(spec, training=notes), sample)
        with atomic_write(run.folder / "model.onnx") as file:
            file.write(model)
        return model

    def judge(self, model: bytes, rivals: Mapping[str, bytes]) -> Record:
        """Have the nodes score ``model`` and its rivals. The result's ``objection`` is None if it may be published."""
        files = {model_id(each): each for each in (model, *rivals.values())}
        config = ConfigRecord({"spec": self._run.spec_json, "models": list(files)})

        def request(name: str) -> RecordDict:
            at_hand = self._models_at.pop(name, [])  # so that a second attempt sends everything
            lacking = ConfigRecord({key: data for key, data in files.items() if key not in at_hand})
            return RecordDict({"config": config, "files": lacking})

        def read(content: RecordDict) -> dict[str, Any] | str:
            scores = {key: Score.read(content.metric_records.get(key, {})) for key in files}
            sizes = {counts and (counts.windows, counts.benign_windows) for counts in scores.values()}
            return scores if len(sizes) == 1 and None not in sizes else "its scores make no sense"

        answers, _ = self._gather("the final check", "evaluate", request, read)
        scores = {key: {name: answer[key] for name, answer in answers.items()} for key in files}
        ours = scores[model_id(model)]
        objections = (objection(ours, scores[model_id(data)], rival) for rival, data in rivals.items())
        return {
            "model": model_id(model),
            **pooled(ours),
            "rivals": [
                {"name": name, "model": model_id(data), **pooled(scores[model_id(data)])}
                for name, data in rivals.items()
            ],
            "by_node": {name: asdict(counts) for name, counts in ours.items()},
            "objection": next(filter(None, objections), None),
        }

    def _begin(self) -> None:
        def read(content: RecordDict) -> dict[str, Any] | str:
            said = dict(content.config_records.get("outline", {}))
            return outline_fault(said) or said

        run, plan = self._run, self._plan
        outlines, _ = self._gather(
            "the start", "query.outline", lambda _: RecordDict({"config": ConfigRecord()}), read
        )
        self._models_at = {
            name: said["models"] for name, said in outlines.items() if isinstance(said.get("models"), list)
        }
        data = PooledOutlines(list(outlines.values()))
        torch.manual_seed(plan.seed)
        if run.start:
            network, old = from_onnx(run.start, "the starting model")
            spec = continued_spec(old, data, "the starting model")
            network = widen(network, old, spec)
        else:
            spec = new_spec(data, plan.arch, image_size=plan.image_size or IMAGE_SIZE)
            network = build_network(spec)
            if isinstance(network, FedJamNetwork) and plan.pretrained:
                network.load_pretrained()
        run.spec_json, run.arrays = replace(spec, training={}).to_json(), {"weights": weights_of(network)}
        run.save()

    def _round(self, number: int, strategy: GuardedStrategy) -> Record:
        run, plan, began_s = self._run, self._plan, time.monotonic()
        weights = run.arrays["weights"]
        cosine = (1 + math.cos(math.pi * (number - 1) / plan.rounds)) / 2
        config: dict[str, Any] = {
            "server-round": number,
            "spec": run.spec_json,
            "continued": run.start is not None,
            "epochs": plan.epochs,
            "least-steps": _LEAST_STEPS,
            "batch-size": plan.batch_size,
            "learning-rate": plan.learning_rate,
            "rate-share": _FINAL_RATE_SHARE + (1 - _FINAL_RATE_SHARE) * cosine,
            "proximal-mu": strategy.proximal_mu,
            "rehearse": plan.rehearse,
        }
        fits_half = plan.half_precision and np.abs(weights).max() < np.finfo(np.float16).max
        arrays = ArrayRecord({"weights": Array(weights.astype(np.float16) if fits_half else weights)})
        names, sent = self._nodes.names(), []

        def request(name: str) -> RecordDict:
            seed = hash((plan.seed, number, names.index(name) if name in names else -1)) % 2**31
            sent.append(RecordDict({"arrays": arrays, "config": ConfigRecord({**config, "seed": seed})}))
            return sent[-1]

        def read(content: RecordDict) -> tuple[Update, RecordDict] | str:
            update = read_update(content, len(weights))
            return update if isinstance(update, str) else (update, content)

        asked_s = time.monotonic()
        answers, dropped = self._gather(f"round {number}", "train", request, read)
        answered_s = time.monotonic()
        weights, clipped = strategy.step(
            number, weights, {name: answer[0] for name, answer in answers.items()}
        )
        metrics = {name: content.metric_records["metrics"] for name, (_, content) in answers.items()}
        claimed = [said.get("seconds") for said in metrics.values()]
        training_s = max(
            (s for s in claimed if isinstance(s, float) and 0 < s < answered_s - asked_s), default=0
        )
        record = {
            "round": number,
            "nodes": sorted(answers),
            "dropped": dropped,
            "clipped": clipped,
            "before": pooled(
                {name: counts for name, said in metrics.items() if (counts := Score.read(said))}
            ),
            "down_bytes": _bytes_in(sent[-1]),
            "up_bytes": max(_bytes_in(content) for _, content in answers.values()),
            "training_s": round(training_s, 3),
            "transfer_s": round(answered_s - asked_s - training_s, 3),
            "server_s": round(asked_s - began_s + time.monotonic() - answered_s, 3),
        }
        run.arrays = {"weights": weights, **strategy.state()}
        run.rounds.append(record)
        run.save()
        return record

    def _gather(
        self,
        step: str,
        kind: str,
        request: Callable[[str], RecordDict],
        read: Callable[[RecordDict], T | str],
    ) -> tuple[dict[str, T], dict[str, str]]:
        """Return a quorum of good answers, and why each other node gave none. Those are asked again if need be."""
        good: dict[str, T] = {}
        dropped: dict[str, str] = {}
        for _ in range(_ATTEMPTS):
            requests = {name: request(name) for name in self._await_quorum() if name not in good}
            for name, answer in self._nodes.ask(kind, requests, self._limits.round_s).items():
                outcome = answer if isinstance(answer, str) else read(answer)
                if not isinstance(outcome, str):
                    good[name] = outcome
                    dropped.pop(name, None)
                elif dropped.get(name) != outcome:
                    dropped[name] = outcome
                    log.warning("%s leaves out %s: %s", step, name, outcome)
            if len(good) >= self._quorum():
                return good, dropped
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(dropped.items())[:3])
        raise PhyGuardError(
            f"{step} has {len(good)} good answers of the {self._quorum()} it needs ({reasons})"
        )

    def _quorum(self) -> int:
        return self._limits.quorum or len(self._nodes.names()) // 2 + 1

    def _await_quorum(self) -> list[str]:
        deadline_s, told = time.monotonic() + self._limits.wait_s, False
        while len(online := self._nodes.online()) < (quorum := self._quorum()):
            if (most := len(self._nodes.names())) < quorum:
                raise PhyGuardError(
                    f"a quorum is {quorum}, but {most} of the fleet's nodes can train: "
                    "add nodes, and start each with --data"
                )
            state = f"{len(online)} nodes with data are online, and a quorum is {quorum}"
            if time.monotonic() > deadline_s:
                raise PhyGuardError(f"{state}: start more, or lower --quorum")
            if not told:
                log.info("waiting: %s", state)
            told = True
            time.sleep(0.3)
        return online


def network_of(run: Run) -> tuple[nn.Module, ModelSpec]:
    """Return the network with the run's present weights."""
    spec = ModelSpec.from_json(run.spec_json, str(run.folder))
    network = build_network(spec)
    load_weights(network, run.arrays["weights"])
    return network, spec


def _bytes_in(content: RecordDict) -> int:
    return sum(record.count_bytes() for record in content.values())
