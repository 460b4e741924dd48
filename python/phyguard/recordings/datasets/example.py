"""A labelled window."""

from dataclasses import dataclass, field
from typing import Any

from ...jamming.site import SiteProfile
from ...jamming.window import Window


@dataclass
class Example:
    window: Window
    label: str
    site: SiteProfile | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    """Anything to break results down by, such as ``level_db``."""
