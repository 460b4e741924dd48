"""Events in the log."""

from collections.abc import Callable, Mapping
from typing import Any

from ..log import log
from . import describe_event


def announcing(*receivers: Callable[[Any], None] | None) -> Callable[[Mapping[str, Any]], None]:
    """Return a function that logs an event and passes it on."""

    def announce(event: Mapping[str, Any]) -> None:
        if event["event"] != "health":  # the blocks log those themselves
            log.info("%s", describe_event(event))
        for receive in filter(None, receivers):
            receive(event)

    return announce
