"""Whole runs, with the nodes in this process."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from fleet_support import accuracy, confused_model, simulated, spoil
from gnuradio.phyguard.core.errors import PhyGuardError
from gnuradio.phyguard.fleet.app.rounds import Coordinator
from gnuradio.phyguard.fleet.learning.partition import Partition
from gnuradio.phyguard.fleet.runtime.in_process import InProcessNodes
from gnuradio.phyguard.fleet.settings import Plan, WaitLimits
from gnuradio.phyguard.fleet.storage.runs import Run
from gnuradio.phyguard.models.model import DEFAULT_MODEL

QUICK = Plan(rounds=1, from_scratch=True, epochs=1, batch_size=64)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    torch.set_num_threads(1)
    return simulated(tmp_path_factory.mktemp("rounds") / "data", 300, 1)


class Watched(InProcessNodes):
    """Keeps the answers, and spoils some: ``faults`` is by round and node."""

    def __init__(self, dataset, nodes=3, classes=0, faults=None):
        super().__init__(dataset.paths, Partition(nodes, classes), dataset.paths[0].with_name("cache"))
        self.faults, self.answers = faults or {}, []

    def ask(self, kind, requests, timeout_s):
        answers = super().ask(kind, requests, timeout_s)
        for name, request in requests.items():
            if fault := self.faults.get((request["config"].get("server-round"), name)):
                spoil(answers[name], fault)
        self.answers += answers.values()
        return answers


def trained(folder, nodes, plan, start=None, limits=None, on_round=lambda record: None):
    run = Run.open(folder, plan, start)
    coordinator = Coordinator(run, nodes, limits or WaitLimits())
    coordinator.train(on_round)
    return run, coordinator


def test_nodes_with_two_classes_each_learn_all_four_despite_bad_updates(dataset, tmp_path):
    faults = {(1, "node1"): "nan", (2, "node2"): "short", (3, "node3"): "huge"}
    nodes = Watched(dataset, 4, 2, faults)
    run, coordinator = trained(tmp_path, nodes, Plan(rounds=8, from_scratch=True, epochs=2))
    assert [list(record["dropped"]) for record in run.rounds[:3]] == [["node1"], ["node2"], []]
    assert "node3" in run.rounds[2]["clipped"]
    assert accuracy(coordinator.export(), simulated(tmp_path / "unseen", 100, 2)) >= 0.75


def test_only_weights_counts_and_an_outline_leave_a_node(dataset, tmp_path):
    nodes = Watched(dataset)
    run, coordinator = trained(tmp_path, nodes, QUICK)
    coordinator.judge(coordinator.export(), {})
    arrays = {
        (key, a.shape) for said in nodes.answers for r in said.array_records.values() for key, a in r.items()
    }
    assert arrays == {("update", run.arrays["weights"].shape)}
    others = [
        r for said in nodes.answers for r in (*said.config_records.values(), *said.metric_records.values())
    ]
    assert len(others) == 9 and max(record.count_bytes() for record in others) < 1000


def test_a_round_needs_its_quorum(dataset, tmp_path):
    nodes = Watched(dataset, 2, faults={(1, "node2"): "nan"})
    with pytest.raises(
        PhyGuardError, match=r"round 1 has 1 good answers of the 2 it needs \(node2: its update is not"
    ):
        trained(tmp_path, nodes, QUICK)
    run, _ = trained(tmp_path, nodes, QUICK, limits=WaitLimits(quorum=1))
    assert (run.number, run.rounds[0]["nodes"]) == (1, ["node1"])


def test_an_interrupted_run_resumes_to_the_very_same_weights(dataset, tmp_path):
    plan, later = replace(QUICK, rounds=3, strategy="fedopt"), []

    def interrupt(record):
        if record["round"] == 2:
            raise KeyboardInterrupt

    whole, _ = trained(tmp_path / "whole", Watched(dataset), plan)
    with pytest.raises(KeyboardInterrupt):
        trained(tmp_path / "broken", Watched(dataset), plan, on_round=interrupt)
    assert not Run.open(tmp_path / "broken", replace(plan, seed=1), None).rounds
    assert not Run.open(tmp_path / "broken", plan, None, restart=True).rounds
    resumed, _ = trained(tmp_path / "broken", Watched(dataset), plan, on_round=later.append)
    assert [record["round"] for record in later] == [3]
    assert np.array_equal(resumed.arrays["weights"], whole.arrays["weights"])


def change(folder, dataset, **plan):
    run, _ = trained(folder, Watched(dataset), replace(QUICK, **plan))
    return run.arrays["weights"] - np.load(run.folder / "round-0000.npz")["weights"], run.rounds[0]


def test_half_precision_halves_the_traffic_and_keeps_the_update(dataset, tmp_path):
    half, halved = change(tmp_path / "half", dataset)
    full, whole = change(tmp_path / "full", dataset, half_precision=False)
    assert (
        halved["up_bytes"] < 0.51 * whole["up_bytes"] and max(whole["up_bytes"], whole["down_bytes"]) < 0.6e6
    )
    assert np.corrcoef(half, full)[0, 1] > 0.98


def test_fedprox_holds_the_nodes_nearer_to_the_start(dataset, tmp_path):
    free, _ = change(tmp_path / "free", dataset, batch_size=16)
    held, _ = change(tmp_path / "held", dataset, batch_size=16, strategy="fedprox", proximal_mu=10)
    assert np.linalg.norm(held) < 0.6 * np.linalg.norm(free)


def test_a_worse_model_is_objected_to_and_an_equal_one_is_not(dataset, tmp_path):
    _, coordinator = trained(tmp_path, Watched(dataset), QUICK)
    shipped = DEFAULT_MODEL.read_bytes()
    assert (
        "for the shipped one"
        in coordinator.judge(confused_model(), {"the shipped one": shipped})["objection"]
    )
    assert coordinator.judge(shipped, {"itself": shipped})["objection"] is None


def test_nodes_with_clean_air_alone_train_on_simulated_jammers(tmp_path, monkeypatch):
    monkeypatch.setattr("gnuradio.phyguard.training.prepare._AUGMENTED_WINDOWS", 1)
    clean = simulated(tmp_path / "clean", 40, 3, keep=lambda example: example.label == "benign")
    run, coordinator = trained(tmp_path / "runs", Watched(clean, 1), QUICK)
    model = coordinator.export()
    assert '"labels": ["benign", "single_tone"' in run.spec_json
    assert (
        coordinator.judge(model, {})["by_node"]["node1"].items()
        >= {"windows": 8, "benign_windows": 4}.items()
    )
