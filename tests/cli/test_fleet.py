import json
import signal
import socket
import stat

import pytest
from fleet_support import PATIENCE_S, Command, living_processes, simulated
from gnuradio.phyguard.fleet.operations.server import listening_address
from gnuradio.phyguard.fleet.storage.bundle import Bundle
from gnuradio.phyguard.fleet.storage.node_folder import enrol
from gnuradio.phyguard.fleet.storage.server_folder import Fleet
from gnuradio.phyguard.models.model import DEFAULT_MODEL, Model
from release_support import model_id, variant, wait_for


@pytest.fixture
def fleet(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("fleet", "init").status == cli("fleet", "add-node", "roof").status == 0
    return Fleet("fleet")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return simulated(tmp_path_factory.mktemp("local") / "data", 120, 1).paths[0]


def processes_in(folder):
    return [line for _, line in living_processes().values() if str(folder) in line]


def test_keys_are_for_their_owner_only(fleet, tmp_path):
    enrol(Bundle.load(tmp_path / "roof.bundle"), tmp_path / "node")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    secret = [path for path in files if "PRIVATE KEY" in path.read_text() or path.suffix == ".secret"]
    assert sorted(path.name for path in secret) == [
        *("authority.key", "exec.secret", "node.key", "roof.bundle", "server.key", "signing.key")
    ]
    assert {stat.S_IMODE(path.stat().st_mode) for path in secret} == {0o600}
    assert stat.S_IMODE(fleet.folder.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("address", "listen", "expected"),
    [
        ("127.0.0.1", "", "127.0.0.1:9092"),
        ("localhost:7000", "", "127.0.0.1:7000"),
        ("10.1.2.3:7000", "", "10.1.2.3:7000"),
        ("[fd00::1]", "", "[fd00::1]:9092"),
        ("fleet.lab", "", "0.0.0.0:9092"),
        ("fleet.lab:7000", "10.1.2.3", "10.1.2.3:7000"),
        ("fleet.lab:7000", "10.1.2.3:9092", "10.1.2.3:9092"),
    ],
)
def test_where_the_server_would_listen(address, listen, expected, tmp_path):
    assert listening_address(Fleet.create(tmp_path, address), listen) == expected


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ("init", "keys are never overwritten"),
        ("init --dir other --address https://lab", "is not an address"),
        ("init --dir other --address 9092", "is not an address"),
        ("init --dir other --address :9092", "is not an address"),
        ("init --dir other --address 0.0.0.0", "no node can connect"),
        ("status --dir other", "there is no fleet in other"),
        ("add-node roof -o second.bundle", "there is a node roof already"),
        ("add-node gate -o roof.bundle", "roof.bundle exists"),
        ("add-node ../gate", "cannot name a node"),
        ("pin gate", "there is no node gate: the fleet has roof"),
        ("push roof.bundle", "not a usable ONNX model"),
        ("push absent.onnx", "does not exist"),
        ("rollback", "nothing to roll back"),
        ("train", "is not running"),
        ("train --arch fedjam", "need --from-scratch"),
        ("node fleet/fleet.json", "is not a PhyGuard bundle"),
        ("node roof.bundle --data absent", "not a dataset folder"),
        ("local absent -o m.onnx", "does not exist"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(argv, cause, fleet, cli, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = contents()
    result = cli("fleet", *argv.split())
    assert result.status == 1 and cause in result.log
    assert contents() == before


def test_a_newer_bundle_and_one_of_another_fleet_are_refused(fleet, cli, tmp_path):
    enrol(Bundle.load(tmp_path / "roof.bundle"), tmp_path / "node")
    Fleet.create("other", "127.0.0.1").add_node("roof", tmp_path / "other.bundle")
    assert "pinned to the signing key of another fleet" in cli("fleet", "node", "other.bundle").log
    (tmp_path / "new.bundle").write_text(json.dumps({"format": "phyguard-bundle", "version": 2}))
    assert "upgrade" in cli("fleet", "node", "new.bundle").log


def test_a_damaged_bundle_pins_nothing(fleet, cli, tmp_path):
    Bundle(**vars(Bundle.load(tmp_path / "roof.bundle")) | {"signing_key": "x"}).save(tmp_path / "bad.bundle")
    assert "has a damaged key" in cli("fleet", "node", "bad.bundle").log
    assert not (tmp_path / "node").exists()


def test_a_port_in_use_is_named(fleet, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("fleet", "server", "--listen", f"127.0.0.1:{taken.getsockname()[1]}")
    assert result.status == 1 and "Address already in use" in result.log


def test_rollbacks_are_new_releases_that_walk_back_to_the_shipped_model(fleet, cli, tmp_path):
    for name in "xyz":
        (tmp_path / "m.onnx").write_bytes(variant(name))
        assert "delivers release" in cli("fleet", "push", "m.onnx").log
    for _ in range(3):
        assert cli("fleet", "rollback").status == 0
    assert "back at the shipped model" in cli("fleet", "rollback").log
    assert "no release 44" in cli("fleet", "rollback", "--to", 44).log
    cli("fleet", "rollback", "--to", 3)
    cli("fleet", "pin", "roof")

    server, *releases, node = cli("fleet", "status", "--json").records
    x, y, z = (model_id(variant(name)) for name in "xyz")
    assert [(r["release"], r["model"]) for r in releases] == list(
        enumerate([x, y, z, y, x, Model.load().id, z], 1)
    )
    assert server == {"server": "127.0.0.1:9092", "running": False}
    assert (node["node"], node["state"], node["pinned"]) == ("roof", "offline", True)
    assert "roof             offline  not heard from, pinned" in cli("fleet", "status").out


def test_a_release_number_is_not_used_again_after_its_file_is_deleted(fleet):
    fleet.store.path(fleet.publish(variant("x"), "x", "").number).unlink()
    assert fleet.publish(variant("y"), "y", "").number == 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--nodes 1 --classes-per-node 2", "cannot cover"),
        ("--classes-per-node 5", "cannot have 5 classes"),
        ("--nodes 200 --in-process", "too few windows"),
        ("--quorum 3", "cannot make a quorum"),
    ],
)
def test_local_refuses_an_impossible_federation(options, cause, cli, dataset, tmp_path):
    result = cli("fleet", "local", dataset, "-o", tmp_path / "m.onnx", *options.split())
    assert result.status == 1 and cause in result.log
    assert not list(tmp_path.iterdir())


def test_local_keeps_the_starting_model_if_training_harms_it(cli, dataset, tmp_path):
    harm = "--rounds", 1, "--epochs", 1, "--learning-rate", 0.3, "--rehearse", 0
    result = cli("fleet", "local", dataset, "-o", tmp_path / "m.onnx", "--in-process", *harm)
    assert result.status == 0 and "not published: its accuracy" in result.out
    assert (tmp_path / "m.onnx").read_bytes() == DEFAULT_MODEL.read_bytes()


@pytest.mark.timeout(900)
def test_local_gives_the_model_of_the_in_process_sweep_and_leaves_nothing(
    cli, dataset, tmp_path, monkeypatch
):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    argv = (
        "fleet",
        "local",
        dataset,
        "--nodes",
        2,
        "--rounds",
        1,
        "--classes-per-node",
        2,
        "--from-scratch",
        "--json",
    )
    real = cli(*argv, "-o", tmp_path / "real.onnx")
    assert real.status == 0 and "2 nodes took the signed model" in real.log
    assert not processes_in(scratch) and not list(scratch.glob("*phyguard*"))
    assert real.records[-1]["model"] == Model.load(tmp_path / "real.onnx").id
    assert (
        cli(*argv, "-o", tmp_path / "swept.onnx", "--in-process").records[-1]["model"]
        == real.records[-1]["model"]
    )


@pytest.mark.timeout(900)
def test_local_leaves_nothing_after_ctrl_c(dataset, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    argv = "fleet", "local", dataset, "--nodes", 1, "--rounds", 99, "-o", scratch / "m.onnx"
    command = Command(tmp_path / "local", *argv, TMPDIR=str(scratch))
    try:
        wait_for(lambda: any("worker:main" in line for line in processes_in(scratch)), PATIENCE_S)
        command.process.send_signal(signal.SIGINT)
        assert command.wait() == 130
        assert not processes_in(scratch)
        assert not [path for path in scratch.iterdir() if "torch" not in path.name]
    finally:
        command.stop()
