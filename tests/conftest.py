import json
import os
from contextlib import closing
from types import SimpleNamespace

import pytest
from gnuradio.phyguard.cli.main import main
from gnuradio.phyguard.flowgraphs import drivers
from hypothesis import HealthCheck, settings
from standin import StandIn, module
from standin.worker import Worker
from support import SHARED_DATA

# Seeded and quick. For a long random search: pytest --hypothesis-profile=thorough
settings.register_profile("quick", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.register_profile(
    "thorough", settings.get_profile("quick"), derandomize=False, database=None, max_examples=2000
)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Start with the tests that take minutes, so that no core is left idle at the end."""
    slow = ("test_manual.py", "fleet", "install")
    items.sort(key=lambda item: not {item.path.name, item.path.parent.name}.intersection(slow))


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip(f"the real recordings are not in {SHARED_DATA}; set PHYGUARD_DATA to their folder")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def no_device_outside_the_namespace(monkeypatch):
    for name in ("_open_uhd", "_open_soapy"):
        monkeypatch.setattr(
            drivers, name, lambda *_: pytest.fail("open a radio only through the standin fixture")
        )


@pytest.fixture(scope="session")
def standin_worker(tmp_path_factory):
    if reason := module.why_not():
        pytest.skip(f"the stand-in for a radio cannot run: {reason}")
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with closing(Worker(module.launcher(shared))) as worker:
        yield worker


@pytest.fixture
def standin(standin_worker, tmp_path):
    """A stand-in for a radio. Its commands run in ``tmp_path``."""
    yield StandIn(standin_worker, tmp_path)
    if standin_worker.busy:
        standin_worker.close()


@pytest.fixture
def cli(capfd, caplog):
    """Run a command in this process. The result has status, out, log and, with --json, records."""

    def run(*argv):
        capfd.readouterr()
        caplog.clear()
        try:
            status = main([str(word) for word in argv])
        except SystemExit as stop:
            status = stop.code
        out, err = capfd.readouterr()
        records = [json.loads(line) for line in out.splitlines()] if "--json" in argv else None
        return SimpleNamespace(
            status=status, out=out, log="\n".join([*caplog.messages, err]), records=records
        )

    return run
