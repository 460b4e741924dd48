"""A fleet's folder, a bundle and a node's store from the released version. They hold keys, so they are made here."""

import json
import shutil
import subprocess
import sys

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key, load_ssh_private_key
from flwr.app import Context, Message, RecordDict
from gnuradio.phyguard.fleet.app import client_app
from gnuradio.phyguard.fleet.app.releases import OFFER, StoreReport, offer
from gnuradio.phyguard.fleet.settings import NodeSettings, Plan
from gnuradio.phyguard.fleet.storage.bundle import Bundle
from gnuradio.phyguard.fleet.storage.node_folder import enrol
from gnuradio.phyguard.fleet.storage.runs import Run
from gnuradio.phyguard.fleet.storage.server_folder import Fleet
from gnuradio.phyguard.jamming.network import check_fit
from gnuradio.phyguard.models.store import ModelStore, StoreWatcher
from support import ROOT

RELEASED = "cc89ffa"

# The released package has only relative imports, so it runs from its own folder as plain ``phyguard``.
WITH_THE_RELEASED_CODE = """
import sys
sys.path.insert(0, sys.argv[1])
from pathlib import Path
from types import SimpleNamespace
import numpy as np, onnx
from flwr.app import ConfigRecord, Context, Message, RecordDict
from phyguard.cli.main import main
from phyguard.fleet import client_app, delivery
from phyguard.fleet.bundle import Bundle
from phyguard.fleet.folder import Fleet
from phyguard.fleet.node import enrol
from phyguard.fleet.runs import Run
from phyguard.fleet.settings import NodeSettings, Plan
from phyguard.models.model import DEFAULT_MODEL, Model

for name in "first", "second", "third":
    model = onnx.load(DEFAULT_MODEL)
    model.doc_string = name
    onnx.save(model, f"{name}.onnx")
for command in (
    "init", "add-node roof", "add-node gate", "add-node shed", "pin gate", "revoke shed",
    "push first.onnx", "push second.onnx",
):
    assert not main(["fleet", *command.split()])

fleet = Fleet("fleet")
enrol(Bundle.load(Path("roof.bundle")), Path("node"))
courier = delivery.Courier(SimpleNamespace(link=SimpleNamespace(fleet=fleet)))
for number in 1, 2:
    content = RecordDict({"config": ConfigRecord({"release": fleet.store.path(number).read_bytes()})})
    context = Context(1, 1, {"settings": NodeSettings("node").to_json()}, RecordDict(), {})
    reply = client_app.app(Message(content, 1, "query.release"), context)
    courier._hear("roof", delivery._Contact((1, "")), reply.content)

run = Run.open(fleet.folder / "runs", Plan(strategy="fedopt"), fleet.store.latest().model)
run.spec_json, run.rounds = Model.load().spec.to_json(), [{"round": 1}]
run.arrays = {name: np.float32([k, 0.5]) for k, name in enumerate(("weights", "m_t", "v_t"))}
run.save()
main(["fleet", "status", "--json"])
assert "gnuradio.phyguard" not in sys.modules, "some of this was made by the present code"
"""


@pytest.fixture(scope="module")
def made_by_the_release(tmp_path_factory):
    """The folder in which it worked, and what its ``status`` then said."""
    archive = shutil.which("git") and subprocess.run(
        ["git", "-C", ROOT, "archive", RELEASED, "python"], capture_output=True
    )
    if not archive or archive.returncode:
        pytest.skip(f"this checkout's history lacks {RELEASED}, whose code makes the files")
    code, folder = tmp_path_factory.mktemp("code"), tmp_path_factory.mktemp("released")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=code, check=True)
    out = subprocess.check_output([sys.executable, "-c", WITH_THE_RELEASED_CODE, code / "python"], cwd=folder)
    return folder, [json.loads(line) for line in out.splitlines() if line.startswith(b"{")]


@pytest.fixture
def fleet(made_by_the_release, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(made_by_the_release[0], tmp_path / "copy"))
    return Fleet("fleet")


def running_release():
    """What a flowgraph on the node's store would load."""
    watcher = StoreWatcher(ModelStore("node"), check_fit)
    assert watcher.refusal is None
    return watcher.current[0], watcher.current[1].id


def test_status_lists_all_that_it_did(fleet, made_by_the_release, cli):
    records = cli("fleet", "status", "--json").records
    assert records == made_by_the_release[1]
    _, first, second, run, *nodes = records
    assert (first["note"], second["note"], run["rounds_done"]) == (
        "pushed first.onnx",
        "pushed second.onnx",
        1,
    )
    assert [(node["node"], node["state"], node["pinned"], node["release"]) for node in nodes] == [
        ("gate", "offline", True, None),
        ("roof", "offline", False, 2),
        ("shed", "revoked", False, None),
    ]


def test_the_store_loads_and_takes_a_new_push_and_rollback(fleet, cli, tmp_path):
    def publish_and_deliver(*argv):
        number = cli("fleet", *argv, "--json").records[0]["release"]
        context = Context(1, 1, NodeSettings("node").to_config(), RecordDict(), {})
        reply = client_app.app(Message(offer(fleet.store.path(number).read_bytes()), 1, OFFER), context)
        assert StoreReport.read(reply.content).refusal is None
        return running_release()

    store = ModelStore("node")
    second, first = map(store.read, store.files())
    assert (first.model, second.model) == tuple(
        (tmp_path / f"copy/{name}.onnx").read_bytes() for name in ("first", "second")
    )
    assert running_release() == (2, second.model_id)
    number, third = publish_and_deliver("push", "third.onnx")
    assert number == 3 and third not in (first.model_id, second.model_id)
    assert publish_and_deliver("rollback") == (4, second.model_id)
    assert publish_and_deliver("rollback") == (5, first.model_id)


def test_the_bundle_still_fits_its_fleet_and_its_store(fleet, cli, tmp_path):
    bundle = Bundle.load(tmp_path / "copy/roof.bundle")
    registered = load_pem_public_key(fleet.members()["roof"]["key"].encode())
    assert load_ssh_private_key(bundle.node_key.encode(), None).public_key() == registered
    enrol(bundle, tmp_path / "copy/node")
    assert running_release()[0] == 2

    assert cli("fleet", "add-node", "mast").status == 0
    new = Bundle.load(tmp_path / "copy/mast.bundle")
    assert (new.server, new.authority, new.signing_key) == (
        bundle.server,
        bundle.authority,
        bundle.signing_key,
    )


def test_an_unfinished_run_resumes(fleet):
    run = Run.open(fleet.folder / "runs", Plan(strategy="fedopt"), fleet.model_in_force())
    assert (run.number, run.rounds) == (1, [{"round": 1}])
    assert {name: array.tolist() for name, array in run.arrays.items()} == {
        "weights": [0, 0.5],
        "m_t": [1, 0.5],
        "v_t": [2, 0.5],
    }
