"""Messages about the sensor's own problems."""

from collections.abc import Callable
from typing import Any

from .log import log

Notify = Callable[[dict[str, Any]], None]


def report_health(notify: Notify | None, kind: str, active: bool, message: str, **more: Any) -> None:
    """Log that a problem has begun or ended, and pass it on."""
    (log.warning if active else log.info)("%s", message)
    if notify:
        notify({"event": "health", "kind": kind, "active": active, "message": message, **more})
