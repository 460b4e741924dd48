"""The app as ``flwr run`` starts it, on a grid in this process. benchmarks/fleet_stock_flower.py uses real ones."""

import itertools
import shutil

import pytest
from fleet_support import confused_model, simulated
from flwr.app import Context, Error, Message, RecordDict
from flwr.cli.config_utils import load_and_validate
from gnuradio.phyguard.core.errors import InputError, PhyGuardError
from gnuradio.phyguard.fleet.app import client_app, server_app
from gnuradio.phyguard.fleet.app.run_config import RunConfig
from gnuradio.phyguard.fleet.settings import NodeSettings, Plan, WaitLimits
from gnuradio.phyguard.fleet.storage.server_folder import Fleet
from gnuradio.phyguard.models.store import ModelStore
from release_support import variant


class DirectGrid:
    """Hands each message to the ClientApp. Node 11 has the first node config, 12 the second, and so on."""

    def __init__(self, *node_configs):
        self._configs, self._replies, self._ids = dict(enumerate(node_configs, 11)), {}, itertools.count()

    def get_node_ids(self):
        return list(self._configs)

    def push_messages(self, messages):
        (message,), key = messages, next(self._ids)
        node = message.metadata.dst_node_id
        try:
            reply = client_app.app(message, Context(id(self), node, self._configs[node], RecordDict(), {}))
        except PhyGuardError as error:
            reply = Message(Error(2, str(error)), reply_to=message)
        self._replies[key] = reply
        return [key]

    def pull_messages(self, keys):
        return [self._replies.pop(key) for key in keys]


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.setattr(server_app, "_POLL_S", 0.01)
    return Fleet.create(tmp_path / "fleet", "127.0.0.1")


def node(folder, fleet, data=None):
    folder.mkdir()
    shutil.copy(fleet.folder / "signing.pub", folder)
    return {"phyguard-store": str(folder), "phyguard-nice": 0} | (
        {"phyguard-data": str(data)} if data else {}
    )


def flwr_run(fleet, grid, **config):
    server_app.app(grid, Context(1, 0, {}, RecordDict(), {"dir": str(fleet.folder), "wait": 0, **config}))


def test_the_written_app_is_valid_and_has_the_commands_defaults(cli, tmp_path):
    fleet = Fleet.create(tmp_path / 'a "fleet" é', "127.0.0.1")
    argv = "fleet", "app", "--dir", fleet.folder, "-o", tmp_path / "app"
    assert cli(*argv).status == 0
    project, warnings = load_and_validate(tmp_path / "app/pyproject.toml")
    assert not warnings and project["project"]["dependencies"] == []
    config = RunConfig.read(project["tool"]["flwr"]["app"]["config"])
    assert config == RunConfig(str(fleet.folder), "", False, Plan(), WaitLimits())
    assert "may hold your settings" in cli(*argv).log


def test_a_run_trains_publishes_and_delivers_among_a_labs_other_nodes(fleet, tmp_path, capsys):
    fleet.publish(confused_model(), "a poor model", "")
    data = simulated(tmp_path / "data", 80, 0).paths[0]
    grid = DirectGrid(node(tmp_path / "a", fleet, data), node(tmp_path / "b", fleet), {"partition-id": 3})
    flwr_run(fleet, grid, rounds=2, rehearse=16)
    release, out = fleet.store.latest(), capsys.readouterr().out
    assert (release.number, release.note) == (2, "run 1: 2 rounds of fedavg")
    assert ModelStore(tmp_path / "a").latest() == ModelStore(tmp_path / "b").latest() == release
    assert "round 2: 1 nodes" in out and "published as release 2" in out
    assert out.count("node 13 is left out: its --node-config has no phyguard-store") == 1


def test_no_rounds_only_deliver_and_a_refusal_fails_the_run(fleet, tmp_path):
    other = Fleet.create(tmp_path / "other", "127.0.0.1")
    grid = DirectGrid(node(tmp_path / "ours", fleet), node(tmp_path / "theirs", other))
    with pytest.raises(PhyGuardError, match="no release to deliver"):
        flwr_run(fleet, grid, rounds=0)
    release = fleet.publish(variant("x"), "x", "")
    with pytest.raises(PhyGuardError, match=r"release 1 was not taken by node 12: .*sign"):
        flwr_run(fleet, grid, rounds=0)
    assert (ModelStore(tmp_path / "ours").latest(), ModelStore(tmp_path / "theirs").latest()) == (
        release,
        None,
    )


def test_nodes_that_are_not_set_up_are_named(fleet, tmp_path, capsys):
    grid = DirectGrid(node(tmp_path / "a", fleet), {"phyguard-store": str(tmp_path / "bare")})
    with pytest.raises(PhyGuardError, match=r"0 of the SuperLink's 2 nodes can take part.*phyguard-data"):
        flwr_run(fleet, grid)
    assert "bare has no signing.pub: copy that" in capsys.readouterr().out


def test_each_key_of_the_run_config_reaches_its_setting():
    given = {
        "from-scratch": True,
        "arch": "fedjam",
        "image-size": 96,
        "no-pretrained": True,
        "learning-rate": 1,
    }
    given |= {
        "full-precision": True,
        "quorum": 3,
        "round-timeout": 60,
        "wait": 5,
        "restart": True,
        "dir": "/f",
    }
    plan = Plan(
        from_scratch=True,
        arch="fedjam",
        image_size=96,
        pretrained=False,
        learning_rate=1,
        half_precision=False,
    )
    assert RunConfig.read(given) == RunConfig("/f", "", True, plan, WaitLimits(3, 60, 5))


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"rounds": "3"}, "rounds is '3': give a whole number"),
        ({"rounds": True}, "give a whole number"),
        ({"rounds": -1}, "give 0 to 9999"),
        ({"batch-size": 0}, "give at least 1"),
        ({"learning-rate": float("nan")}, "learning-rate is nan"),
        ({"strategy": "FedAvg"}, "give one of fedavg"),
        ({"dir": "fleet"}, "give the full path"),
        ({"arch": "fedjam"}, "need from-scratch"),
        ({"from": "/m.onnx", "from-scratch": True}, "not both"),
        ({"num-rounds": 3}, "unknown key num-rounds"),
    ],
)
def test_a_bad_run_config_is_named(config, cause):
    with pytest.raises(InputError, match=cause):
        RunConfig.read({"dir": "/fleet", **config})


def test_a_node_config_keeps_every_setting_in_any_order():
    settings = NodeSettings(
        "/store", tuple(f"/a:b, {k}" for k in range(11)), True, 3, 2, (1, 4, 2, 7), "/cache"
    )
    assert NodeSettings.from_config(dict(sorted(settings.to_config().items()))) == settings
    short = {"phyguard-data-2": "/y", "phyguard-data": "/x", "phyguard-store": "/s", "data": "another app's"}
    assert NodeSettings.from_config(short) == NodeSettings("/s", ("/x", "/y"))


@pytest.mark.parametrize(
    ("config", "cause"),
    [({"phyguard-nice": 20}, "give 0 to 19"), ({"phyguard-dataset": "/x"}, "unknown key phyguard-dataset")],
)
def test_a_bad_node_config_is_named(config, cause):
    with pytest.raises(InputError, match=cause):
        NodeSettings.from_config({"phyguard-store": "/s", **config})
