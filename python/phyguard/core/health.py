"""Tells of the sensor's own problems."""

from collections.abc import Callable
from typing import Any

from .log import log
from .records import Health, health_message

Notify = Callable[[Health], None]


def report_health(notify: Notify | None, kind: str, active: bool, message: str, **details: Any) -> None:
    """Log that a problem has begun or ended, and pass it on. ``details`` are those of ``health_message``."""
    (log.warning if active else log.info)("%s", message)
    if notify:
        notify(health_message(kind, active, message, **details))
