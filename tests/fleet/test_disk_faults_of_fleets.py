"""Whatever stops a command at whichever step, the fleet's folder opens and the same command then works."""

import os
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from disk_faults import FAULTS, aftermaths, leftovers
from flwr.app import RecordDict
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.fleet.operations import delivery
from gnuradio.phyguard.fleet.storage import server_folder as module
from gnuradio.phyguard.fleet.storage.bundle import Bundle
from gnuradio.phyguard.fleet.storage.server_folder import Fleet

each_fault = pytest.mark.parametrize("fault", FAULTS)


@pytest.fixture
def before(tmp_path):
    (tmp_path / "disk").mkdir()
    return tmp_path / "disk"


@each_fault
def test_init_can_be_repeated(fault, before):
    for folder in aftermaths(fault, before, lambda folder: Fleet.create(folder, "127.0.0.1")):
        if not (folder / "fleet.json").exists():
            Fleet.create(folder, "127.0.0.1")
        assert Fleet(folder).roster() == {} and not leftovers(folder)


@each_fault
def test_add_node_can_be_repeated(fault, before):
    def add(folder):
        Fleet(folder).add_node("roof", folder / "roof.bundle")

    Fleet.create(before, "127.0.0.1")
    for folder in aftermaths(fault, before, add):
        with suppress(InputError):
            add(folder)
        assert list(Fleet(folder).roster()) == [Bundle.load(folder / "roof.bundle").name]
        assert not leftovers(folder)


@each_fault
def test_a_push_leaves_no_gap_for_a_rollback_to_fall_into(fault, before, monkeypatch):
    monkeypatch.setattr(module, "Model", lambda *_: None)
    monkeypatch.setattr(module, "check_fit", lambda _: None)
    Fleet.create(before, "127.0.0.1").publish(b"old", "", "")
    for folder in aftermaths(fault, before, lambda folder: Fleet(folder).publish(b"struck", "", "")):
        fleet = Fleet(folder)
        in_force = fleet.store.latest()
        assert fleet.publish(b"new", "", "").number == in_force.number + 1
        assert fleet.roll_back().model == in_force.model and not leftovers(folder)


def test_a_full_disk_does_not_end_the_servers_deliveries(before, monkeypatch, caplog):
    sender = delivery.ReleaseSender(None, SimpleNamespace(fleet=Fleet.create(before, "127.0.0.1")))
    monkeypatch.setattr(module, "write_document", lambda *_: os.write(full.fileno(), b"status"))
    with Path("/dev/full").open("wb") as full:
        sender._hear("roof", contact := delivery._NodeDelivery((1, "")), RecordDict())
    assert contact.heard and "the disk is full" in caplog.text
