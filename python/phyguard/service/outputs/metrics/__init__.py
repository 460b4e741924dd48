"""A sensor's Prometheus metrics."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ....core.addresses import Address
from ..base import Output
from ..dispatcher import Dispatcher

if TYPE_CHECKING:
    from ...sensor import Sensor


@dataclass(frozen=True)
class Metrics(Output):
    """Port 0 takes any free one."""

    address: Address

    def attach(self, dispatcher: Dispatcher, sensor: "Sensor") -> None:
        from .collector import SensorCollector
        from .server import serving

        collector = SensorCollector(sensor, dispatcher)
        dispatcher.resources.enter_context(serving(self.address, collector.registry))
        dispatcher.listen(on_verdict=collector.verdict, on_event=collector.event)
