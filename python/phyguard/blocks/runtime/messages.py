"""Records as messages."""

import json
from collections.abc import Mapping
from typing import Any

import pmt

from ...core.jsonlines import to_line
from .guard import Guarded


def listeners(block: Any, port: Any) -> list[Any]:
    """Return the blocks that take a port's messages, with None for each that is not ours.

    GNU Radio tells subscribers by name alone and has no look-up in Python, hence the search among our blocks.
    """
    ours = {name: other for other in list(Guarded.instances) for name in (other.alias(), other.symbol_name())}
    subscribers = block.message_subscribers(port)
    return [ours.get(str(pmt.car(pmt.nth(at, subscribers)))) for at in range(pmt.length(subscribers))]


class Publisher:
    """Sends records as PMT dicts or, if every listener ``unpacks``, as JSON bytes.

    A dict takes ten times as long, and GNU Radio keeps each of its strings, such as a time, for ever.
    """

    def __init__(self, block: Any, port: Any) -> None:
        self._block, self._port = block, port
        self._subscribers: Any = None
        self._packed = False
        block.message_port_register_out(port)

    def __call__(self, record: Mapping[str, Any]) -> None:
        subscribers = self._block.message_subscribers(self._port)
        if self._subscribers is None or not pmt.eq(subscribers, self._subscribers):
            self._subscribers = subscribers
            self._packed = all(other and other.unpacks for other in listeners(self._block, self._port))
        if not self._packed:
            self._block.message_port_pub(self._port, pmt.to_pmt(record))
        elif not pmt.is_null(subscribers):
            data = list(to_line(record).encode())
            self._block.message_port_pub(self._port, pmt.init_u8vector(len(data), data))


def unpack(message: Any) -> Any:
    """Return a message as plain Python values."""
    return (
        json.loads(bytes(pmt.u8vector_elements(message)))
        if pmt.is_u8vector(message)
        else pmt.to_python(message)
    )
