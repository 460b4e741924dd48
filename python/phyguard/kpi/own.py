"""KPIs that users add to the schema's, such as BER or EVM. Their columns follow those of ``schema.NAMES``."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from ..core.errors import InputError
from .schema import NAMES

MOST_OWN = 8
MEANING = "the user's own"
"""Marks such a KPI in a model's description."""
_NAME = "[a-z][a-z0-9_]{0,31}"
_FORM = re.compile(rf"({_NAME})(?::([+-])(\d*\.?\d+(?:e[+-]?\d+)?)?)?")
_LEAST_DB, _LEAST_SHARE, _LEAST = 3.0, 0.5, 1e-3


@dataclass(frozen=True)
class OwnKpi:
    """Written as ``ber``, or with the change that is harmful: ``ber:+1e-4``, ``goodput:-``, ``mer_db:-2``."""

    name: str
    sign: int = 1
    least: float = 0.0

    def __str__(self) -> str:
        return f"{self.name}:{'+' if self.sign > 0 else '-'}{self.least or ''}"

    def least_change(self, usual: float) -> float:
        """Return the smallest change for the worse that counts, however steady the KPI has been."""
        if self.least or self.name.endswith(("_db", "_dbm")):
            return self.least or _LEAST_DB
        return max(_LEAST_SHARE * abs(usual), _LEAST)


OwnKpis = tuple[OwnKpi, ...]
Declared = str | Iterable[str | OwnKpi]


def own_kpis_from(declared: Declared) -> OwnKpis:
    """Read a list, or text with commas. Where a name comes twice, the first counts."""
    found: dict[str, OwnKpi] = {}
    for each in declared.replace(",", " ").split() if isinstance(declared, str) else declared:
        match = _FORM.fullmatch(str(each).strip().lower())
        if not match or not math.isfinite(least := float(match[3] or 0)):
            raise InputError(
                f"{str(each)!r:.60} cannot be a KPI of your own: give up to 32 letters, digits and _, "
                "and optionally the harmful change, as in ber, ber:+1e-4 or goodput:-"
            )
        if match[1] in (*NAMES, "time", "date", "station"):
            raise InputError(
                f"{match[1]} is a name that PhyGuard knows already: leave it out of your own KPIs"
            )
        found.setdefault(match[1], OwnKpi(match[1], -1 if match[2] == "-" else 1, least))
    if len(found) > MOST_OWN:
        raise InputError(f"there are {len(found)} KPIs of your own, and the limit is {MOST_OWN}")
    return tuple(found.values())


def is_own_name(name: str) -> bool:
    return bool(re.fullmatch(_NAME, name))


def names_with(own: OwnKpis) -> tuple[str, ...]:
    return (*NAMES, *(kpi.name for kpi in own))


def known_names(own: OwnKpis) -> str:
    """Return the end of a message about an unknown KPI."""
    return (
        f"the known ones are {', '.join(names_with(own))}. Declare any other as a KPI of your own (own_kpis)"
    )
