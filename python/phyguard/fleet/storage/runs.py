"""A training run on disk, saved after each round."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import InputError
from ...core.files import atomic_write
from ...core.log import log
from ...models.spec import model_id
from ..settings import Plan
from .documents import read_document, write_document


@dataclass
class Run:
    """``run.json`` is written last and names the round whose file is whole, so a crash loses one round at most."""

    folder: Path
    plan: Plan
    start: bytes | None
    """The starting model; None from scratch."""
    spec_json: str = ""
    rounds: list[dict[str, Any]] = field(default_factory=list)
    arrays: dict[str, NDArray] = field(default_factory=dict)
    """``weights``, and the strategy's state."""
    outcome: dict[str, Any] | None = None

    @classmethod
    def open(cls, parent: Path, plan: Plan, start: bytes | None, restart: bool = False) -> "Run":
        """Return the last run if it is unfinished and has this plan and starting model; else a new one."""
        last = last_run(parent)
        run = cls(parent / f"{(last['run'] if last else 0) + 1:06d}", plan, start)
        if not last or last["outcome"] or restart:
            return run
        if (last["plan"], last["start"]) != (asdict(plan), start and model_id(start)):
            log.warning(
                "run %d stays unfinished: it had other options or another starting model", last["run"]
            )
            return run
        run = cls(parent / f"{last['run']:06d}", plan, start, json.dumps(last["spec"]), last["rounds"])
        try:
            with np.load(run._arrays_path()) as stored:
                run.arrays = dict(stored)
        except Exception as error:  # zip and npy errors share no base class
            raise InputError(f"{run._arrays_path()} is damaged or missing: pass --restart") from error
        log.info("run %d resumes after round %d", run.number, len(run.rounds))
        return run

    @property
    def number(self) -> int:
        return int(self.folder.name)

    def save(self) -> None:
        if not self.outcome:
            with atomic_write(self._arrays_path()) as file:
                np.savez(file, **self.arrays)  # type: ignore[arg-type]
        content = {
            "run": self.number,
            "plan": asdict(self.plan),
            "start": self.start and model_id(self.start),
            "rounds": self.rounds,
            "outcome": self.outcome,
            "spec": json.loads(self.spec_json),
        }
        write_document(self.folder / "run.json", "run", content)

    def _arrays_path(self) -> Path:
        return self.folder / f"round-{len(self.rounds):04d}.npz"


def last_run(parent: Path) -> dict[str, Any] | None:
    found = max(parent.glob("[0-9]*/run.json"), default=None)
    return read_document(found, "run") if found else None
