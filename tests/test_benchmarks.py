"""The scripts that time the interfaces and their growth notice what they are meant to."""

import ast
import importlib

import pytest
from gnuradio.phyguard.cli import main
from support import ROOT


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/benchmarks")
    return importlib.import_module


def test_what_the_benchmarks_import_from_the_package_exists():
    """Some run as soon as they are imported, so only their import statements are."""
    statements = [
        node
        for path in (ROOT / "tests/benchmarks").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gnuradio.phyguard")
    ]
    assert len(statements) > 50
    exec(compile(ast.Module(statements, []), "the benchmarks", "exec"), {})


def test_every_command_and_block_has_a_row(script, monkeypatch):
    interfaces = script("interfaces")
    assert set(main.COMMANDS) == {name.split()[0] for name in interfaces.commands()}
    assert interfaces.untimed() == []
    rows = interfaces.all_rows
    gone = ("`csi locate`", "Window Recorder")
    monkeypatch.setattr(
        interfaces, "all_rows", lambda inputs: [r for r in rows(inputs) if not any(g in r.what for g in gone)]
    )
    assert [name for _, name in interfaces.untimed()] == ["window_recorder", "window_recorder", "csi locate"]


@pytest.mark.parametrize(
    ("cpu_s", "megabytes", "holds_all", "result"),
    [
        (11, 125, False, "pass"),
        (31, 125, False, "FAIL: time"),
        (11, 300, False, "FAIL: memory"),
        (11, 300, True, "pass (holds its input)"),
        (11, 900, True, "FAIL: memory"),
    ],
)
def test_growth_passes_only_what_is_linear_and_flat(script, cpu_s, megabytes, holds_all, result):
    cost = script("_measuring").Cost
    runs = cost(1, 1, 100), cost(2, 2, 120), cost(cpu_s, cpu_s, megabytes)
    assert script("growth").growth(*runs, (0, 1, 10), holds_all)[-1] == result
