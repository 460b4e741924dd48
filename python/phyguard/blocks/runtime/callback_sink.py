"""Hands messages to a Python function."""

from collections.abc import Callable
from typing import Any

import pmt
from gnuradio import gr

from .guard import Guarded
from .messages import unpack, waiting

IN = pmt.intern("in")


class callback_sink(Guarded, gr.basic_block):
    """Calls ``receive`` with each message on port ``in``, as plain Python values."""

    def __init__(self, receive: Callable[[Any], None]) -> None:
        super().__init__(name="Output", in_sig=None, out_sig=None)
        self._receive = receive
        self.message_port_register_in(IN)
        self.set_msg_handler(IN, self.handle)

    def handle(self, message: Any) -> None:
        self._receive(unpack(message))

    def drain(self) -> None:
        """After the run, take the messages that crossed with the order to stop."""
        for message in waiting(self, IN):
            self.handle(message)
