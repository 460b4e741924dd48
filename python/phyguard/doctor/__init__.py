"""Checks of an installation and of a radio, each with its remedy."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..flowgraphs.radio import Radio
from .finding import FAIL, Finding
from .install import check_installation

__all__ = ["DoctorSettings", "Finding", "run_doctor"]


@dataclass(frozen=True)
class DoctorSettings:
    """``radio`` is checked too, if nothing is wrong with the installation that would stop detection."""

    radio: Radio | None = None


def run_doctor(settings: DoctorSettings) -> Iterator[Finding]:
    """Yield each finding as it is made."""
    failed = False
    for finding in check_installation():
        failed |= finding.status == FAIL
        yield finding
    if settings.radio and not failed:
        from .radio import check_radio  # it needs what has just been checked

        yield from check_radio(settings.radio)
