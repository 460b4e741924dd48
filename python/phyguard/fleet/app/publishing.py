"""Takes a run in a fleet's folder to its end, and publishes the model if it is no worse."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from ...models.model import Model
from ...models.spec import ModelSpec
from ..settings import Plan, WaitLimits
from ..storage.documents import locked
from ..storage.runs import Run
from ..storage.server_folder import Fleet
from .messaging import Nodes
from .progress import Record
from .rounds import Coordinator


@contextmanager
def open_run(fleet: Fleet, plan: Plan, start: bytes | None, restart: bool) -> Iterator[Run]:
    """Yield a new or resumed run, and keep others out. ``start`` is by default the model that the fleet runs."""
    with locked(fleet.folder / "train.lock", f"the fleet of {fleet.folder} is being trained already"):
        start = None if plan.from_scratch else start or fleet.model_in_force()
        yield Run.open(fleet.folder / "runs", plan, start, restart)


def train_and_publish(
    fleet: Fleet,
    run: Run,
    nodes: Nodes,
    limits: WaitLimits,
    on_round: Callable[[Record], None],
    in_service: bool = True,
    trained_on: Mapping[str, str] | None = None,
) -> Record:
    """Return the outcome, which the run also keeps.

    Args:
        in_service: whether sensors rely on the fleet. The result must then also match the model that they run.
        trained_on: the marks of the training windows, where those are known.
    """
    coordinator = Coordinator(run, nodes, limits)
    coordinator.train(on_round)
    model = coordinator.export(trained_on)
    rivals = {"the starting model": run.start} if run.start else {}
    if in_service and (running := fleet.model_in_force()) != run.start and _is_comparable(running, run):
        rivals["the fleet's present model"] = running
    verdict = coordinator.judge(model, rivals)
    note = f"run {run.number}: {run.plan.rounds} rounds of {run.plan.strategy}"
    release = None if verdict["objection"] else fleet.publish(model, f"run {run.number}", note).number
    run.outcome = {"run": run.number, "release": release, "path": str(run.folder / "model.onnx"), **verdict}
    run.save()
    return run.outcome


def _is_comparable(model: bytes, run: Run) -> bool:
    ours = ModelSpec.from_json(run.spec_json, str(run.folder))
    return Model(model, "the fleet's model", "cpu").spec.window_s == ours.window_s
