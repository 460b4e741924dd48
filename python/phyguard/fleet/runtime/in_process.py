"""A federation inside one process, for sweeps over many clients. Only the transport is left out."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from flwr.app import Context, Message, RecordDict

from ...core.errors import PhyGuardError, describe
from ..app import client_app
from ..app.messaging import Answer
from ..learning.partition import Partition
from ..settings import NodeSettings


def sharing_nodes(settings: NodeSettings, partition: Partition) -> dict[str, NodeSettings]:
    """Return the name and settings of each node that has a part of the same data."""
    return {
        f"node{k + 1:0{len(str(partition.nodes))}d}": replace(
            settings, share=(k, partition.nodes, partition.classes, partition.seed)
        )
        for k in range(partition.nodes)
    }


class InProcessNodes:
    """Hands each message to the ClientApp, one node after the other. ``cache`` can serve many runs."""

    def __init__(
        self, data: list[Path], partition: Partition, cache: Path, no_transmitter: bool = False
    ) -> None:
        shared = NodeSettings("", tuple(map(str, data)), no_transmitter, nice=0, cache=str(cache))
        run_id = secrets.randbits(63)
        self._contexts = {
            name: Context(run_id, k, settings.to_config(), RecordDict(), {})
            for k, (name, settings) in enumerate(sharing_nodes(shared, partition).items())
        }

    def names(self) -> list[str]:
        return list(self._contexts)

    def online(self) -> list[str]:
        return self.names()

    def ask(self, kind: str, requests: Mapping[str, RecordDict], timeout_s: float) -> dict[str, Answer]:
        if kind == "query.outline" and requests:  # it is of the whole dataset, and so the same for all
            name = next(iter(requests))
            return dict.fromkeys(requests, self._answer(name, kind, requests[name]))
        return {name: self._answer(name, kind, content) for name, content in requests.items()}

    def _answer(self, name: str, kind: str, content: RecordDict) -> Answer:
        context = self._contexts[name]
        try:
            return client_app.app(Message(content, context.node_id, kind), context).content
        except PhyGuardError as error:
            return describe(error)
