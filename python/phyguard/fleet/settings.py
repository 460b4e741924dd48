"""What operators choose: for a node, and for a training run."""

import json
from dataclasses import asdict, dataclass

STRATEGIES = ("fedavg", "fedprox", "fedopt", "median")


@dataclass(frozen=True)
class NodeSettings:
    """The ClientApp's node config. It comes from the sensor, never from the server."""

    folder: str
    data: tuple[str, ...] = ()
    no_transmitter: bool = False
    nice: int = 19
    threads: int = 1
    share: tuple[int, ...] = (0, 1)
    """This node's index, then the fields of the ``Partition`` by which several nodes share one dataset."""
    cache: str = ""
    """Where model inputs are kept; by default in the folder."""

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "NodeSettings":
        fields = json.loads(text)
        return cls(**fields | {name: tuple(fields[name]) for name in ("data", "share")})


@dataclass(frozen=True)
class Plan:
    """All that decides what a run learns. An interrupted run resumes under the same plan. 0 takes the default."""

    rounds: int = 10
    strategy: str = "fedavg"
    from_scratch: bool = False
    arch: str = "compact"
    image_size: int = 0
    pretrained: bool = True
    epochs: int = 0
    batch_size: int = 16
    learning_rate: float = 0.0
    proximal_mu: float = 0.01
    rehearse: int = 3000
    half_precision: bool = True
    seed: int = 0


@dataclass(frozen=True)
class WaitLimits:
    quorum: int = 0
    """How many good answers a round needs; 0 for more than half of the nodes that have data."""
    round_s: float = 3600.0
    """How long a node may take to answer."""
    wait_s: float = 300.0
    """How long to wait for a quorum to be online, or for a lost server."""
