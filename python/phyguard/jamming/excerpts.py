"""The few milliseconds of IQ that a window carries."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from .rows import EXCERPT_PIECES, PIECE_SAMPLES
from .window import CELLS, MAX_PIECES, Window

LENGTH = EXCERPT_PIECES * PIECE_SAMPLES
BINS_A_CELL = LENGTH // CELLS
_MOST = MAX_PIECES // EXCERPT_PIECES
_FEWEST_PIECES = 4


def choose_pieces(pieces: NDArray, start_s: float) -> NDArray:
    """Return the excerpts taken from ``start_s`` on: if they are too many, the loudest and a spread of the rest."""
    (at,) = ((pieces["number"] > 0) & (pieces["start_s"] >= start_s - 1e-6)).nonzero()
    runs = [run for run in _split(at, pieces["number"][at]) if len(run) >= _FEWEST_PIECES]
    if len(runs) > _MOST:
        by_level = np.argsort([-pieces["scale"][run].sum() for run in runs], kind="stable")
        rest = np.sort(by_level[_MOST // 4 :])
        spread = rest[np.linspace(0, len(rest) - 1, _MOST - _MOST // 4).round().astype(int)]
        runs = [runs[k] for k in sorted([*by_level[: _MOST // 4], *spread])]
    return pieces.take(np.concatenate([at[:0], *runs]))


def _split(values: NDArray, numbers: NDArray) -> list[NDArray]:
    return np.split(values, np.flatnonzero(np.diff(numbers) != 1) + 1)


@dataclass
class Excerpts:
    """A window's excerpts, transformed when they are first needed."""

    window: Window

    def __len__(self) -> int:
        return len(self._runs)

    @cached_property
    def _runs(self) -> list[NDArray]:
        pieces = self.window.pieces
        return [run for run in _split(np.arange(len(pieces)), pieces["number"]) if len(run) >= _FEWEST_PIECES]

    @cached_property
    def filled(self) -> NDArray[np.float64]:
        """The share of ``LENGTH`` that each holds; zeros follow."""
        return np.array([len(run) / EXCERPT_PIECES for run in self._runs])

    @cached_property
    def unit(self) -> float:
        """The power that stands for 1 in ``spectra``, so that squares of powers fit in float32."""
        return float(self.window.pieces["scale"].max() * 32000) ** 2

    @cached_property
    def spectra(self) -> NDArray[np.complex64]:
        """Excerpts × ``LENGTH``, lowest frequency first, without the mean. White noise has its power in each bin."""
        pieces, samples = self.window.pieces, np.zeros((len(self), 2 * LENGTH), np.float32)
        scales = pieces["scale"] / np.float32(np.sqrt(self.unit))
        for out, run in zip(samples, self._runs, strict=True):
            part = slice(run[0], run[-1] + 1)
            values = out.reshape(EXCERPT_PIECES, -1)[: len(run)]
            np.multiply(pieces["values"][part], scales[part, None], out=values)
            held = values.reshape(-1).view(np.complex64)
            held -= held.mean()
            # Soft ends, or a strong carrier would leak across the band.
            held[: len(_RAMP)] *= _RAMP
            held[-len(_RAMP) :] *= _RAMP[::-1]
            held *= np.float32(len(held) ** -0.5)
        return scipy.fft.fftshift(scipy.fft.fft(samples.view(np.complex64), overwrite_x=True), axes=1)

    @cached_property
    def density(self) -> NDArray[np.float32]:
        return np.square(self.spectra.real) + np.square(self.spectra.imag)

    @cached_property
    def cells(self) -> NDArray[np.float64]:
        """Excerpts × cells, in the units of ``Window.power``."""
        shift = round(LENGTH * 0.5 / self.window.fft_size)  # a cell begins half a bin of the waterfall early
        by_cell = np.roll(self.density, shift, axis=1).reshape(len(self), CELLS, BINS_A_CELL)
        return np.einsum("ecb->ec", by_cell).astype(float) * (self.unit / BINS_A_CELL)


_RAMP = (np.sin(np.linspace(0, np.pi / 2, 130)[1:-1]) ** 2).astype(np.float32)
