"""What the server does to updates and scores, with no training."""

import numpy as np
import pytest
from flwr.app import Array, ArrayRecord, MetricRecord, RecordDict
from gnuradio.phyguard.core.errors import InputError
from gnuradio.phyguard.fleet.app.gate import Score, objection
from gnuradio.phyguard.fleet.app.strategy import GuardedStrategy, Update, read_update
from gnuradio.phyguard.fleet.learning.partition import Partition
from gnuradio.phyguard.fleet.settings import STRATEGIES, Plan

ZERO = np.zeros(2, np.float32)


def updates(*pairs):
    return {f"n{k}": Update(np.array(change, float), windows) for k, (change, windows) in enumerate(pairs)}


@pytest.mark.parametrize(
    ("change", "windows", "reason"),
    [
        (np.float32([1, np.nan]), 5, "not finite"),
        (np.float16([1, np.inf]), 5, "not finite"),
        (np.float32([1, 2, 3]), 5, "wrong shape"),
        (np.float32([[1, 2]]), 5, "wrong shape"),
        (np.int64([1, 2]), 5, "wrong shape"),
        (np.float32([1, 2]), -5, "no windows"),
        (np.float32([1, 2]), float("nan"), "no windows"),
        (None, 5, "no update"),
    ],
)
def test_a_bad_update_is_dropped(change, windows, reason):
    arrays = ArrayRecord({} if change is None else {"update": Array(change)})
    assert reason in read_update(
        RecordDict({"arrays": arrays, "metrics": MetricRecord({"num-examples": windows})}), 2
    )


def test_fedavg_weighs_by_windows():
    weights, clipped = GuardedStrategy(Plan()).step(1, ZERO + 1, updates(([1, 0], 100), ([0, 1], 150)))
    assert (weights.tolist(), clipped) == (pytest.approx([1.4, 1.6]), [])


def test_one_node_of_two_cannot_take_over_by_size_or_by_claimed_windows():
    weights, clipped = GuardedStrategy(Plan()).step(1, ZERO, updates(([1, 0], 100), ([0, 1e30], 10**15)))
    assert (weights.tolist(), clipped) == (pytest.approx([1 / 3, 4 / 3]), ["n1"])


def test_a_node_that_sends_no_change_cannot_stall_the_others():
    weights, _ = GuardedStrategy(Plan()).step(1, ZERO, updates(([0, 0], 100), ([0, 2], 100)))
    assert weights.tolist() == [0, 1]


def test_the_median_ignores_an_update_that_points_the_other_way():
    sent = updates(([1, 1], 9), ([1.2, 0.8], 9), ([-1.5, -1.5], 9))
    assert GuardedStrategy(Plan(strategy="median")).step(1, ZERO, sent)[0].tolist() == pytest.approx([1, 0.8])


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_moves_with_the_nodes(strategy):
    weights, _ = GuardedStrategy(Plan(strategy=strategy)).step(
        1, ZERO, updates(([0.1, -0.1], 9), ([0.1, -0.1], 9))
    )
    assert 0.03 < weights[0] == -weights[1] < 0.3


def scores(*rows):
    return {f"n{k}": Score(*row) for k, row in enumerate(rows)}


@pytest.mark.parametrize(
    ("new", "reason"),
    [
        (scores((100, 90, 50, 2), (100, 90, 50, 2)), None),
        (scores((100, 88, 50, 3), (100, 95, 50, 0)), None),
        (scores((100, 90, 50, 2), (100, 89, 50, 2)), "accuracy is 89.50%, against 90.00%"),
        (scores((100, 97, 50, 3), (100, 97, 50, 2)), "5.00% false alarms, against 4.00%"),
        (scores((100, 81, 50, 2), (100, 100, 50, 0)), "on n0 it has 9 more errors"),
        (scores((0, 0, 0, 0), (0, 0, 0, 0)), "no benign window"),
    ],
)
def test_a_model_is_published_only_if_it_is_no_worse(new, reason):
    found = objection(new, scores((100, 90, 50, 2), (100, 90, 50, 2)), "the old one")
    assert found is None if reason is None else reason in found


def test_impossible_counts_are_not_believed():
    sound = {"windows": 10, "correct": 9, "benign_windows": 5, "false_alarms": 1}
    assert Score.read(sound) == Score(10, 9, 5, 1)
    for name, value in (("correct", 11), ("false_alarms", -1), ("benign_windows", 11), ("windows", 1e9)):
        assert Score.read(sound | {name: value}) is None


@pytest.mark.parametrize(("nodes", "classes"), [(4, 2), (2, 2), (25, 3), (10, 0)])
def test_a_partition_deals_every_window_once(nodes, classes):
    labels, everything = np.arange(1000) % 4, np.arange(1000)
    parts = Partition(nodes, classes, seed=3).deal(labels, everything[:800], everything[800:])
    assert sorted(np.concatenate([train for train, _ in parts])) == list(range(800))
    assert sorted(np.concatenate([held_out for _, held_out in parts])) == list(range(800, 1000))
    assert all(len(set(labels[train])) == (classes or 4) for train, _ in parts)
    assert all(set(labels[held_out]) <= set(labels[train]) for train, held_out in parts)
    assert np.ptp([len(train) for train, _ in parts]) <= 4


def test_a_partition_must_cover_the_classes():
    with pytest.raises(InputError, match="cannot cover"):
        Partition(3, 1).classes_of_nodes(4)
