"""Pictures of a recording: time from left to right, frequency upwards."""

import base64
import io
from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np
from matplotlib import image
from numpy.typing import NDArray

from ..core.units import to_db
from ..jamming.rows import ROW_S, default_fft_size
from ..jamming.waterfall import Waterfall
from ..jamming.window import CELLS, to_cells
from ..recordings.iq import Recording
from .charts import Panel, number_ticks
from .markup import tag

_MOST_SAMPLES = 60_000_000
"""For one picture. Of a longer stretch, each column shows only its beginning."""
_PIECE = 1 << 20


class Spectrograms:
    """``offset_s`` is the time on the panels' axis at which the recording begins."""

    def __init__(self, recording: Recording, offset_s: float) -> None:
        self.recording, self._offset_s = recording, offset_s
        self._waterfall = Waterfall(recording.rate_hz, default_fft_size(recording.rate_hz))

    @property
    def span(self) -> tuple[float, float]:
        return self._offset_s, self._offset_s + self.recording.span_s

    def power_db(self, start: float, end: float, columns: int) -> NDArray[np.float64]:
        """Return columns × cells in dBFS a cell, NaN where the recording has no samples."""
        edges_s = np.linspace(start, end, columns + 1) - self._offset_s
        edges = [self.recording.sample_at(time_s) for time_s in edges_s]
        most = min(_PIECE, _MOST_SAMPLES // columns)
        power = np.full((columns, CELLS), np.nan)
        for column, (first, last) in enumerate(pairwise(edges)):
            if last > first:
                samples = self.recording.read(first, min(last - first, most))
                rows = self._waterfall.push(samples if samples.ndim == 1 else samples[:, 0])
                rows = np.concatenate([rows, self._waterfall.restart(0.0)])
                if frames := rows["sums"][:, 0].sum():
                    total = rows["power"][:, : self._waterfall.fft_size].sum(axis=0)
                    power[column] = to_db(to_cells(total) / frames / CELLS)
        return power

    def add_to(self, panel: Panel, pixels: int) -> str:
        """Add the picture of the panel's time, and return what its colours mean."""
        columns = int(np.clip(round((panel.end - panel.start) / ROW_S), 1, panel.columns))
        power = self.power_db(panel.start, panel.end, columns)
        low, high = np.nanpercentile(power, [3, 99.9]) if np.isfinite(power).any() else (0, 0)
        low = max(low, high - 70)
        high = max(high, low + 20)
        first = self.recording.sample_at(max(0, panel.start - self._offset_s))
        centre_hz = self.recording.capture_at(min(first, self.recording.length - 1))[0].frequency_hz
        if len({capture.frequency_hz for capture in self.recording.captures}) > 1:
            centre_hz = None
        edges_mhz = ((centre_hz or 0) + np.array([-0.5, 0.5]) * self.recording.rate_hz) / 1e6
        name = "MHz" if centre_hz else "MHz from centre"
        panel.add(name, _picture(power, low, high, pixels), number_ticks(edges_mhz[0], edges_mhz[1], 6))
        return f"Dark is {low:.0f} dBFS a cell, yellow {high:.0f} dBFS."


def _picture(power: NDArray, low: float, high: float, pixels: int) -> Element:
    file = io.BytesIO()
    options = {"quality": 88, "subsampling": 0}
    image.imsave(file, power.T, low, high, "viridis", "jpeg", "lower", pil_kwargs=options)
    source = "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
    return tag("img", src=source, alt="spectrogram", height=pixels)
