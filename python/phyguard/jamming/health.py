"""Notices when the sensor itself is unwell."""

from collections.abc import Iterator

from ..core.clock import format_utc
from ..core.records import Health, health_message
from ..core.units import format_hz, to_db
from ..kpi.schema import INDEX
from .levels import MEAN, PEAK, Levels
from .site import SiteProfile
from .window import Window

_CLIPPED_SHARE = 0.001
_VANISHED_FOR_S = 1.0
_CLEAR_FOR_S = 2.0


class HealthMonitor:
    """Gives one event when a problem begins and one when it has been gone for two seconds."""

    def __init__(self) -> None:
        self._since_s: dict[str, float] = {}
        self._last_s: dict[str, float] = {}
        self._active: dict[str, str] = {}

    def update(
        self, window: Window, levels: Levels | None, site: SiteProfile | None, **others: str | None
    ) -> Iterator[Health]:
        """Yield the events that this window causes. ``others`` are further problems by kind: a message or None."""
        problems = {
            "no_signal": None
            if levels
            else "no usable samples arrive: they are missing, constant or not finite",
            "clipping": _clipping(window),
            "signals_vanished": _vanished(window, levels, site) if levels and site else None,
            "channel_outside_band": _outside(window),
            **others,
        }
        end_s = window.start_s + window.window_s
        for kind, message in problems.items():
            changed = False
            if message:
                self._last_s[kind] = end_s
                lasted_s = end_s - self._since_s.setdefault(kind, window.start_s)
                changed = kind not in self._active and lasted_s >= _VANISHED_FOR_S * (
                    kind == "signals_vanished"
                )
                if changed:
                    self._active[kind] = message
            else:
                self._since_s.pop(kind, None)
                changed = kind in self._active and end_s - self._last_s[kind] >= _CLEAR_FOR_S
                if changed:
                    message = f"over: {self._active.pop(kind).partition(':')[0]}"
            if changed:
                yield health_message(
                    kind,
                    kind in self._active,
                    str(message),
                    start=window.start_s,
                    utc=format_utc(window.utc_s),
                )


def _clipping(window: Window) -> str | None:
    if window.clipped_share < _CLIPPED_SHARE:
        return None
    return f"the receiver clips: {window.clipped_share:.1%} of samples are at full scale, so lower the gain"


def _vanished(window: Window, levels: Levels, site: SiteProfile) -> str | None:
    # A quiet network still beacons, so the peaks must have gone as well as the mean.
    rows = [MEAN, PEAK]
    drop_db = to_db(window.total(10 ** (site.lowest_db[rows] / 10)) / window.total(levels.power[rows]))
    if drop_db.min() < 2.5:
        return None
    return f"the site's usual signals have vanished: the band is {drop_db[0]:.0f} dB quieter, so check the antenna"


def _outside(window: Window) -> str | None:
    channel_hz = float(window.kpi[-1, INDEX["channel_hz"]])
    if not abs(channel_hz - window.frequency_hz) > window.rate_hz / 2:
        return None
    return (
        f"the link's channel lies outside the tuned band: it is at {format_hz(round(channel_hz, -4))}, "
        f"and the radio at {format_hz(window.frequency_hz)}"
    )
