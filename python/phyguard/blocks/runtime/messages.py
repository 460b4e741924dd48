"""Records as messages."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pmt

from ...core.jsonlines import to_line
from ...core.records import Verdict
from .guard import Guarded
from .names import VERDICTS, VERDICTS_JSON


def listeners(block: Any, port: Any) -> list[Any]:
    """Return the blocks that take a port's messages, with None for each that is not ours.

    GNU Radio tells subscribers by name alone and has no look-up in Python, hence the search among our blocks.
    """
    ours = {name: other for other in list(Guarded.instances) for name in (other.alias(), other.symbol_name())}
    subscribers = block.message_subscribers(port)
    return [ours.get(str(pmt.car(pmt.nth(at, subscribers)))) for at in range(pmt.length(subscribers))]


def _as_json(record: Mapping[str, Any]) -> Any:
    data = list(to_line(record).encode())
    return pmt.init_u8vector(len(data), data)


def output_port(
    block: Any, port: Any, encode: Callable[[Mapping[str, Any]], Any] = pmt.to_pmt
) -> Callable[[Mapping[str, Any]], None]:
    """Give ``block`` a port, and return what publishes a record on it. An unconnected port builds no message."""
    block.message_port_register_out(port)

    def publish(record: Mapping[str, Any]) -> None:
        if not pmt.is_null(block.message_subscribers(port)):
            block.message_port_pub(port, encode(record))

    return publish


def verdict_ports(block: Any) -> Callable[[Verdict], None]:
    """Give ``block`` the ports ``verdicts`` and ``verdicts_json``, and return what publishes on both.

    A PMT dict takes ten times as long as JSON, and GNU Radio keeps each of its strings, such as a time, for ever.
    """
    as_dict, as_json = output_port(block, VERDICTS), output_port(block, VERDICTS_JSON, _as_json)

    def publish(verdict: Verdict) -> None:
        as_dict(verdict)
        as_json(verdict)

    return publish


def waiting(block: Any, port: Any) -> Iterator[Any]:
    """Take the messages that are queued on an input port."""
    while not block.empty_p(port):
        yield block.delete_head_nowait(port)


def unpack(message: Any) -> Any:
    """Return a message as plain Python values."""
    return (
        json.loads(bytes(pmt.u8vector_elements(message)))
        if pmt.is_u8vector(message)
        else pmt.to_python(message)
    )
