"""What an output and its options are."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from ...core.files import PathLike
from .dispatcher import Dispatcher

if TYPE_CHECKING:
    from ..sensor import Sensor


@dataclass(frozen=True)
class Output:
    """An output's settings, which are the fields of a subclass, and how it is set up from them."""

    @property
    def files(self) -> tuple[PathLike, ...]:
        """What it writes to, which must be neither an input nor another output's."""
        return ()

    def open(self, dispatcher: Dispatcher) -> None:
        """Subscribe to records. This comes before the radio is opened, so that a mistake shows at once."""

    def attach(self, dispatcher: Dispatcher, sensor: "Sensor") -> None:
        """Do what needs the flowgraph, which is built but has not started."""


class Value(Enum):
    """What a user gives for an option."""

    SWITCH = auto()
    TEXT = auto()
    FILE = auto()
    FOLDER = auto()
    ADDRESS = auto()
    COUNT = auto()
    SIZE = auto()
    SECONDS = auto()
    POSITIVE_SECONDS = auto()


class Option(NamedTuple):
    """``key`` in a configuration file, or as a flag, sets ``field`` of its output. The field holds the default."""

    key: str
    field: str
    value: Value
    help: str
