"""What a scanning sensor found on each of its channels."""

from xml.etree.ElementTree import Element

import numpy as np
from matplotlib.colors import to_rgb

from ..core.units import format_hz
from ..models.labels import NO_DATA
from .charts import Panel, colour
from .history import SensorHistory
from .lanes import lane_ticks, last_heard
from .markup import picture, quiet, table, tag

_COLUMNS = 500
_AT_ONCE = 1 << 15


def band_section(history: SensorHistory) -> list[Element]:
    """Return a picture of the verdicts by time and channel, and a table. A sensor on one channel has neither."""
    if len(history.channels) < 2:
        return []
    channels_hz = sorted(history.channels)
    lane_of = np.r_[np.argsort(np.argsort(list(history.channels))), -1]
    # Where verdicts share a place, an alarm goes before blindness, and that before clean air.
    by_rank = sorted(
        range(len(history.labels)), key=lambda k: (history.alarms[k], history.labels[k] == NO_DATA)
    )
    rank_of = 1 + np.argsort(by_rank)
    panel = Panel(history.clock, *history.span, _COLUMNS)
    ranks, counts = np.zeros((len(channels_hz) + 1, _COLUMNS), int), np.zeros((len(channels_hz) + 1, 2), int)
    for at in range(0, len(history.codes), _AT_ONCE):
        part = slice(at, at + _AT_ONCE)
        lanes, codes = lane_of[history.channel_codes[part]], history.codes[part]
        first, end = panel.columns_of(history.start[part], history.end[part])
        for step in range((end - first).max()):
            np.maximum.at(ranks, (lanes, np.minimum(first + step, end - 1)), rank_of[codes])
        np.add.at(counts, (lanes, history.alarms[codes].astype(int)), 1)
    shown = [np.r_[lane, 0][last_heard(lane > 0)] for lane in ranks[:-1]]
    inks = np.array([to_rgb(ink) for ink in ("white", *(colour(history.labels[k]) for k in by_rank))])
    pixels = min(max(20 * len(shown), 60), max(480, len(shown)))
    image = picture(inks[np.array(shown)], "verdicts by channel", pixels, "png")
    image.set("style", "image-rendering:pixelated")
    panel.add("Channel (MHz)", image, lane_ticks(channels_hz, 24))
    rows = [
        [format_hz(hz), f"{others + alarms:,}", f"{alarms:,} ({alarms / (others + alarms):.1%})"]
        for hz, (others, alarms) in zip(channels_hz, counts.tolist(), strict=False)
    ]
    return [
        tag("h3", history.name),
        panel.element(),
        quiet("Each verdict is drawn until the next visit to its channel."),
        table(("Channel", "Verdicts", "Alarms"), rows),
    ]
