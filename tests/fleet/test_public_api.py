"""Outside fleet/runtime, only Flower's public API is used. import-linter cannot see inside another package."""

import ast
import importlib
import re

import pytest
from gnuradio.phyguard.core.errors import PhyGuardError
from support import ROOT

PACKAGE = ROOT / "python/phyguard"
RUNTIME = PACKAGE / "fleet/runtime"
PUBLIC_MODULES = "flwr.app", "flwr.clientapp", "flwr.serverapp", "flwr.serverapp.strategy"


def internals_in(source):
    """The names of Flower's that are used and that no public module exports."""
    used = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and not node.level:
            used += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):  # any internal can be reached from a module
            used += [alias.name for alias in node.names]
        elif isinstance(node, ast.Constant) and re.fullmatch(r"flwr\.[\w.:]+", str(node.value)):
            used.append(node.value)  # to be imported later, or by a child process
    public = {
        f"{module}.{name}" for module in PUBLIC_MODULES for name in importlib.import_module(module).__all__
    }
    return [name for name in used if name.split(".")[0] == "flwr" and name not in public]


def test_only_the_runtime_uses_flowers_internals():
    found = {path: names for path in PACKAGE.rglob("*.py") if (names := internals_in(path.read_text()))}
    assert {path.parent for path in found} == {RUNTIME}, found


@pytest.mark.parametrize(
    ("source", "internal"),
    [
        ("from flwr.app import Message", None),
        ("from flwr.serverapp.strategy import FedAvg", None),
        ("from flwr.common.constant import ErrorCode", "flwr.common.constant.ErrorCode"),
        ("from flwr.app.error import Error", "flwr.app.error.Error"),
        ("def late():\n from flwr import proto", "flwr.proto"),
        ("import flwr", "flwr"),
        ("Child('flwr.server.app:run_superlink')", "flwr.server.app:run_superlink"),
    ],
)
def test_each_way_to_an_internal_is_seen(source, internal):
    assert internals_in(source) == ([internal] if internal else [])


def test_the_runtime_refuses_another_flower_by_name(monkeypatch):
    runtime = importlib.import_module("gnuradio.phyguard.fleet.runtime")
    with (
        monkeypatch.context() as patch,
        pytest.raises(PhyGuardError, match=r"needs Flower 1\.30, not 1\.42\.0"),
    ):
        patch.setattr("importlib.metadata.version", lambda _: "1.42.0")
        importlib.reload(runtime)
