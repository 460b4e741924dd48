"""Trains a real fleet from the server's host."""

import time
from collections.abc import Callable, Mapping

from flwr.serverapp import Grid

from ...core.log import log
from ..app.messaging import GridNodes
from ..app.progress import Record
from ..app.publishing import open_run, train_and_publish
from ..runtime.control import ServerLost, connect
from ..settings import Plan, WaitLimits
from ..storage.server_folder import Fleet

_LOSSES_A_ROUND = 5


def train_fleet(
    fleet: Fleet,
    plan: Plan,
    limits: WaitLimits,
    on_round: Callable[[Record], None],
    start: bytes | None = None,
    restart: bool = False,
    in_service: bool = True,
    trained_on: Mapping[str, str] | None = None,
) -> Record:
    """Run or resume a training, through any loss of the server, and return its outcome."""
    with open_run(fleet, plan, start, restart) as run:
        lost_s: float | None = None  # None until the server was first reached, and 0 while it is there
        losses: list[int] = []

        def job(grid: Grid) -> None:
            nonlocal lost_s
            lost_s = 0
            train_and_publish(fleet, run, GridNodes(grid, control), limits, on_round, in_service, trained_on)

        while not run.outcome:
            try:
                with connect(fleet) as control:
                    control.run(job)
            except ServerLost as error:
                if lost_s == 0:
                    lost_s = time.monotonic()
                    losses.append(len(run.rounds))
                    log.warning("the server is gone after round %d; waiting for it", len(run.rounds))
                if lost_s is None:
                    raise
                if (
                    time.monotonic() - lost_s > limits.wait_s
                    or losses.count(len(run.rounds)) > _LOSSES_A_ROUND
                ):
                    raise ServerLost(f"{error}; the same command then resumes this run") from error
                time.sleep(0.5)
        return run.outcome
