"""Strips that share a time axis, as inline SVG. Their size depends on their width, never on the log's length."""

import math
import zlib
from collections.abc import Iterable, Sequence
from datetime import datetime, timezone
from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np
from matplotlib import dates, ticker
from numpy.typing import NDArray

from ..models.labels import NO_DATA
from .fields import SECONDS, UTC
from .history import SensorHistory
from .markup import Child, tag
from .series import Series

COLOURS = {
    "benign": "#cfe8d5",
    "genuine": "#cfe8d5",
    NO_DATA: "#9aa3af",
    "single_tone": "#e69f00",
    "pulse": "#0072b2",
    "wideband": "#d1351b",
    "sweep": "#a349a4",
    "unknown": "#30343b",
    "spoofed": "#a3124a",
}
_OTHER_COLOURS = ("#8c564b", "#17a2b8", "#7a7d00", "#e377c2", "#5b4bd6")
_LINE_COLOURS = ("#1f4e8c", "#d1351b")
_HEIGHT = 100
_LEAST_BAR = 30
_VERDICTS_AT_ONCE = 1 << 15

Span = tuple[float, float, str]
"""A start, an end and a label."""
Ticks = list[tuple[float, str]]
"""Each tick's place, from 0 to 1, and its text."""


def colour(label: str) -> str:
    return (
        COLOURS.get(label) or _OTHER_COLOURS[zlib.crc32(label.encode(errors="replace")) % len(_OTHER_COLOURS)]
    )


def swatch(label: str, text: str = "") -> Element:
    return tag("span", tag("i", style=f"background:{colour(label)}"), text or label)


def format_time(time: float, clock: str) -> str:
    if clock == UTC:
        return (
            datetime.fromtimestamp(round(time, 1), timezone.utc).strftime("%Y-%m-%d %H:%M:%S.%f")[:-5]
            + " UTC"
        )
    return f"{time:.2f} s" if clock == SECONDS else f"snapshot {time:.0f}"


def number_ticks(low: float, high: float, most: int) -> Ticks:
    values = np.array(ticker.MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high))
    places = (values - low) / (high - low)
    return [
        (place, ticker.EngFormatter(sep="")(value) if abs(value) >= 1e5 else f"{round(value, 9) + 0:.9g}")
        for place, value in zip(places, values, strict=True)
        if -1e-6 <= place <= 1 + 1e-6
    ]


class Panel:
    """Rows over one stretch of time, which is cut into ``columns``."""

    def __init__(self, clock: str, start: float, end: float, columns: int = 1000, ticks: int = 10) -> None:
        self.clock, self.start, self.end, self.columns = clock, start, max(end, start + 1e-3), columns
        self._rows: list[Element] = []
        self._ticks, self._caption = self._time_ticks(ticks)

    def _time_ticks(self, most: int) -> tuple[Ticks, str]:
        if self.clock != UTC:
            return number_ticks(self.start, self.end, most), self.clock
        length_s = self.end - self.start
        first, last = (datetime.fromtimestamp(time, timezone.utc) for time in (self.start, self.end))
        if length_s < 6:
            whole = math.floor(self.start)
            return number_ticks(
                self.start - whole, self.end - whole, most
            ), f"seconds after {first:%H:%M:%S} UTC"
        locator = dates.AutoDateLocator(timezone.utc, minticks=3, maxticks=max(7, most + 3))
        moments = dates.num2date(locator.tick_values(first, last), timezone.utc)
        form = "%H:%M:%S" if length_s < 900 else "%H:%M" if length_s < 3 * 86400 else "%Y-%m-%d %H:%M"
        ticks = [
            ((m.timestamp() - self.start) / length_s, m.strftime(form).removesuffix(" 00:00"))
            for m in moments
        ]
        return [tick for tick in ticks if 0 <= tick[0] <= 1], f"UTC, from {first:%Y-%m-%d}"

    def _x(self, time: NDArray | float) -> NDArray:
        return (np.asarray(time) - self.start) * (self.columns / (self.end - self.start))

    def columns_of(self, start: NDArray, end: NDArray) -> tuple[NDArray, NDArray]:
        """Return the first column of each stretch, and the one after its last."""
        first = np.floor(self._x(start) + 1e-6).clip(0, self.columns - 1).astype(int)
        return first, np.ceil(self._x(end) - 1e-6).clip(first + 1, self.columns).astype(int)

    def add(self, name: Child, plot: Element, ticks: Ticks | None = None) -> None:
        scale = (tag("span", text, style=f"bottom:{place:.1%}") for place, text in ticks or ())
        self._rows += [tag("div", name, class_="name"), tag("div", *scale, class_="scale"), plot]

    def _svg(self, pixels: int, name: str, *shapes: Element) -> Element:
        box = f"0 0 {self.columns} {_HEIGHT}"
        return tag("svg", *shapes, viewBox=box, preserveAspectRatio="none", height=pixels, aria_label=name)

    def _box(self, span: Span, top: int = 0, **attributes: object) -> Element:
        left, right = self._x(np.array(span[:2])).clip(0, self.columns)
        width = max(right - left, self.columns / 500)
        left = min(left, self.columns - width)
        shape = {"x": f"{left:.1f}", "y": top, "width": f"{width:.1f}", "height": _HEIGHT - top}
        return tag("rect", **shape, fill=colour(span[2]), **attributes)

    def add_verdicts(self, name: Child, history: SensorHistory) -> None:
        """An alarm's bar is as high as its share of the column, and never too low to see."""
        counts = np.zeros((len(history.labels), self.columns + 1))
        for at in range(0, len(history.codes), _VERDICTS_AT_ONCE):
            part = slice(at, at + _VERDICTS_AT_ONCE)
            first, last = self.columns_of(history.start[part], history.until(part))
            row = history.codes[part].astype(int) * counts.shape[1]
            np.add.at(counts.ravel(), row + first, 1.0)
            np.add.at(counts.ravel(), row + last, -1.0)
        counts = counts.cumsum(axis=1)[:, :-1]
        total = np.maximum(counts.sum(axis=0), 1)
        alarms = counts * history.alarms[:, None]
        blind = counts * (np.array(history.labels) == NO_DATA)[:, None]
        share = (alarms.sum(axis=0) + blind.sum(axis=0)) / total
        # Where a column holds only the two verdicts at an edge, half a bar would suggest a doubt that is not there.
        heights = np.where(total <= 2, _HEIGHT, (_LEAST_BAR + (_HEIGHT - _LEAST_BAR) * share).round(-1))
        shown = np.where(alarms.any(axis=0), alarms.argmax(axis=0), blind.argmax(axis=0))
        shapes = [_bars(_HEIGHT * counts.any(axis=0), "benign")]
        for code in np.unique(shown[share > 0]):
            shapes.append(_bars(heights * ((shown == code) & (share > 0)), history.labels[code]))
        self.add(name, self._svg(30, "verdicts", *shapes))

    def add_spans(self, name: Child, spans: Iterable[tuple[Span, str, str]]) -> None:
        """Each span comes with the text of its tooltip, and the id that it links to or nothing."""
        shapes = []
        for span, text, target in spans:
            if span[0] < self.end and span[1] >= self.start:
                box = self._box(span)
                box.append(tag("title", text))
                shapes.append(tag("a", box, href=f"#{target}") if target else box)
        self.add(name, self._svg(12, "spans", *shapes))

    def add_series(self, name: Child, lines: Sequence[Series], shading: Sequence[Span] = ()) -> None:
        """Draw each column's mean, over a band from its least to its greatest value. No data adds no row."""
        binned = [self._bin(line) for line in lines]
        if not len(binned[0][0]):
            return
        everything = np.concatenate([values for _, _, *limits in binned for values in limits])
        low, high = everything.min(), everything.max()
        margin = max(0.1 * (high - low), 1e-4 * abs(high)) if high > low + 1e-12 else max(1, 0.1 * abs(high))
        low, high = low - margin, high + margin
        ticks = number_ticks(low, high, 3)
        grid = "".join(f"M{place * self.columns:.1f} 0V{_HEIGHT}" for place, _ in self._ticks)
        grid += "".join(f"M0 {_HEIGHT * (1 - place):.1f}H{self.columns}" for place, _ in ticks)
        shapes = [tag("path", d=grid, stroke="#e9ecf0"), *(self._box(span, opacity=0.13) for span in shading)]
        for (x, *values), ink in zip(binned, _LINE_COLOURS, strict=False):
            mean, least, most = (_HEIGHT * (high - y) / (high - low) for y in values)
            usual = max(2.0, np.median(np.diff(x))) if len(x) > 1 else 0
            runs = np.split(np.arange(len(x)), np.flatnonzero(np.diff(x) > 3 * usual) + 1)
            if (least != most).any():
                band = (_points(np.r_[x[r], x[r][::-1]], np.r_[least[r], most[r][::-1]]) for r in runs)
                shapes.append(tag("path", d="".join(band), fill=ink, opacity=0.25))
            line = "".join(_points(x[r], mean[r]) + "h0" for r in runs if len(r))
            shapes.append(
                tag("path", d=line, fill="none", stroke=ink, stroke_width=1.4, stroke_linecap="round")
            )
        self.add(name, self._svg(64, "plot", *shapes), ticks)

    def _bin(self, series: Series) -> tuple[NDArray, NDArray, NDArray, NDArray]:
        least, most = np.full(self.columns, np.inf), np.full(self.columns, -np.inf)
        sums = np.zeros((3, self.columns))
        for times, values in series:
            x = self._x(times)
            keep = np.isfinite(values) & (x >= -1e-3) & (x <= self.columns + 1e-3)
            x, values = x[keep], values[keep]
            column = np.minimum(x.astype(int), self.columns - 1)
            np.minimum.at(least, column, values)
            np.maximum.at(most, column, values)
            sums += [np.bincount(column, weights, self.columns) for weights in (None, x, values)]
        used = sums[0] > 0
        x, mean = sums[1:, used] / sums[0, used]
        return x, mean, least[used], most[used]

    def element(self) -> Element:
        axis = tag(
            "div",
            *(tag("span", text, style=f"left:{place:.2%}") for place, text in self._ticks),
            class_="axis",
        )
        caption = tag(
            "div", self._caption, class_="quiet", style="grid-column:span 2;font-size:11px;line-height:1"
        )
        return tag("div", *self._rows, caption, axis, class_="panel")


def _points(x: NDArray, y: NDArray) -> str:
    return "M" + " ".join(
        f"{a:.1f} {b:.0f}".replace(".0 ", " ") for a, b in zip(x.tolist(), y.tolist(), strict=True)
    )


def _bars(heights: NDArray, label: str) -> Element:
    edges = np.flatnonzero(np.diff(heights, prepend=-1, append=-1))
    path = "".join(
        f"M{left} {_HEIGHT}v-{heights[left]:.0f}H{right}V{_HEIGHT}"
        for left, right in pairwise(edges)
        if heights[left]
    )
    return tag("path", tag("title", label) if label != "benign" else None, d=path, fill=colour(label))
