"""The result of one check."""

from typing import NamedTuple

OK, WARN, FAIL = "ok", "warn", "fail"


class Finding(NamedTuple):
    """``fail`` stops detection; ``warn`` stops only a part, or slows it."""

    check: str
    status: str
    detail: str
    fix: str | None = None
