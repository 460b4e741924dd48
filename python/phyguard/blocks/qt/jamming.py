"""The Jamming Display's picture: waterfall, verdicts and KPIs on one time axis."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np
from matplotlib import colormaps
from PyQt5.QtCore import QRectF
from PyQt5.QtGui import QColor, QImage, QPainter

from ...core.records import JammingVerdict
from ...core.units import format_rough_hz, to_db
from ...jamming.rows import ROW_S, SETTINGS
from ...jamming.window import CELLS, to_cells
from ...kpi.schema import INDEX, NAMES, SCHEMA
from ...report.charts import colour
from ..runtime.messages import unpack
from .axes import LEFT, MUTED, RIGHT, TRACE, Axes, Range, padded, pen, thinned, write
from .display import Banner, DisplayWidget

_COLUMNS = 1250
_MOST_KPIS = 3
_TELLING_KPIS = ("snr_db", "dl_bler", "tx_retries_per_s", "rtt_ms", "noise_dbm", "rssi_dbm", "packet_loss")
_GAP = QColor("#c9ced6").rgb()
_PALETTE = [
    _GAP,
    *(QColor(*rgba).rgb() for rgba in colormaps["viridis"](np.linspace(0, 1, 255), bytes=True).tolist()),
]


class Spectrogram:
    """The newest ``span_s`` of rows, pooled into a ring of columns.

    One thread adds and another reads, with no lock: at worst, a column is drawn a frame early.
    """

    def __init__(self, span_s: float) -> None:
        self._pooled = max(1, math.ceil(span_s / ROW_S / _COLUMNS))
        self.column_s = self._pooled * ROW_S
        count = math.ceil(span_s / self.column_s)
        self._power = np.zeros((count, CELLS), np.float32)
        self._frames = np.zeros(count, np.float32)
        self._numbers = np.full(count, -1)
        self.newest = -1
        self.rate_hz = self.frequency_hz = math.nan
        self.tuned_s = 0.0

    def add(self, rows: np.ndarray) -> None:
        settings = rows["settings"][:, [SETTINGS.index("rate_hz"), SETTINGS.index("frequency_hz")]]
        tuning = np.nan_to_num(settings)
        older = np.flatnonzero((tuning != tuning[-1]).any(axis=1))
        rows = rows[older[-1] + 1 :] if len(older) else rows
        if (tuning[-1] != np.nan_to_num([self.rate_hz, self.frequency_hz])).any():
            self._numbers[:] = -1  # the old picture does not belong on the new axis
            self.rate_hz, self.frequency_hz = settings[-1].tolist()
            self.tuned_s = float(rows["index"][0] * ROW_S)
        numbers = rows["index"] // self._pooled
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        size = int(rows["settings"][0, SETTINGS.index("fft_size")])
        power = to_cells(np.add.reduceat(rows["power"][:, :size], firsts))
        frames = np.add.reduceat(rows["sums"][:, 0], firsts)
        for number, cells, count in zip(numbers[firsts].tolist(), power, frames, strict=True):
            slot = number % len(self._numbers)
            if self._numbers[slot] != number:
                self._power[slot], self._frames[slot], self._numbers[slot] = 0, 0, number
            self._power[slot] += cells
            self._frames[slot] += count
        self.newest = number

    def picture(self) -> tuple[Range, np.ndarray]:
        """Return the span in seconds, and dB as columns × cells. Where nothing arrived it is NaN."""
        count = len(self._numbers)
        numbers = np.arange(count) + max(0, self.newest + 1 - count)
        slots = numbers % count
        frames = self._frames[slots]
        frames[(self._numbers[slots] != numbers) | (frames == 0)] = np.nan
        span = float(numbers[0] * self.column_s), float((numbers[-1] + 1) * self.column_s)
        return span, to_db(self._power[slots] / frames[:, None])


def shares(verdicts: Sequence[JammingVerdict]) -> np.ndarray:
    """Return the seconds that each verdict stands for, as verdicts × 2. Windows that overlap meet half-way."""
    starts_s, ends_s = np.array([(v["start"], v["end"]) for v in verdicts], np.float64).reshape(-1, 2).T
    middles_s = (starts_s[1:] + ends_s[:-1]) / 2
    starts_s[1:], ends_s[:-1] = np.maximum(starts_s[1:], middles_s), np.minimum(ends_s[:-1], middles_s)
    return np.column_stack([starts_s, ends_s])


def outlines(verdicts: Sequence[JammingVerdict]) -> Iterator[tuple[str, Range, Range]]:
    """Yield the label, seconds and offsets of each run of verdicts that found one jammer in one place."""
    label, first_s, last_s = "", 0.0, 0.0
    lows_hz: list[float] = []
    highs_hz: list[float] = []
    for verdict, start_s, end_s in zip(verdicts, *shares(verdicts).T.tolist(), strict=True):
        if not (found := verdict.get("interference")):
            continue
        centre_hz, width_hz = found["offset_hz"], found["bandwidth_hz"]
        if (
            label != verdict["label"]
            or start_s > last_s + 1e-6
            or abs(centre_hz - (lows_hz[-1] + highs_hz[-1]) / 2) > width_hz
        ):
            if label:
                yield label, (first_s, last_s), (median(lows_hz), median(highs_hz))
            label, first_s, lows_hz, highs_hz = verdict["label"], start_s, [], []
        last_s = end_s
        lows_hz.append(centre_hz - width_hz / 2)
        highs_hz.append(centre_hz + width_hz / 2)
    if label:
        yield label, (first_s, last_s), (median(lows_hz), median(highs_hz))


def _name(label: str) -> str:
    return label.replace("_", " ")


class JammingWidget(DisplayWidget):
    def __init__(self, span_s: float, kpis: Sequence[str]) -> None:
        super().__init__(kept=math.ceil(span_s / 0.05) + 20)
        self.spectrogram = Spectrogram(span_s)
        self.verdicts: deque[JammingVerdict] = deque()
        self._span_s, self._kpis = span_s, list(kpis)

    def take(self, verdict: Any) -> None:
        newest = unpack(verdict)
        if self.verdicts and newest["end"] < self.verdicts[-1]["end"]:
            self.verdicts.clear()  # the stream has begun again
        self.verdicts.append(newest)
        while self.verdicts[0]["end"] < self.verdicts[-1]["end"] - self._span_s:
            self.verdicts.popleft()

    def banner(self) -> Banner:
        verdict = self.verdicts[-1]
        label = verdict["label"]
        if verdict["jammed"] is None:
            return Banner(label, "No data", "Nothing usable arrives, so the air cannot be judged")
        confidence = verdict["confidence"] or 0
        details = ["confidence " + (f"{confidence:.0%}" if confidence < 0.995 else "over 99%")]
        if found := verdict.get("interference"):
            centre_hz = found.get("frequency_hz")
            details += [
                f"at {centre_hz / 1e6:.2f} MHz"
                if centre_hz
                else f"{format_rough_hz(found['offset_hz'])} off centre",
                f"{format_rough_hz(found['bandwidth_hz'])} wide",
                f"on {found['duty_cycle']:.0%} of the time",
            ]
            if found["excess_db"] is not None:
                details.append(f"{found['excess_db']:+.0f} dB against the background")
        return Banner(
            label, f"Jammed: {_name(label)}" if verdict["jammed"] else "No jammer", ",  ".join(details)
        )

    def status(self) -> str:
        verdict = self.verdicts[-1]
        forms = {
            "power_dbfs": "{:.0f} dBFS",
            "gain_db": "gain {:g} dB",
            "coverage": "coverage {:.0%}",
            "shed": "{} windows shed",
            "model": "model {}",
        }
        parts = [form.format(value) for key, form in forms.items() if (value := verdict.get(key)) is not None]
        judged = " + ".join(verdict["modalities"]).replace("kpi", "KPIs")
        return "  ·  ".join(filter(None, [judged, *parts]))

    def shown_kpis(self) -> list[str]:
        seen = {name for verdict in self.verdicts for name in verdict.get("kpi") or ()}
        return (
            self._kpis
            or [name for name in dict.fromkeys((*_TELLING_KPIS, *NAMES)) if name in seen][:_MOST_KPIS]
        )

    def draw(self, painter: QPainter, box: QRectF, line: float) -> None:
        box = box.adjusted(0, 0, -5.5 * line, 0)
        span, level_db = self.spectrogram.picture()
        kpis, gap = self.shown_kpis(), 0.7 * line
        lane = min(4 * line, 0.45 * box.height() / max(1, len(kpis)) - gap)
        heights = [
            box.height() - 1.6 * line - gap - len(kpis) * (lane + gap),
            1.6 * line,
            *[lane] * len(kpis),
        ]
        tops = box.top() + np.cumsum([0, *heights[:-1]]) + gap * np.arange(len(heights))
        lanes = [
            Axes(painter, QRectF(box.left(), top, box.width(), height), span)
            for top, height in zip(tops, heights, strict=True)
        ]
        for axes in lanes[1:]:
            axes.x_axis("Time (s)" if axes is lanes[-1] else None)
        self._draw_waterfall(lanes[0], level_db, line)
        self._draw_verdicts(lanes[1], line)
        for axes, name in zip(lanes[2:], kpis, strict=True):
            self._draw_kpi(axes, name, line)

    def _draw_waterfall(self, axes: Axes, level_db: np.ndarray, line: float) -> None:
        painter, spectrogram = axes.painter, self.spectrogram
        present = level_db[np.isfinite(level_db[:, 0])]
        if not len(present):
            with axes.inside():
                axes.note("No samples")
            return
        known = math.isfinite(spectrogram.frequency_hz)
        centre_mhz, half_mhz = spectrogram.frequency_hz / 1e6 if known else 0, spectrogram.rate_hz / 2e6
        axes.y = centre_mhz - half_mhz, centre_mhz + half_mhz
        axes.y_axis("Frequency (MHz)" if known else "Offset (MHz)")
        low, high = np.percentile(present[:: 1 + len(present) // 40], [15, 99.8])
        high = 5 * math.ceil(max(high, low + 20) / 5)  # in steps, so that the colours stand still
        low = max(5 * math.floor(low / 5), high - 50)
        shades = np.nan_to_num(((level_db - low) * (254 / (high - low))).clip(0, 254) + 1).astype(np.uint8)
        with axes.inside():
            _draw_shades(painter, axes.box, shades.T[::-1])
            tuned = [verdict for verdict in self.verdicts if verdict["start"] >= spectrogram.tuned_s - ROW_S]
            found = list(outlines(tuned))
            bands_mhz = centre_mhz + np.array([offsets_hz for _, _, offsets_hz in found]) / 1e6
            boxes = axes.rects([seconds for _, seconds, _ in found], bands_mhz)
            for (label, _, _), outline in zip(found, boxes, strict=True):
                _draw_outline(axes, outline.adjusted(0, -3, 0, 3) & axes.box, label, line)
        bar = QRectF(axes.box.right() + 0.6 * line, axes.box.top(), 0.8 * line, axes.box.height())
        _draw_shades(painter, bar, np.arange(255, 0, -1, dtype=np.uint8)[:, None])
        for top, value in ((bar.top(), high), (bar.bottom() - line, low)):
            write(painter, QRectF(bar.right() + 4, top, 5 * line, line), f"{value} dB", LEFT, MUTED)

    def _draw_verdicts(self, axes: Axes, line: float) -> None:
        bars = axes.rects(shares(self.verdicts), [(0, v["confidence"] or 1) for v in self.verdicts])
        inks = {label: QColor(colour(label)) for label in {verdict["label"] for verdict in self.verdicts}}
        with axes.inside():
            for verdict, bar in zip(self.verdicts, bars, strict=True):
                axes.painter.fillRect(bar, inks[verdict["label"]])
        box = axes.box
        write(axes.painter, QRectF(0, box.top(), box.left() - 4, box.height()), "Verdict", RIGHT)
        write(axes.painter, _beside(box, line), "confidence", LEFT, MUTED)

    def _draw_kpi(self, axes: Axes, name: str, line: float) -> None:
        values = [(verdict.get("kpi") or {}).get(name, math.nan) for verdict in self.verdicts]
        kpi = SCHEMA[INDEX[name]]
        low, high = padded(values, 10 * kpi.low if kpi.log else (kpi.high - kpi.low) / 10)
        axes.y = max(low, -0.05 * high) if kpi.low >= 0 else low, high
        axes.y_axis()
        with axes.inside():
            axes.painter.setRenderHint(QPainter.Antialiasing)
            ends_s = [verdict["end"] for verdict in self.verdicts]
            axes.trace(*thinned(ends_s, values, int(axes.box.width()) // 2), pen(TRACE, 1.6))
        beside = _beside(axes.box, line)
        write(axes.painter, beside.translated(0, -line / 2), name)
        now = f"{values[-1]:.5g}" if values and math.isfinite(values[-1]) else "no value"
        write(axes.painter, beside.translated(0, line / 2), now, LEFT, TRACE)


def _beside(box: QRectF, line: float) -> QRectF:
    return QRectF(box.right() + 0.4 * line, box.center().y() - line / 2, 6.6 * line, line)


def _draw_shades(painter: QPainter, box: QRectF, shades: np.ndarray) -> None:
    data = shades.tobytes()
    image = QImage(data, shades.shape[1], shades.shape[0], shades.shape[1], QImage.Format_Indexed8)
    image.setColorTable(_PALETTE)
    painter.drawImage(box, image.convertToFormat(QImage.Format_RGB32))


def _draw_outline(axes: Axes, outline: QRectF, label: str, line: float) -> None:
    painter, text = axes.painter, f" {_name(label)} "
    for ink in (pen("white", 4), pen(colour(label), 2)):
        painter.setPen(ink)
        painter.drawRect(outline)
    width = painter.fontMetrics().horizontalAdvance(text) + 2
    if width <= outline.width():
        tab = QRectF(outline.left() - 2, max(axes.box.top(), outline.top() - line - 2), width, line)
        painter.fillRect(tab, QColor("white"))
        write(painter, tab, text)
