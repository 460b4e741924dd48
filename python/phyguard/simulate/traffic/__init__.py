"""Benign traffic. A source fixes its channels and levels when made, and draws new activity for each stretch.

Levels are relative to receiver noise of power 1 across the band. ``load`` runs from 0 (idle) to 1.
"""

from collections.abc import Callable
from typing import Protocol

from numpy.random import Generator

from ..emission import Emission
from .bluetooth import Bluetooth
from .bursts import NarrowBursts
from .cell import Cell
from .lora import LoRa
from .remote import Remote
from .single_carrier import SingleCarrier
from .span import Span
from .wifi import WiFi


class Emitter(Protocol):
    def emit(self, rng: Generator, start_s: float, slots: int, load: float) -> Emission: ...


class Traffic(Emitter, Protocol):
    def render(self, emission: Emission, span: Span) -> None:
        """Add the samples of what ``emit`` gave, with the real signal's structure."""


CELLS = ("lte_fdd", "lte_tdd", "nr_fdd", "nr_tdd")
PACKETS: dict[str, Callable[[Generator, float, int], Traffic]] = {
    "bluetooth": Bluetooth,
    "narrowband": NarrowBursts,
    "remote": Remote,
    "lora": LoRa,
}
CHANNELS = ("wifi", *CELLS, *PACKETS, "single_carrier", "idle")


def draw_traffic(
    rng: Generator, channel: str, rate_hz: float, size: int, centred: bool, has_profile: bool
) -> Traffic:
    """Return a source of any channel but ``idle``. ``has_profile`` says that a site profile will hold it."""
    if channel == "wifi":
        return WiFi(rng, rate_hz, size, centred)
    if channel == "single_carrier":
        return SingleCarrier(rng, rate_hz, size, centred, has_profile)
    if channel in PACKETS:
        return PACKETS[channel](rng, rate_hz, size)
    return Cell(rng, rate_hz, size, channel.startswith("nr"), channel.endswith("tdd"), centred, has_profile)
