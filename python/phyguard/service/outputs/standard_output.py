"""Verdicts on standard output."""

from dataclasses import dataclass

from ...core.jsonlines import JsonLinesWriter
from .base import Output
from .dispatcher import Dispatcher, Receive


@dataclass(frozen=True)
class StandardOutput(Output):
    """``show`` prints one verdict; by default as a line of JSON."""

    quiet: bool = False
    show: Receive | None = None

    def open(self, dispatcher: Dispatcher) -> None:
        if not self.quiet:
            dispatcher.queue("standard output", self.show or JsonLinesWriter("-").write, verdicts=True)
