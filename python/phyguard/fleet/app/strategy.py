"""Turns the nodes' updates into the next weights: our guards first, then one of Flower's strategies."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flwr.app import Array, ArrayRecord, Message, MetricRecord, RecordDict
from flwr.serverapp.strategy import FedAdam, FedAvg, FedMedian, FedProx
from numpy.typing import NDArray

from ..settings import Plan

LIMIT = 2.0
"""No node counts for more than this many typical ones, in the size of its update or in its windows."""
_HEADER_BYTES = 1024


@dataclass(frozen=True)
class Update:
    change: NDArray[np.float64]
    windows: int


def read_update(content: RecordDict, size: int) -> Update | str:
    """Return a node's update, or why it must be dropped."""
    try:
        array = content.array_records["arrays"]["update"]
        if len(array.data) > 8 * size + _HEADER_BYTES:
            return f"its update has the wrong shape: {len(array.data)} bytes for {size} weights"
        change = array.numpy()
        windows = content.metric_records["metrics"]["num-examples"]
    except Exception:  # a node can send anything
        return "its answer holds no update"
    if change.shape != (size,) or change.dtype not in (np.float16, np.float32):
        return f"its update has the wrong shape: {change.shape} of {change.dtype}, not ({size},) of floats"
    if not np.isfinite(change).all():
        return "its update is not finite"
    if not isinstance(windows, int) or windows < 1:
        return "its update claims no windows"
    return Update(change.astype(np.float64), windows)


def most_influence(values: Sequence[float]) -> float:
    """Return the most that any of these may count for. The lower median holds against one liar even in two."""
    return LIMIT * statistics.median_low([value for value in values if value > 0] or [0])


class GuardedStrategy:
    """``state`` is what an earlier instance's ``state`` returned, to resume from."""

    def __init__(self, plan: Plan, state: Mapping[str, NDArray] | None = None) -> None:
        makers: dict[str, Callable[[], Any]] = {
            "fedavg": FedAvg,
            "fedprox": lambda: FedProx(proximal_mu=plan.proximal_mu),
            "fedopt": lambda: FedAdam(beta_1=0.5, beta_2=0.9),
            "median": FedMedian,
        }
        self._strategy = makers[plan.strategy]()
        self.proximal_mu: float = getattr(self._strategy, "proximal_mu", 0.0)
        for name in ("m_t", "v_t"):
            if state and name in state:
                setattr(self._strategy, name, {"weights": state[name]})

    def state(self) -> dict[str, Any]:
        return {
            name: kept["weights"] for name in ("m_t", "v_t") if (kept := getattr(self._strategy, name, None))
        }

    def step(
        self, number: int, weights: NDArray, updates: Mapping[str, Update]
    ) -> tuple[NDArray[np.float32], list[str]]:
        """Return the weights after round ``number``, and the nodes whose updates had to be scaled down."""
        norms = {name: float(np.linalg.norm(update.change)) for name, update in updates.items()}
        most_norm = most_influence(list(norms.values()))
        most_windows = most_influence([update.windows for update in updates.values()])
        clipped = sorted(name for name, norm in norms.items() if norm > most_norm)
        replies = []
        for name, update in sorted(updates.items()):
            if name in clipped:
                update.change[:] *= most_norm / norms[name]
            arrays = ArrayRecord({"weights": Array(weights + update.change)})
            metrics = MetricRecord({"num-examples": min(update.windows, most_windows)})
            replies.append(Message(RecordDict({"arrays": arrays, "metrics": metrics}), 0, "train"))
        if isinstance(self._strategy, FedAdam):
            self._strategy.current_arrays = {"weights": weights}
            self._scale_adam(updates)
        result, _ = self._strategy.aggregate_train(number, replies)
        assert result is not None
        return result["weights"].numpy().astype(np.float32), clipped

    def _scale_adam(self, updates: Mapping[str, Update]) -> None:
        """Adam's steps have a fixed size, so tie that to the nodes' own, which shrink as the run goes on."""
        typical = statistics.median_low(
            float(np.sqrt(np.mean(update.change**2))) for update in updates.values()
        )
        self._strategy.eta, self._strategy.tau = typical, max(0.1 * typical, 1e-12)
