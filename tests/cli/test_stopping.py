import os
import signal
import threading

import pytest
from gnuradio.phyguard.core.signals import interruptible
from gnuradio.phyguard.recordings.datasets.writer import DatasetWriter


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_any_command_cleans_up_on_a_signal_and_on_its_echo(number, cli, tmp_path, monkeypatch):
    add, rmdir = DatasetWriter.add, os.rmdir
    monkeypatch.setattr(DatasetWriter, "add", lambda *a: (add(*a), signal.raise_signal(number)))
    monkeypatch.setattr(os, "rmdir", lambda *a, **k: (signal.raise_signal(number), rmdir(*a, **k)))
    earlier = signal.signal(number, lambda *_: None)  # so that a failure does not end the tests
    try:
        assert cli("dataset", "simulate", "--windows", 2, "-o", tmp_path / "set").status == 128 + number
    finally:
        signal.signal(number, earlier)
    assert not list(tmp_path.iterdir())


def test_a_signal_that_lands_in_a_finaliser_is_not_lost():
    class Unlucky:
        def __del__(self):
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(KeyboardInterrupt), interruptible():
        Unlucky()
        threading.Event().wait(60)
