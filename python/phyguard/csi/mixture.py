"""A Gaussian mixture over angle, RSS and range, held in degrees and decibels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Mixture:
    columns: NDArray
    """Which of ``features.COLUMNS`` it covers, in order."""
    weights: NDArray
    means: NDArray
    """Components × columns."""
    covariances: NDArray
    """Components × columns × columns."""
    scale: NDArray
    """Each column's standard deviation in training. Likelihoods are those of the standardised features."""

    def marginal(self, columns: Sequence[int]) -> "Mixture":
        """Return the mixture over those of ``columns`` that it covers."""
        kept = np.flatnonzero(np.isin(self.columns, columns))
        covariances = self.covariances[:, kept][:, :, kept]
        return Mixture(self.columns[kept], self.weights, self.means[:, kept], covariances, self.scale[kept])

    @cached_property
    def _terms(self) -> tuple[NDArray, NDArray]:
        volume = np.linalg.slogdet(2 * np.pi * self.covariances)[1] / 2 - np.log(self.scale).sum()
        return np.linalg.inv(self.covariances) / 2, np.log(self.weights) - volume

    def by_component(self, values: NDArray) -> NDArray:
        """Return the weighted log-density of each component, for rows of all ``features.COLUMNS``."""
        precision, peak = self._terms
        offset = values.take(self.columns, -1)[..., None, :] - self.means
        return peak - np.einsum("...ki,kij,...kj->...k", offset, precision, offset)

    def score(self, values: NDArray) -> NDArray:
        """Return the log-likelihood of each row."""
        return np.logaddexp.reduce(self.by_component(values), axis=-1)
