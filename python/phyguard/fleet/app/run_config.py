"""The app's ``pyproject.toml``, and the run config in it. Its keys are the options of ``phyguard fleet train``."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ... import __version__
from ...core.errors import InputError
from ..settings import ARCHITECTURES, STRATEGIES, Plan, WaitLimits, checked
from ..storage.documents import write_text

_KEYS: dict[str, tuple[Any, ...]] = {
    # The default, a remark, and the range of a number if it is not 0 or more.
    "dir": ("", "the fleet's folder, on the SuperLink's host"),
    "rounds": (Plan.rounds, "0 only delivers the newest release", 0, 9999),
    "strategy": (Plan.strategy, ", ".join(STRATEGIES)),
    "from": ("", "a model file on the SuperLink's host; by default the last release, or the shipped model"),
    "from-scratch": (Plan.from_scratch, "start from an untrained network"),
    "arch": (Plan.arch, f"from scratch: {', '.join(ARCHITECTURES)}"),
    "image-size": (Plan.image_size, "for fedjam; 0 is 224", 32, 2048),
    "no-pretrained": (not Plan.pretrained, "fetch no backbone for fedjam"),
    "epochs": (Plan.epochs, "in each round; 0 is 1, or more on little data"),
    "batch-size": (Plan.batch_size, "windows in a step", 1),
    "learning-rate": (Plan.learning_rate, "of the first round; 0 suits the start"),
    "proximal-mu": (Plan.proximal_mu, "for fedprox"),
    "rehearse": (Plan.rehearse, "simulated windows that keep a trained model from forgetting"),
    "full-precision": (not Plan.half_precision, "send 32 bits a weight, not 16"),
    "seed": (Plan.seed, "of the first weights, and of the order of windows"),
    "quorum": (WaitLimits.quorum, "good answers that a round needs; 0 is a majority"),
    "round-timeout": (WaitLimits.round_s, "seconds for a node to answer", 1),
    "wait": (WaitLimits.wait_s, "seconds to wait for a quorum"),
    "restart": (False, "do not resume an interrupted run"),
}

_PROJECT = f"""\
# A Flower app that runs the gr-phyguard which is installed beside the SuperLink and each SuperNode.
[project]
name = "phyguard"
version = "{__version__}"
description = "Retrains PhyGuard's jamming model across sensors"
license = "GPL-3.0-or-later"
dependencies = []  # leave it empty: Flower may download whatever is listed here

[tool.flwr.app]
publisher = "phyguard"

[tool.flwr.app.components]
serverapp = "{__package__}.server_app:app"
clientapp = "{__package__}.client_app:app"

[tool.flwr.app.config]
"""


def write_app(folder: Path, fleet_folder: Path) -> None:
    """Write the folder that ``flwr run`` takes."""
    path = folder / "pyproject.toml"
    if path.exists():
        raise InputError(f"{path} exists, and may hold your settings: move it, or pass -o")
    values = {key: row[0] for key, row in _KEYS.items()} | {"dir": str(fleet_folder)}
    lines = (f"{key} = {json.dumps(values[key], ensure_ascii=False)}  # {_KEYS[key][1]}\n" for key in _KEYS)
    write_text(path, _PROJECT + "".join(lines), 0o644)


@dataclass(frozen=True)
class RunConfig:
    fleet_folder: str
    start_path: str
    restart: bool
    plan: Plan
    limits: WaitLimits

    @classmethod
    def read(cls, config: Mapping[str, Any]) -> "RunConfig":
        """A key that is left out has its default, so an app's folder outlasts an upgrade."""
        if unknown := config.keys() - _KEYS.keys():
            raise InputError(f"the run config has the unknown key {min(unknown)}")
        given = {
            key.replace("-", "_"): checked(key, config.get(key, default), default, *bounds)
            for key, (default, _, *bounds) in _KEYS.items()
        }
        for key, choices in (("strategy", STRATEGIES), ("arch", ARCHITECTURES)):
            if given[key] not in choices:
                raise InputError(f"{key} is {given[key]!r}: give one of {', '.join(choices)}")
        if not Path(given["dir"]).is_absolute():
            raise InputError(f"dir is {given['dir']!r}: give the full path of the fleet's folder")
        if given["from"] and given["from_scratch"]:
            raise InputError("give either from or from-scratch, not both")
        if not given["from_scratch"] and (given["arch"] != Plan.arch or given["image_size"]):
            raise InputError("a trained model keeps its network: arch and image-size need from-scratch")
        folder, start, restart = (given.pop(key) for key in ("dir", "from", "restart"))
        limits = WaitLimits(*(given.pop(key) for key in ("quorum", "round_timeout", "wait")))
        pretrained, half_precision = not given.pop("no_pretrained"), not given.pop("full_precision")
        plan = Plan(**given, pretrained=pretrained, half_precision=half_precision)
        return cls(folder, start, restart, plan, limits)
