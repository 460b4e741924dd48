import json
from types import SimpleNamespace

import pytest
from gnuradio.phyguard.cli.main import main
from hypothesis import HealthCheck, settings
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
