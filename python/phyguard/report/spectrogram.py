"""Pictures of a recording: time from left to right, frequency upwards."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..core.channels import MOST_CHANNELS, channel_of
from ..core.errors import InputError
from ..core.units import to_db
from ..jamming.rows import ROW_S, default_fft_size
from ..jamming.waterfall import Waterfall
from ..jamming.window import CELLS, to_cells
from ..recordings.iq import Capture, Recording
from .charts import Panel, number_ticks
from .lanes import lane_cells, lane_ticks, last_heard, narrowed
from .markup import picture

_MOST_SAMPLES = 60_000_000
"""For one picture. Of a longer stretch, each column shows only its beginning."""
_PIECE, _LEAST_SAMPLES = 1 << 20, 1 << 12


class Spectrograms:
    """``offset_s`` is the time on the panels' axis at which the recording begins."""

    def __init__(self, recording: Recording, offset_s: float) -> None:
        recording.require_file("a spectrogram")
        self.recording, self._offset_s = recording, offset_s
        self._waterfall = Waterfall(recording.rate_hz, default_fft_size(recording.rate_hz))
        self._channels_hz = sorted(set(map(self._channel_of, recording.captures)))
        if len(self._channels_hz) > MOST_CHANNELS:
            raise InputError(
                f"{recording.path} has more than {MOST_CHANNELS:,} frequencies to draw: leave it out"
            )

    @property
    def span(self) -> tuple[float, float]:
        return self._offset_s, self._offset_s + self.recording.span_s

    def power_db(self, start: float, end: float, columns: int) -> NDArray[np.float64]:
        """Return columns × cells in dBFS per cell, NaN where the recording has no samples. Each channel has a lane."""
        recording, lanes = self.recording, {hz: lane for lane, hz in enumerate(self._channels_hz)}
        edges = [
            recording.sample_at(time_s) for time_s in np.linspace(start, end, columns + 1) - self._offset_s
        ]
        most = min(_PIECE, max(_LEAST_SAMPLES, _MOST_SAMPLES // columns // len(lanes)))
        power = np.full((len(lanes), columns, lane_cells(len(lanes))), np.nan)
        for column, (first, last) in enumerate(pairwise(edges)):
            for _ in range(2 * len(lanes)):  # a round of a scan, with its revisits
                if first >= last:
                    break
                capture, stop = recording.capture_at(first)
                place = power[lanes[self._channel_of(capture)], column]
                if np.isnan(place[0]):
                    place[:] = narrowed(
                        self._spectrum(first, min(stop - first, last - first, most)), len(place)
                    )
                first = stop
        for lane in power if len(lanes) > 1 else ():
            lane[:] = np.r_[lane, lane[:1] * np.nan][last_heard(np.isfinite(lane[:, 0]))]
        return to_db(np.concatenate(power, axis=1) / CELLS)

    def _spectrum(self, first: int, count: int) -> NDArray:
        samples = self.recording.read(first, count)
        rows = self._waterfall.push(samples if samples.ndim == 1 else samples[:, 0])
        rows = np.concatenate([rows, self._waterfall.restart(0.0)])
        return to_cells(rows["power"][:, : self._waterfall.fft_size].sum(axis=0)) / (
            rows["sums"][:, 0].sum() or np.nan
        )

    def _channel_of(self, capture: Capture) -> int:
        return channel_of(capture.frequency_hz, self.recording.rate_hz) or 0

    def add_to(self, panel: Panel, pixels: int) -> str:
        """Add the picture of the panel's time, and return what its colours mean."""
        columns = int(np.clip(round((panel.end - panel.start) / ROW_S), 1, panel.columns))
        power = self.power_db(panel.start, panel.end, columns)
        low, high = np.nanpercentile(power, [3, 99.9]) if np.isfinite(power).any() else (0, 0)
        low = max(low, high - 70)
        high = max(high, low + 20)
        options = {
            "vmin": low,
            "vmax": high,
            "cmap": "viridis",
            "pil_kwargs": {"quality": 88, "subsampling": 0},
        }
        image, centre_hz = (
            picture(power.T, "spectrogram", pixels, "jpeg", **options),
            self.recording.frequency_hz,
        )
        if len(self._channels_hz) > 1:
            panel.add("Channel (MHz)", image, lane_ticks(self._channels_hz, 12))
        else:
            low_mhz, high_mhz = ((centre_hz or 0) + np.array([-0.5, 0.5]) * self.recording.rate_hz) / 1e6
            panel.add("MHz" if centre_hz else "MHz from centre", image, number_ticks(low_mhz, high_mhz, 6))
        return f"Colour scale: {low:.0f} to {high:.0f} dBFS per frequency bin."
