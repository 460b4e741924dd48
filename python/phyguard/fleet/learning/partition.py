"""Deals one dataset out to several nodes, for experiments."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from ...core.errors import InputError
from ...recordings.datasets.split import Indices

_MOST_COMBINATIONS = 20_000


@dataclass(frozen=True)
class Partition:
    """``classes`` is how many classes a node sees; 0 for all. Nodes share a class's windows equally."""

    nodes: int
    classes: int = 0
    seed: int = 0

    def classes_of_nodes(self, count: int) -> list[tuple[int, ...]]:
        """Return which of ``count`` classes each node has. Classes and their combinations get equal turns."""
        each = self.classes or count
        if each > count:
            raise InputError(f"a node cannot have {each} classes: the dataset has {count}")
        if each * self.nodes < count:
            raise InputError(
                f"{self.nodes} nodes with {each} each cannot cover the dataset's {count} classes"
            )
        if math.comb(count, each) > _MOST_COMBINATIONS:
            raise InputError(
                f"{each} of {count} classes can be combined in over {_MOST_COMBINATIONS} ways, "
                "which is the limit: give a node fewer classes, or all"
            )
        order = np.random.default_rng(self.seed).permutation(count).tolist()
        choices = np.array(list(itertools.combinations(order, each)), int)
        class_turns, choice_turns = np.zeros(count, int), np.zeros(len(choices), int)
        chosen: list[tuple[int, ...]] = []
        for _ in range(self.nodes):
            best = np.argmin(class_turns[choices].sum(axis=1) * self.nodes + choice_turns)
            class_turns[choices[best]] += 1
            choice_turns[best] += 1
            chosen.append(tuple(choices[best].tolist()))
        return chosen

    def deal(self, label_ids: Indices, *sides: Indices) -> list[tuple[Indices, ...]]:
        """Return, for each node, its part of each of ``sides``, such as the training and held-out records."""
        present = np.unique(label_ids[np.concatenate(sides)])
        classes, rng = self.classes_of_nodes(len(present)), np.random.default_rng(self.seed)
        owners = np.full(len(label_ids), -1)
        for side, (k, label) in itertools.product(sides, enumerate(present)):
            members = rng.permutation(side[label_ids[side] == label])
            holders = [node for node, has in enumerate(classes) if k in has]
            owners[members] = np.resize(rng.permutation(holders), len(members))
        return [tuple(side[owners[side] == node] for side in sides) for node in range(self.nodes)]
